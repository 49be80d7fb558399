// A worker. It keeps the checker off the page's thread, where it can be ended at any moment.

import type { FromWorker, ToWorker } from "../protocol.ts";
import { explain, start } from "./module.js";

const tell: (news: FromWorker) => void = (news) => postMessage(news);

let started: ReturnType<typeof start>;

self.onmessage = async ({ data }: MessageEvent<ToWorker>) => {
  try {
    if (data instanceof WebAssembly.Module) {
      started = start(data, (message) => tell({ message }));
      await started;
    } else {
      const failure = (await started)(data.entry, data.message);
      tell(failure ? { failure } : { returned: true });
    }
  } catch (error) {
    tell({ failure: explain(error) });
  }
};
