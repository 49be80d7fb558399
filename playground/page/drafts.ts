// The user's edited projects. Only `remove` ever loses one.

import { isProject, type Project } from "./project.ts";
import * as storage from "./storage.ts";

export interface Draft {
  id: string;
  /** When it was last saved, in milliseconds. */
  time: number;
  files: Project;
}

const KEY = "draft.";

/** The drafts that the storage refused. They last as long as the page. */
const unstored = new Map<string, Draft>();

function stored(id: string): Draft | undefined {
  const { time, files } = (storage.read(KEY + id) ?? {}) as Partial<Draft>;
  return typeof time === "number" && isProject(files) ? { id, time, files } : undefined;
}

export function find(id: string): Draft | undefined {
  return unstored.get(id) ?? stored(id);
}

/** The newest first. */
export function all(): Draft[] {
  const ids = new Set([...unstored.keys(), ...storage.keysAfter(KEY)]);
  return [...ids].flatMap((id) => find(id) ?? []).sort((a, b) => b.time - a.time);
}

/** Saves `files` over `previous`, or beside it if another tab has changed that meanwhile. */
export function save(files: Project, previous?: Draft): Draft {
  const isOurs = previous && (find(previous.id)?.time ?? previous.time) === previous.time;
  const id = isOurs ? previous.id : crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  // Each save must have a time of its own, however coarse the clock is.
  const time = Math.max(Date.now(), (previous?.time ?? 0) + 1);
  const draft = { id, time, files };
  if (storage.write(KEY + id, { time, files })) unstored.delete(id);
  else unstored.set(id, draft);
  return draft;
}

export function remove(id: string): void {
  unstored.delete(id);
  storage.remove(KEY + id);
}

export function isStored(draft: Draft): boolean {
  return !unstored.has(draft.id);
}

addEventListener("beforeunload", (event) => {
  if (unstored.size > 0) event.preventDefault();
});
