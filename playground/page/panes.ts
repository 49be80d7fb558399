// Which pane is shown. A narrow window has room for one; a wide one has the model beside another.

import { byId } from "./dom.ts";

export const PANES = ["model", "results", "drawing"] as const;
export type Pane = (typeof PANES)[number];

/** `styles/layout.css` has the same width. */
const wide = matchMedia("(width >= 56rem)");
const { dataset } = document.body;

export function isShown(pane: Pane): boolean {
  return pane === (wide.matches ? dataset.output : dataset.pane);
}

export function showPane(pane: Pane): void {
  dataset.pane = pane;
  if (pane !== "model") dataset.output = pane;
  markTabs();
}

/** Shows the model, and the results if there is room for both. */
export function resetPanes(): void {
  dataset.output = "results";
  showPane("model");
}

function markTabs(): void {
  for (const pane of PANES) byId(`show-${pane}`).ariaCurrent = `${isShown(pane)}`;
}

wide.onchange = markTabs;
markTabs();
