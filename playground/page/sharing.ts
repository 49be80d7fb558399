// The dialog that hands out a link to the project.

import { byId } from "./dom.ts";
import { pack } from "./link.ts";
import { notify } from "./notice.ts";
import { type Project, Refusal } from "./project.ts";

const link = byId<HTMLInputElement>("link");

export async function share(project: Project): Promise<void> {
  const packed = await pack(project);
  if (packed instanceof Refusal) return notify(packed.message);
  link.value = new URL(`#model=${packed}`, location.href).href;
  byId("copied").textContent = "";
  byId<HTMLDialogElement>("sharing").showModal();
  link.select();
  link.scrollLeft = 0;
}

byId("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(link.value);
    byId("copied").textContent = "Copied.";
  } catch {
    link.select();
    byId("copied").textContent = "The browser refused. Copy the selected text.";
  }
};
