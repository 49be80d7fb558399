// Serves the built site on this machine, and starts Chromium for the tests and the benchmark.
// Chromium must be on the PATH, or named by $CHROMIUM.

import { join } from "node:path";
import { context } from "esbuild";
import { chromium } from "playwright-core";
import which from "which";

/** The site is served from a folder, as most hosts have it. */
export async function serve() {
  const server = await context({});
  const servedir = join(import.meta.dirname, "..");
  const { port } = await server.serve({ servedir, host: "127.0.0.1", port: 0 });
  return { site: `http://127.0.0.1:${port}/dist/`, close: () => server.dispose() };
}

/** @param {string[]} args */
export function launch(args = []) {
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? which.sync("chromium"), args });
}
