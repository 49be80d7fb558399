// What the address names after its `#`: an example, a draft, or a model that it holds itself.

import * as drafts from "./drafts.ts";
import { unpack } from "./link.ts";
import { type Project, Refusal } from "./project.ts";

export interface Opened {
  hash: string;
  files: Project;
  /** An example and a link become a draft with their first edit. */
  draft?: drafts.Draft;
}

const FIRST_EXAMPLE = "leak.ifp";
export const NEW_MODEL = "#new";

const TEMPLATE = `import std.observers

alphabet Seen { ask, answer }
alphabet Hidden { look_up }

automaton System {
  initial idle
  idle -[ask]-> asked -[answer]-> idle
  asked -[look_up]-> known -[answer]-> idle
}

property private = opaque containing(look_up) in System under project(Seen)
`;

export function ofDraft(draft: drafts.Draft): Opened {
  return { hash: `#draft=${draft.id}`, files: draft.files, draft };
}

export function ofExample({ id, files }: (typeof BUILT.examples)[number]): Opened {
  return { hash: `#example=${id}`, files };
}

export function isExample({ hash }: Opened): boolean {
  return hash.startsWith("#example=");
}

/** What is shown where the address names nothing: the newest draft, or else the first example. */
export function fallback(): Opened {
  const [newest] = drafts.all();
  const first = BUILT.examples.find(({ id }) => id === FIRST_EXAMPLE) ?? BUILT.examples[0];
  return newest ? ofDraft(newest) : ofExample(first);
}

export async function resolve(hash: string): Promise<Opened | Refusal> {
  if (hash === NEW_MODEL) return { hash, files: [{ name: "model.ifp", text: TEMPLATE }] };
  const [, kind, value] = /^#(\w+)=(.*)$/.exec(hash) ?? [];
  switch (kind) {
    case "example": {
      const example = BUILT.examples.find(({ id }) => id === value);
      return example ? ofExample(example) : new Refusal("This link names no example.");
    }
    case "draft": {
      const draft = drafts.find(value);
      const advice = "To send a model to someone, use Share.";
      return draft ? ofDraft(draft) : new Refusal(`This browser has no such draft. ${advice}`);
    }
    case "model": {
      const files = await unpack(value);
      return files instanceof Refusal ? files : { hash, files };
    }
    default:
      return fallback();
  }
}
