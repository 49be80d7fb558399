// What the results and the drawing have in common: one job at a time, its status and its problems.

import { counted, create } from "./dom.ts";
import { goTo } from "./editor/files.ts";
import { type Running, run } from "./jobs.ts";
import type { Job, JobEvent, Problems } from "./protocol.ts";

export class Output {
  #job?: Running;

  constructor(
    readonly status: HTMLElement,
    readonly body: HTMLElement,
    /** Downloads what the job has made. */
    readonly save: HTMLElement,
  ) {}

  /** Stops the job, and shows nothing but `text`. */
  clear(text: string): void {
    this.#job?.stop();
    this.#job = undefined;
    this.status.className = "";
    this.status.textContent = text;
    this.body.replaceChildren();
    this.save.hidden = true;
  }

  /** Runs `job` in place of the last one, and says whether it has come to its end. */
  async run(job: Job, text: string, take: (event: JobEvent) => void): Promise<boolean> {
    this.clear(text);
    this.status.className = "busy";
    const running = run(job, (event) => {
      if (event.kind === "problems") this.#showProblems(event);
      if (event.kind === "refused") this.status.textContent = event.message;
      take(event);
    });
    this.#job = running;
    const failure = await running.ended;
    if (this.#job !== running) return false;
    this.status.className = failure ? "failed" : "";
    if (failure) this.status.textContent = failure;
    return !failure;
  }

  offer(download: () => void): void {
    this.save.hidden = false;
    this.save.onclick = download;
  }

  #showProblems({ problems, omitted }: Problems): void {
    for (const { severity, text, file, line } of problems) {
      const problem = create("div", { className: `problem is-${severity}` });
      problem.append(create("pre", { tabIndex: 0 }, text));
      // The expression of a drawing is in no file.
      if (!file.startsWith("<")) {
        const onclick = () => goTo(file, line);
        problem.append(create("button", { className: "quiet", onclick }, `Go to line ${line}`));
      }
      this.body.append(problem);
    }
    if (omitted > 0) this.body.append(create("p", {}, `… and ${counted(omitted, "more problem")}`));
  }
}
