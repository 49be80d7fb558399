// What the page and its workers tell each other. `checker/job.rs` has the same jobs and events.

import type { Project } from "./project.ts";

export interface Settings {
  seconds: number;
  mebibytes: number;
  why: boolean;
  invariants: boolean;
}

export interface Subject {
  expression: string;
  secret: string;
  observer: string;
  guards: boolean;
}

export type Job =
  | { kind: "verify"; files: Project; settings: Settings }
  | { kind: "draw"; files: Project; settings: Settings; subject: Subject }
  | { kind: "import"; name: string; bytes: number[] };

export interface Problems {
  kind: "problems";
  problems: { severity: "error" | "warning"; text: string; file: string; line: number }[];
  omitted: number;
}

export type JobEvent =
  | Problems
  | { kind: "loaded"; files: string[]; properties: string[] }
  | { kind: "decided"; verdict: "holds" | "violated" | "unknown"; html: string }
  | { kind: "verified"; summary: string; json: string }
  | { kind: "drawn"; svg: string; shown: number; total: number }
  | { kind: "imported"; text: string; model: string | null }
  | { kind: "refused"; message: string };

/** The module's function for jobs, and that for the language server. */
export type Entry = "run" | "serve";

/** A worker gets the module first, and then calls. */
export type ToWorker = WebAssembly.Module | { entry: Entry; message: string };

/** A call sends any number of messages, and then returns or fails. `failure` is a sentence. */
export type FromWorker = { message: string } | { returned: true } | { failure: string };
