// Drives the HTML report in Chromium, which must be on the PATH or named by $CHROMIUM.
// It uses the debug build of ifpc, or the one that $IFPC names.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import which from "which";

const SCRIPT = "<script>alert(1)</script>";
const here = import.meta.dirname;
const folder = mkdtempSync(join(tmpdir(), "ifpc-"));
const report = join(folder, "report.html");
const ifpc = process.env.IFPC ?? join(here, "../../target/debug/ifpc");
const verified = spawnSync(ifpc, ["verify", "door.ifp", "--report", report], { cwd: here });
assert.equal(verified.status, 1, `${verified.error ?? verified.stderr}`);
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? which.sync("chromium"),
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * Runs `check` on the report, which must not ask for any other file, complain or open a dialog.
 * @param {string} title
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: import("playwright-core").Page) => Promise<void>} check
 */
function onPage(title, options, check) {
  test(title, async () => {
    const page = await browser.newPage({ offline: true, ...options });
    const address = pathToFileURL(report).href;
    /** @type {unknown[]} */
    const incidents = [];
    page.on("request", (request) => request.url() === address || incidents.push(request.url()));
    page.on("pageerror", (error) => incidents.push(error));
    page.on("console", (message) => incidents.push(message.text()));
    page.on("dialog", (dialog) => incidents.push(dialog.message()));
    await page.goto(address);
    await check(page);
    assert.deepEqual(incidents, []);
    await page.close();
  });
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} selector
 */
const texts = (page, selector) => page.locator(selector).allTextContents();

onPage("the keyboard alone steps through the witness", {}, async (page) => {
  const slider = page.getByRole("slider");
  for (let presses = 0; !(await slider.evaluate((it) => it.matches(":focus"))); presses++) {
    assert.ok(presses < 12, "the slider is not reached");
    await page.keyboard.press("Tab");
  }
  assert.deepEqual(await texts(page, ".node.current"), ["shut", "quiet"]);
  assert.deepEqual(await texts(page, ".edge.current"), []);

  await page.keyboard.press("End");
  assert.deepEqual(await texts(page, "output"), ["step 3 of 3"]);
  assert.deepEqual(await texts(page, ".node.current"), ["open", "quiet"]);
  assert.deepEqual(await texts(page, ".node.possible"), ["open", "quiet"]);
  assert.deepEqual(await texts(page, ".edge.current"), [SCRIPT, SCRIPT]);
  assert.deepEqual(await texts(page, ".tape .now"), [SCRIPT, SCRIPT]);
  assert.deepEqual(await texts(page, ".estimate code"), ["{(open, quiet)}, all secret"]);
  assert.equal((await texts(page, ".cited div"))[0], `ajar -["${SCRIPT}"]-> open`);

  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowLeft");
  assert.deepEqual(await texts(page, "output"), ["step 2 of 3"]);
  assert.deepEqual(await texts(page, ".node.current"), ["ajar", "<img src=x>"]);

  await page.keyboard.press("Home");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  assert.match((await slider.getAttribute("aria-valuetext")) ?? "", /^step 1 of 3: \w+ happens/);
});

onPage("a row goes to its step, and a place to its line", {}, async (page) => {
  await page.getByRole("cell", { name: "unlock", exact: true }).last().click();
  assert.deepEqual(await texts(page, ".tape .now"), ["unlock", "·"]);
  assert.equal(await page.locator(".edge.current [stroke-dasharray]").count(), 1);
  await page.locator("tr[aria-current] a").click();
  assert.deepEqual(await texts(page, ":target"), ["  shut -[unlock]-> ajar"]);
});

onPage("it follows the system's theme until told", { colorScheme: "dark" }, async (page) => {
  const brightness = () =>
    page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  assert.ok((await brightness()) < 50);
  await page.getByRole("button", { name: "Dark", pressed: true }).click();
  assert.ok((await brightness()) > 200);
});

onPage("it reads without its script", { javaScriptEnabled: false }, async (page) => {
  assert.deepEqual(await texts(page, "nav .badge"), ["violated", "holds"]);
  assert.equal(await page.locator("tbody tr").count(), 4);
  assert.equal(await page.locator("figure svg").count(), 2);
});

onPage("it fits a phone", { viewport: { width: 360, height: 640 } }, async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});
