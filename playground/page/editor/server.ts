// The client of the language server, which is the same as that of `ifpc lsp`.

import { LSPClient } from "@codemirror/lsp-client";
import purify from "dompurify";
import type { DocumentSymbol } from "vscode-languageserver-protocol";
import { Connection } from "./connection.ts";
import { diagnostics, showHealth } from "./diagnostics.ts";

const CAPABILITIES = {
  experimental: { lexicalTokens: true },
  textDocument: { documentSymbol: { hierarchicalDocumentSymbolSupport: true } },
};

export const client = new LSPClient({
  // The connection answers every request in the end, however slow the network is.
  timeout: 2 ** 31 - 1,
  initializationOptions: { verifyOnSave: false, timeout: 0.5, memoryLimit: 256 },
  extensions: [{ clientCapabilities: CAPABILITIES }, diagnostics],
  // Markdown would make a link of an address in a comment.
  sanitizeHTML: (html) =>
    purify.sanitize(html, { ALLOWED_TAGS: ["p", "pre", "code", "br"], ALLOWED_ATTR: [] }),
});

function connect(): Connection {
  const fresh = new Connection((reason) =>
    showHealth(`Not checked until the next edit. ${reason}`),
  );
  client.connect(fresh);
  return fresh;
}

let connection = connect();

/** Tells the server of the edits. One that has failed is replaced now that the text is another. */
export function synchronise(): void {
  client.sync();
  if (!connection.hasFailed) return;
  client.disconnect();
  connection = connect();
}

/** The head of each declaration in the file `uri`, such as `automaton Person[p]`. */
export async function declarations(uri: string): Promise<string[]> {
  client.sync();
  const method = "textDocument/documentSymbol";
  const symbols: DocumentSymbol[] | null = await client.request(method, { textDocument: { uri } });
  return symbols?.flatMap((symbol) => symbol.detail ?? []) ?? [];
}
