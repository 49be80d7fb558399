// Nothing but Delete loses an edit.

import assert from "node:assert/strict";
import { append, DOOR, downloaded, editor, onPage, sees, site, withModel } from "./page.js";

/** @param {import("./page.js").Page} page */
const drafts = (page) => page.locator("optgroup[label='Your drafts'] option");

onPage("an edit survives a reload and a new visit", {}, async (page) => {
  await append(page, "// mine");
  await page.waitForURL(/#draft=/);
  await page.reload();
  await sees(page, ".cm-line", "// mine");
  const later = await page.context().newPage();
  await later.goto(site);
  await sees(later, ".cm-line", "// mine");
  assert.equal(await drafts(later).count(), 1);
});

onPage("an example and a link leave the edits in a draft", {}, async (page) => {
  await append(page, "// first");
  await page.getByLabel("Example or draft").selectOption("#example=leak.ifp");
  await page.locator("#delete").waitFor({ state: "hidden" });
  assert.doesNotMatch(await editor(page).innerText(), /\/\/ first/);
  await append(page, "// second");
  await page.goto(site + withModel(DOOR).hash);
  await sees(page, ".cm-line", "automaton Door");

  assert.equal(await drafts(page).count(), 2);
  await page.goBack();
  await sees(page, ".cm-line", "// second");
  await page.getByLabel("Example or draft").selectOption({ index: 2 });
  await sees(page, ".cm-line", "// first");
});

onPage("two tabs on one draft do not overwrite each other", {}, async (page) => {
  await append(page, "// both ");
  await page.waitForURL(/#draft=/);
  const other = await page.context().newPage();
  await other.goto(page.url());
  await append(other, "right");
  await page.waitForFunction(() => Object.values(localStorage).join().includes("both right"));
  await append(page, "left");
  await page.waitForURL((address) => address.href !== other.url());
  await Promise.all([page.reload(), other.reload()]);
  await sees(page, ".cm-line", "// both left");
  await sees(other, ".cm-line", "// both right");
  assert.equal(await drafts(page).count(), 2);
});

onPage("Delete asks first", {}, async (page) => {
  await append(page, "// mine");
  page.once("dialog", (dialog) => dialog.dismiss());
  await page.getByRole("button", { name: "Delete" }).click();
  assert.equal(await drafts(page).count(), 1);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Delete" }).click();
  await page.waitForURL(/#example=/);
  await page.reload();
  assert.doesNotMatch(await editor(page).innerText(), /\/\/ mine/);
  assert.equal(await drafts(page).count(), 0);
});

onPage(
  "with a full storage the page warns, and keeps the edits itself",
  withModel(DOOR),
  async (page) => {
    await page.evaluate(() => {
      for (let size = 1 << 23; size >= 1; size /= 2) {
        try {
          localStorage.setItem(`${size}`, "x".repeat(size));
        } catch {}
      }
    });
    await append(page, "// mine");
    await sees(page, "#notice", "a reload would lose your edits");
    await page.getByLabel("Example or draft").selectOption("#example=leak.ifp");
    await sees(page, ".cm-line", "automaton Checker");
    await page.goBack();
    await sees(page, "#kept", "Not saved");
    const saved = await downloaded(page.getByRole("button", { name: "Download", exact: true }));
    assert.equal(saved, `${DOOR}// mine`);
    const [dialog] = await Promise.all([
      page.waitForEvent("dialog"),
      page.close({ runBeforeUnload: true }),
    ]);
    assert.equal(dialog.type(), "beforeunload");
    await dialog.accept();
  },
);
