// The page stays usable whatever a model does to the checker.

import assert from "node:assert/strict";
import {
  append,
  DOOR,
  onPage,
  rewrite,
  sees,
  setOption,
  verdicts,
  verify,
  withModel,
} from "./page.js";

/** The second property asks about each of some 10^12 states. */
const EXPLODING = `alphabet E { a, b }
automaton Counters {
  var x: 0..999999 = 0
  var y: 0..999999 = 0
  initial s
  s -[a then x := (x * 21 + y + 1) % 1000000]-> s
  s -[b then y := (y * 21 + x + 1) % 1000000]-> s
}
property small = a <= any
property large = deadlock_free(Counters)
`;

/** @param {import("./page.js").Page} page */
async function assertUsable(page) {
  await rewrite(page, DOOR);
  assert.deepEqual(await verify(page), ["violated"]);
  await append(page, "knokc <= Door");
  await sees(page, "#health", "1 error");
}

onPage(
  "Stop ends an exploding model, while the editor goes on",
  withModel(EXPLODING),
  async (page) => {
    await setOption(page, "Memory", "2 GiB");
    await page.getByRole("button", { name: "Verify" }).click();
    await sees(page, "#results-status", "Deciding 2 of 2: large");
    await append(page, "c <= any");
    await sees(page, "#health", "1 error");
    await page.getByRole("button", { name: "Stop" }).click();
    await sees(page, "#results-status", "Stopped");
    assert.deepEqual(await verdicts(page), ["holds"]);
    // Only the language server and a spare checker are left.
    while (page.workers().length > 2) await page.waitForTimeout(50);
    await assertUsable(page);
  },
);

onPage(
  "at a limit the property is unknown, and the others are decided",
  withModel(EXPLODING),
  async (page) => {
    await setOption(page, "Memory", "64 MiB");
    assert.deepEqual(await verify(page), ["holds", "unknown"]);
    await sees(page, ".result", "Allow more memory");
    await setOption(page, "Memory", "2 GiB");
    await setOption(page, "Time for each property", "1 second");
    assert.equal((await verify(page))[1], "unknown");
    await sees(page, ".result", "Allow more time");
  },
);

onPage(
  "a browser that has less memory than the limit",
  { ...withModel(EXPLODING), flags: ["--js-flags=--wasm-max-mem-pages=2048"] },
  async (page) => {
    await verify(page);
    await sees(page, "#results-status", "ran out of memory");
    await assertUsable(page);
  },
);

/** The command takes this, with its stack of 64 MiB. */
const NESTED = `program P {
  secret h: i32
  public l: i32
  ${"if l == 0 { l := 1 } else ".repeat(3900)}{ l := h }
}
noninterferent(P)
`;

onPage("a model that overflows the stack", withModel(NESTED), async (page) => {
  await verify(page);
  await sees(page, "#results-status", "nests too deeply");
  await sees(page, "#health", "Not checked until the next edit");
  await assertUsable(page);
});

onPage("once loaded, it needs no network", {}, async (page) => {
  await verdicts(page);
  await page.context().setOffline(true);
  await assertUsable(page);
});
