// Colours the visible text by the server's tokens, which come from the checker's own lexer.

import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, ViewPlugin } from "@codemirror/view";
import type { SemanticTokens } from "vscode-languageserver-protocol";
import { linesOf, offsetOf } from "./positions.ts";
import { client, synchronise } from "./server.ts";

const recolour = StateEffect.define<DecorationSet>();

const colours = StateField.define({
  create: () => Decoration.none,
  update: (old, { effects, changes }) =>
    effects.find((effect) => effect.is(recolour))?.value ?? old.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

/** Each token is five numbers, of which the first two count from the token before. */
function decode(data: number[], text: Text): DecorationSet {
  const types = client.serverCapabilities?.semanticTokensProvider?.legend.tokenTypes ?? [];
  const marks = types.map((type) => Decoration.mark({ class: `token-${type}` }));
  const ranges = [];
  let [line, character] = [0, 0];
  for (let at = 0; at < data.length; at += 5) {
    const [down, right, length, type] = data.slice(at, at + 4);
    [line, character] = [line + down, down > 0 ? right : character + right];
    const from = offsetOf(text, { line, character });
    if (length > 0) ranges.push(marks[type].range(from, from + length));
  }
  return Decoration.set(ranges);
}

export function highlighting(uri: string) {
  const asker = ViewPlugin.define((view) => {
    let [isAsking, isWanted, isClosed] = [false, false, false];

    // One request at a time, so that fast typing in a large model builds no queue.
    async function ask(): Promise<void> {
      isWanted = true;
      if (isAsking) return;
      isAsking = true;
      // The view is in the middle of an update.
      await Promise.resolve();
      while (isWanted && !isClosed) {
        isWanted = false;
        const { doc } = view.state;
        const range = linesOf(doc, view.viewport.from, view.viewport.to);
        if (!client.workspace.getFile(uri)?.doc.eq(doc)) synchronise();
        const tokens: SemanticTokens | null = await client.request(
          "textDocument/semanticTokens/range",
          { textDocument: { uri }, range },
        );
        if (tokens && !isClosed && view.state.doc === doc) {
          view.dispatch({ effects: recolour.of(decode(tokens.data, doc)) });
        }
      }
      isAsking = false;
    }

    ask();
    return {
      update(update) {
        if (update.docChanged || update.viewportChanged || update.focusChanged) ask();
      },
      destroy() {
        isClosed = true;
      },
    };
  });
  return [colours, asker];
}
