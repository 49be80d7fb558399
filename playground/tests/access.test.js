// By keyboard, and on a phone.

import assert from "node:assert/strict";
import { DOOR, editor, onPage, sees, verdicts, withModel } from "./page.js";

/** @typedef {import("./page.js").Page} Page */

const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

/**
 * Presses Tab until the focus is on `selector`.
 * @param {Page} page
 * @param {string} selector
 */
async function tabTo(page, selector) {
  for (let presses = 0; presses < 60; presses += 1) {
    await page.keyboard.press("Tab");
    if ((await page.locator(`${selector}:focus`).count()) > 0) return;
  }
  assert.fail(`Tab does not lead to ${selector}`);
}

onPage(
  "the keyboard alone edits, verifies, steps, draws and shares",
  withModel(DOOR),
  async (page) => {
    const { keyboard } = page;
    await sees(page, "#health", "No problems");
    await tabTo(page, ".cm-content");
    await keyboard.press("ControlOrMeta+End");
    await keyboard.insertText("knock <= Door");
    await keyboard.press("ControlOrMeta+Enter");
    assert.deepEqual(await verdicts(page), ["violated", "holds"]);
    assert.equal(await page.locator(".cm-line").count(), 10);

    await tabTo(page, "#verify");
    await keyboard.press("Enter");
    await page.locator("ifpc-walk:focus").waitFor();
    await keyboard.press("ArrowRight");
    assert.equal(await page.locator("ifpc-walk output").textContent(), "step 1 of 3");

    await tabTo(page, "#show-drawing");
    await keyboard.press("Enter");
    await sees(page, "#picture svg", "known");
    await tabTo(page, "#share");
    await keyboard.press("Enter");
    assert.match(await page.locator("#link:focus").inputValue(), /#model=/);
    await keyboard.press("Escape");
    assert.equal(await page.locator("#share:focus").count(), 1);
  },
);

onPage(
  "a phone shows one pane at a time, and none is too wide",
  { ...withModel(DOOR), ...PHONE },
  async (page) => {
    const assertAlone = async (/** @type {string} */ id) => {
      const shown = await page
        .locator("main > section:visible")
        .evaluateAll((panes) =>
          panes.map((pane) => [pane.id, pane.scrollWidth, document.documentElement.scrollWidth]),
        );
      assert.deepEqual(shown, [[id, 360, 360]]);
    };
    await editor(page).waitFor();
    await assertAlone("model");
    await page.getByRole("button", { name: "Verify" }).tap();
    await page.getByRole("button", { name: "Next step" }).tap();
    await assertAlone("results");
    await page.locator("[data-slot=cited] a").tap();
    await sees(page, ".cm-line.cited", "shut -[knock]");
    await assertAlone("model");
    await page.getByRole("button", { name: "Draw", exact: true }).tap();
    await sees(page, "#picture svg", "known");
    await assertAlone("drawing");
  },
);
