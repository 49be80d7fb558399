// Shows the server's diagnostics with their quick fixes, and counts them below the editor.

import { type Action, forEachDiagnostic, setDiagnostics } from "@codemirror/lint";
import type { LSPClient, LSPClientExtension } from "@codemirror/lsp-client";
import type { Text } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import type { CodeAction, PublishDiagnosticsParams } from "vscode-languageserver-protocol";
import { byId, counted } from "../dom.ts";
import { linesOf, spanOf } from "./positions.ts";

/** The milliseconds for which new problems are held back, so that half a word is not marked. */
const DELAY = 350;

const latest = new Map<string, PublishDiagnosticsParams>();

export const diagnostics: LSPClientExtension = {
  clientCapabilities: {
    textDocument: {
      publishDiagnostics: { versionSupport: true },
      codeAction: { codeActionLiteralSupport: { codeActionKind: { valueSet: ["quickfix"] } } },
    },
  },
  notificationHandlers: {
    "textDocument/publishDiagnostics": (client, published: PublishDiagnosticsParams) => {
      latest.set(published.uri, published);
      setTimeout(() => show(client, published), published.diagnostics.length > 0 ? DELAY : 0);
      return true;
    },
  },
};

export function showHealth(text: string, isWell = false): void {
  byId("health").textContent = text;
  byId("health").classList.toggle("failed", !isWell);
}

async function show(client: LSPClient, published: PublishDiagnosticsParams): Promise<void> {
  const { uri, version, diagnostics } = published;
  const file = client.workspace.getFile(uri);
  const view = file?.getView();
  if (!file || !view) return;
  // After an edit the server publishes again.
  const isCurrent = () =>
    latest.get(uri) === published && version === file.version && view.state.doc.eq(file.doc);
  if (!isCurrent()) return;
  const text = file.doc;
  const request = { textDocument: { uri }, range: linesOf(text, 0, text.length), context: {} };
  const fixes: CodeAction[] | null =
    diagnostics.length > 0 ? await client.request("textDocument/codeAction", request) : null;
  if (!isCurrent()) return;

  const fixesOf = Map.groupBy(fixes ?? [], (fix) => JSON.stringify(fix.diagnostics?.[0]));
  const marks = diagnostics.map((diagnostic) => ({
    ...spanOf(text, diagnostic.range),
    severity: diagnostic.severity === 1 ? ("error" as const) : ("warning" as const),
    message: `${diagnostic.message}`,
    actions: fixesOf.get(JSON.stringify(diagnostic))?.map((fix) => action(fix, uri, text)),
  }));
  view.dispatch(setDiagnostics(view.state, marks));
  count(client.workspace.files.flatMap((open) => open.getView() ?? []));
}

function action(fix: CodeAction, uri: string, text: Text): Action {
  const edits = fix.edit?.changes?.[uri] ?? [];
  const changes = edits.map((edit) => ({ ...spanOf(text, edit.range), insert: edit.newText }));
  const apply = (view: EditorView) => {
    if (view.state.doc.eq(text)) view.dispatch({ changes });
    view.focus();
  };
  return { name: "Fix", apply };
}

function count(views: EditorView[]): void {
  let [errors, warnings] = [0, 0];
  for (const view of views) {
    forEachDiagnostic(view.state, ({ severity }) => {
      if (severity === "error") errors += 1;
      else warnings += 1;
    });
  }
  const counts = [errors && counted(errors, "error"), warnings && counted(warnings, "warning")];
  showHealth(counts.filter(Boolean).join(", ") || "No problems", errors + warnings === 0);
}
