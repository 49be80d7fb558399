// Which project is open. Opening one loses nothing, since every edit is saved in a draft at once.

import { fallback, isExample, type Opened, ofDraft, resolve } from "./address.ts";
import { byId } from "./dom.ts";
import * as drafts from "./drafts.ts";
import { clearDrawing, refreshDrawing } from "./drawing.ts";
import { arrange, importAll } from "./dropping.ts";
import { openProject, project } from "./editor/files.ts";
import { dismiss, notify } from "./notice.ts";
import { isShown, resetPanes } from "./panes.ts";
import { fillPicker } from "./picker.ts";
import { Refusal } from "./project.ts";
import { clearResults, outdateResults, verify } from "./results.ts";

let current: Opened;

/** Opens what the address names. If it names nothing, the open project stays. */
export async function followAddress(): Promise<void> {
  const { hash } = location;
  const found = await resolve(hash);
  if (hash !== location.hash) return;
  if (!(found instanceof Refusal)) return open(found);
  if (current) adopt(current);
  else open(fallback());
  notify(found.message);
}

export async function openFiles(files: File[]): Promise<void> {
  const imported = await importAll(files);
  const arranged = imported instanceof Refusal ? imported : arrange(imported, project());
  if (arranged instanceof Refusal) return notify(arranged.message);
  const opened = ofDraft(drafts.save(arranged));
  history.pushState(null, "", opened.hash);
  open(opened);
}

export function deleteDraft(): void {
  if (!current.draft || !confirm(`Delete this draft of ${current.files[0].name}?`)) return;
  drafts.remove(current.draft.id);
  open(fallback());
  byId("picker").focus();
}

export function refreshPicker(): void {
  if (current) fillPicker(current);
}

function open(opened: Opened): void {
  dismiss();
  adopt(opened);
  openProject(opened.files, edited);
  clearResults();
  clearDrawing();
  if (isExample(opened)) {
    verify();
    if (isShown("drawing")) refreshDrawing();
  } else {
    // Any other model may take all of the memory, so it is not run until the user asks.
    resetPanes();
  }
}

function edited(): void {
  const saved = ofDraft(drafts.save(project(), current.draft));
  if (saved.hash === current.hash) {
    current = saved;
    showWhetherKept();
  } else {
    adopt(saved);
  }
  outdateResults();
}

/** Makes the address, the picker and the title name `opened`. */
function adopt(opened: Opened): void {
  current = opened;
  history.replaceState(null, "", opened.hash);
  document.title = `${opened.files[0].name} · ifpc playground`;
  byId("delete").hidden = !opened.draft;
  fillPicker(opened);
  showWhetherKept();
}

function showWhetherKept(): void {
  const isLost = current.draft !== undefined && !drafts.isStored(current.draft);
  const kept = byId("kept");
  if (isLost && !kept.matches(".failed")) {
    notify(
      "The browser's storage is full or switched off, so a reload would lose your edits. " +
        "Download the model, or delete other drafts.",
    );
  }
  kept.classList.toggle("failed", isLost);
  kept.textContent = isLost ? "Not saved" : current.draft ? "Saved in this browser" : "";
}
