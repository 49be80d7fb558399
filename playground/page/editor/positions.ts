// Between the editor's offsets and the protocol's ranges. Both count UTF-16 units.

import type { Text } from "@codemirror/state";
import type { Position, Range } from "vscode-languageserver-protocol";

export function offsetOf(text: Text, { line, character }: Position): number {
  if (line >= text.lines) return text.length;
  const { from, to } = text.line(line + 1);
  return Math.min(from + character, to);
}

export function spanOf(text: Text, { start, end }: Range): { from: number; to: number } {
  return { from: offsetOf(text, start), to: offsetOf(text, end) };
}

/** The whole lines from that of offset `from` to that of `to`. */
export function linesOf(text: Text, from: number, to: number): Range {
  return {
    start: { line: text.lineAt(from).number - 1, character: 0 },
    end: { line: text.lineAt(to).number, character: 0 },
  };
}
