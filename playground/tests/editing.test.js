import assert from "node:assert/strict";
import { append, DOOR, editor, onPage, rewrite, sees, verify, withModel } from "./page.js";

onPage("text is coloured as it is typed", withModel(DOOR), async (page) => {
  await sees(page, ".token-event", "knock");
  await append(page, "const 𝒩 = 12 // é 🔑\nconst M = 𝒩");
  await sees(page, ".token-comment", /^\/\/ é 🔑$/);
  assert.deepEqual(await page.locator(".token-macro").allTextContents(), ["𝒩", "M", "𝒩"]);
  assert.deepEqual(await page.locator(".token-number").allTextContents(), ["12"]);
});

onPage("a misspelt name is marked, and its fix mends it", withModel(DOOR), async (page) => {
  await append(page, "knokc <= Door");
  await page.getByRole("button", { name: "1 error" }).click();
  assert.equal(await page.locator(".cm-lintRange-error").textContent(), "knokc");
  await sees(page, ".cm-panel-lint", "did you mean `knock`?");
  await page.locator(".cm-panel-lint .cm-diagnosticAction").click();
  await sees(page, "#health", "No problems");
  assert.deepEqual(await verify(page), ["violated", "holds"]);
});

onPage("completing a name of the library imports its module", withModel(DOOR), async (page) => {
  await editor(page).press("ControlOrMeta+End");
  await page.keyboard.type("current_state_opaq");
  await page
    .getByRole("option", { name: /^current_state_opaque/ })
    .first()
    .click();
  await sees(page, ".cm-line", /^import std.opacity$/);
  assert.equal(await page.locator(".cm-line").last().textContent(), "current_state_opaque");
});

onPage(
  "a hover gives the size, and a definition opens the library",
  withModel(DOOR),
  async (page) => {
    await page.locator(".token-class").last().hover();
    await sees(page, ".cm-lsp-hover-tooltip", "3 states");
    await page.locator(".token-function", { hasText: "project" }).click();
    await page.keyboard.press("F12");
    await sees(page, "#files [aria-current=true]", "std/observers.ifp");
    await sees(page, ".cm-line", "transducer project(V: alphabet)");
    assert.equal(await editor(page).getAttribute("aria-readonly"), "true");
    assert.deepEqual(await verify(page), ["violated"]);
  },
);

onPage("a block is indented, and Format lays out the file", withModel(""), async (page) => {
  await editor(page).pressSequentially("automaton A {\ninitial 0");
  const lines = () => page.locator(".cm-line").allTextContents();
  assert.deepEqual(await lines(), ["automaton A {", "  initial 0", "}"]);
  await rewrite(page, "const   N=1");
  await page.getByRole("button", { name: "Format" }).click();
  await sees(page, ".cm-line", "N = 1");
  assert.deepEqual(await lines(), ["const N = 1", ""]);
});
