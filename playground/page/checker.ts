// One instance of the checker, in a worker of its own.

import type { Entry, FromWorker, ToWorker } from "./protocol.ts";

const UNAVAILABLE = "The checker could not be loaded. Check the connection, and reload the page.";

async function compile(): Promise<WebAssembly.Module> {
  const response = await fetch(BUILT.module);
  // Not every server knows the type, without which a browser will not compile while it loads.
  return response.headers.get("content-type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/** Workers share the code that the browser has optimised, and need no network to start. */
const parts = Promise.all([
  compile(),
  fetch(BUILT.worker).then(async (response) => {
    return URL.createObjectURL(new Blob([await response.text()], { type: "text/javascript" }));
  }),
]).catch(() => undefined);

/** Settles once the checker has arrived, or has failed to. */
export const loaded: Promise<unknown> = parts;

export class Checker {
  /** Ends the checker when it hears of a failure, and hears nothing after the end. */
  listener: (news: FromWorker) => void = () => {};
  #hasEnded = false;
  #failure?: string;

  #worker = parts.then((ready) => {
    if (!ready) return this.#hear({ failure: UNAVAILABLE });
    const [module, script] = ready;
    const worker = new Worker(script);
    worker.onmessage = ({ data }) => this.#hear(data);
    worker.onerror = () => this.#hear({ failure: UNAVAILABLE });
    worker.postMessage(module satisfies ToWorker);
    return worker;
  });

  call(entry: Entry, message: string): void {
    this.#worker.then((worker) => {
      // It may have failed before anyone listened.
      if (this.#failure) this.#hear({ failure: this.#failure });
      else worker?.postMessage({ entry, message } satisfies ToWorker);
    });
  }

  /** Stops it wherever it is, and frees its memory. */
  end(): void {
    this.#hasEnded = true;
    this.#worker.then((worker) => worker?.terminate());
  }

  #hear(news: FromWorker): undefined {
    if ("failure" in news) this.#failure = news.failure;
    if (!this.#hasEnded) this.listener(news);
  }
}
