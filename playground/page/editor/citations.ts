// Marks the lines that the current step of a leak comes from, until the next edit.

import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

const replace = StateEffect.define<DecorationSet>();
const MARK = Decoration.line({ class: "cited" });

export const citations = StateField.define({
  create: () => Decoration.none,
  update: (old, { effects, docChanged }) =>
    effects.find((effect) => effect.is(replace))?.value ?? (docChanged ? Decoration.none : old),
  provide: (field) => EditorView.decorations.from(field),
});

/** `lines` count from 1. */
export function citeLines(view: EditorView, lines: number[]): void {
  const { doc } = view.state;
  const starts = lines.filter((line) => line <= doc.lines).map((line) => doc.line(line).from);
  const marks = starts.map((start) => MARK.range(start));
  const scroll = starts.slice(0, 1).map((at) => EditorView.scrollIntoView(at, { yMargin: 60 }));
  view.dispatch({ effects: [replace.of(Decoration.set(marks, true)), ...scroll] });
}
