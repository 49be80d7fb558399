// Opens the files that its arguments name in the playground, and presses Verify once for each line
// of its input. For each it prints the verdicts and the seconds until the page had them all.

import { createInterface } from "node:readline";
import { launch, serve } from "./browser.js";

const { site, close } = await serve();
const browser = await launch();
const page = await browser.newPage();
page.setDefaultTimeout(0);
await page.goto(`${site}#new`);
await page.locator("#chooser").setInputFiles(process.argv.slice(2));
await page.waitForURL(/#draft=/);
await page.locator("#health", { hasText: "No problems" }).waitFor();
await page.locator(".token-keyword").first().waitFor();
// A user reads for a moment, in which the page warms up. Then only the language server and a spare
// checker are left.
do await page.waitForTimeout(1000);
while (page.workers().length > 2);

/** Runs in the page. */
async function verify() {
  const status = /** @type {HTMLElement} */ (document.getElementById("results-status"));
  const start = performance.now();
  document.getElementById("verify")?.click();
  await new Promise((done) => {
    const observer = new MutationObserver(() => status.matches(".busy") || done(undefined));
    observer.observe(status, { attributes: true });
  });
  const verdicts = [...document.querySelectorAll(".result h2 .badge")].map((it) => it.classList[1]);
  return { seconds: (performance.now() - start) / 1000, verdicts };
}

console.log("ready");
for await (const _ of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await page.evaluate(verify)));
}
await browser.close();
await close();
