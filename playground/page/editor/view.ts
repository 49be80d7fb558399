// The editor of one file.

import { acceptCompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentService } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import * as lsp from "@codemirror/lsp-client";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { isModel, type SourceFile } from "../project.ts";
import { citations } from "./citations.ts";
import { highlighting } from "./highlight.ts";
import { client, synchronise } from "./server.ts";

/** The milliseconds after an edit at which the server hears of it at the latest. */
const SYNC_DELAY = 200;

const LANGUAGE = {
  commentTokens: { line: "//" },
  closeBrackets: { brackets: ["(", "[", "{", '"'] },
  indentOnInput: /^\s*[})]$/,
};

/** A line is indented as the one above, by one more after an opening bracket. */
const indentation = indentService.of((context, position) => {
  const { doc } = context.state;
  // The position starts a line, or is where a line is about to be broken.
  const end = context.simulatedBreak ?? Math.max(0, position - 1);
  const above = doc.sliceString(doc.lineAt(end).from, end);
  const opens = Number(/[{(]\s*$/.test(above));
  const closes = Number(/^\s*[})]/.test(context.textAfterPos(position)));
  const column = context.countColumn(above, above.search(/\S|$/));
  return Math.max(0, column + (opens - closes) * context.unit);
});

function languageSupport(name: string): Extension {
  return [
    EditorState.languageData.of(() => [LANGUAGE]),
    highlighting(name),
    lsp.serverCompletion({ override: true }),
    lsp.hoverTooltips(),
    lsp.signatureHelp(),
    indentation,
    indentOnInput(),
    bracketMatching(),
    closeBrackets(),
    EditorView.lineWrapping,
    keymap.of([
      // Without a list of completions, Tab leaves the editor.
      { key: "Tab", run: acceptCompletion },
      ...closeBracketsKeymap,
      ...lsp.formatKeymap,
      ...lsp.renameKeymap,
      ...lsp.jumpToDefinitionKeymap,
    ]),
  ];
}

/** Without `onEdit` the file is read-only. */
export function createView({ name, text }: SourceFile, onEdit?: () => void): EditorView {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const listener = EditorView.updateListener.of(({ docChanged }) => {
    if (!docChanged) return;
    onEdit?.();
    clearTimeout(timer);
    timer = setTimeout(synchronise, SYNC_DELAY);
  });
  const extensions = [
    client.plugin(name, "ifp"),
    isModel(name) ? languageSupport(name) : [],
    EditorState.readOnly.of(!onEdit),
    EditorView.contentAttributes.of({ "aria-label": name }),
    lineNumbers(),
    highlightSpecialChars(),
    history(),
    citations,
    keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
    listener,
  ];
  return new EditorView({ doc: text, extensions });
}
