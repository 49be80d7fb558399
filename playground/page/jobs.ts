// Runs each job in a new checker, since WebAssembly never gives back the memory that it has taken.

import { Checker } from "./checker.ts";
import { byId } from "./dom.ts";
import type { Job, JobEvent } from "./protocol.ts";

export interface Running {
  /** Gives the sentence that says why, if the job did not come to its end. */
  ended: Promise<string | undefined>;
  stop(): void;
}

const running = new Set<Running>();

/** Started ahead, so that a job need not wait for its worker. */
let spare: Checker | undefined = new Checker();

export function run(job: Job, take: (event: JobEvent) => void): Running {
  const checker = spare ?? new Checker();
  spare = undefined;
  const { promise: ended, resolve } = Promise.withResolvers<string | undefined>();
  const finish = (failure?: string) => {
    checker.end();
    running.delete(handle);
    byId("stop").ariaDisabled = `${running.size === 0}`;
    resolve(failure);
    setTimeout(() => {
      spare ??= new Checker();
    });
  };
  const handle = { ended, stop: () => finish("Stopped.") };
  checker.listener = (news) => {
    if ("message" in news) take(JSON.parse(news.message));
    else finish("failure" in news ? news.failure : undefined);
  };
  // Rust has no string with half of a surrogate pair.
  const whole = (_: string, it: unknown) => (typeof it === "string" ? it.toWellFormed() : it);
  checker.call("run", JSON.stringify(job, job.kind === "import" ? undefined : whole));
  running.add(handle);
  byId("stop").ariaDisabled = "false";
  return handle;
}

export function stopAll(): void {
  for (const job of running) job.stop();
}
