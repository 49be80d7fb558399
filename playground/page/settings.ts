// The options, which live in their form and are kept for the next visit.

import { byId, field } from "./dom.ts";
import type { Settings } from "./protocol.ts";
import * as storage from "./storage.ts";

const form = byId<HTMLFormElement>("settings");

export function settings(): Settings {
  return {
    seconds: Number(field(form, "seconds").value),
    mebibytes: Number(field(form, "mebibytes").value),
    why: field(form, "why").checked,
    invariants: field(form, "invariants").checked,
  };
}

function applyColours(): void {
  document.documentElement.style.colorScheme = field(form, "colours").value;
}

function restore(): void {
  const kept = Object(storage.read("settings"));
  for (const box of form.querySelectorAll("input")) box.checked = box.name in kept;
  for (const list of form.querySelectorAll("select")) {
    const option = [...list.options].find(({ value }) => value === kept[list.name]);
    if (option) option.selected = true;
  }
}

form.onchange = () => {
  storage.write("settings", Object.fromEntries(new FormData(form)));
  applyColours();
};
restore();
applyColours();
