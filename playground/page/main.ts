// Connects the buttons and the keys to what they do.

import "./styles/main.css";

import { byId } from "./dom.ts";
import { offerSubjects, refreshDrawing } from "./drawing.ts";
import { onFiles } from "./dropping.ts";
import { project } from "./editor/files.ts";
import { stopAll } from "./jobs.ts";
import { MAX_LINK } from "./link.ts";
import { deleteDraft, followAddress, openFiles, refreshPicker } from "./opening.ts";
import { PANES, showPane } from "./panes.ts";
import { MAX_BYTES, MAX_FILES } from "./project.ts";
import { focusResults, verify } from "./results.ts";
import { share } from "./sharing.ts";
import { warmUp } from "./warming.ts";

async function verifyAndShow(): Promise<void> {
  showPane("results");
  const hasEnded = await verify();
  // Someone who types on keeps the focus.
  const isFree = [byId("verify"), document.body].includes(document.activeElement as HTMLElement);
  if (hasEnded && isFree) focusResults();
}

const SHORTCUTS: Record<string, (() => void) | undefined> = { Enter: verifyAndShow, ".": stopAll };

function press(event: KeyboardEvent): void {
  const action = (event.ctrlKey || event.metaKey) && SHORTCUTS[event.key];
  if (!action || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

for (const pane of PANES) byId(`show-${pane}`).addEventListener("click", () => showPane(pane));
for (const name of ["options", "help"]) {
  byId(`show-${name}`).onclick = () => byId<HTMLDialogElement>(name).showModal();
}
byId("show-drawing").addEventListener("click", refreshDrawing);
byId("drawing").addEventListener("pointerenter", offerSubjects);
byId("verify").onclick = verifyAndShow;
byId("stop").onclick = stopAll;
byId("share").onclick = () => share(project());
byId("delete").onclick = deleteDraft;
byId("picker").onchange = () => {
  location.hash = byId<HTMLSelectElement>("picker").value;
};
byId("limits").textContent =
  `A model may have ${MAX_FILES} files with ${MAX_BYTES / 1e6} MB in all, ` +
  `and a link holds ${MAX_LINK.toLocaleString("en")} characters of it, compressed.`;

onFiles(openFiles);
// The editor has a use of its own for Ctrl-Enter, so these keys are taken on their way down.
addEventListener("keydown", press, true);
addEventListener("hashchange", followAddress);
addEventListener("storage", refreshPicker);
followAddress();
warmUp();
