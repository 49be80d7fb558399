// The list of drafts and examples. The value of each entry is its address.

import { NEW_MODEL, type Opened, ofDraft, ofExample } from "./address.ts";
import { byId, create } from "./dom.ts";
import * as drafts from "./drafts.ts";

const GROUPS: Record<string, string | undefined> = {
  "": "Automata",
  programs: "Programs",
  workflows: "Workflows",
  papers: "From the papers",
};

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "short" });

/** Lists all there is to open, with `current` chosen. */
export function fillPicker(current: Opened): void {
  const entry = ({ hash, files }: Opened, note = "") => new Option(files[0].name + note, hash);
  const own = drafts.all().map((it) => entry(ofDraft(it), ` · ${WHEN.format(it.time)}`));
  const folders = Map.groupBy(BUILT.examples, ({ id }) => id.split("/").slice(0, -1).join("/"));
  const groups = [...folders].map(([folder, examples]) => {
    const entries = examples.map((example) => entry(ofExample(example)));
    return create("optgroup", { label: GROUPS[folder] ?? folder }, ...entries);
  });
  if (own.length > 0) groups.unshift(create("optgroup", { label: "Your drafts" }, ...own));

  const picker = byId<HTMLSelectElement>("picker");
  picker.replaceChildren(new Option("New model", NEW_MODEL), ...groups);
  picker.value = current.hash;
  if (picker.selectedIndex < 0) {
    picker.prepend(entry(current, current.draft ? "" : " · from a link"));
    picker.selectedIndex = 0;
  }
}
