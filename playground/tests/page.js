// What the browser tests share: a fresh profile for each, and the steps that a user takes.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { deflateSync } from "node:zlib";
import { launch, serve } from "../scripts/browser.js";

/** @typedef {import("playwright-core").Page} Page */

const server = await serve();
const browser = await launch();
export const { site } = server;

after(async () => {
  await browser.close();
  await server.close();
});

export const DOOR = `import std.observers
alphabet Seen { knock, open }
alphabet Hidden { check_list }
automaton Door {
  initial shut
  shut -[knock]-> asked -[knock]-> asked
  asked -[check_list]-> known -[open]-> shut
}
opaque containing(check_list) in Door under project(Seen)
`;

/**
 * Runs `check` on the site, which must not throw, log an error or ask anything of another site.
 * @param {string} title
 * @param {import("playwright-core").BrowserContextOptions & {hash?: string, flags?: string[]}} options
 * @param {(page: Page) => Promise<void>} check
 */
export function onPage(title, { hash = "", flags, ...options }, check) {
  test(title, async () => {
    const own = flags && (await launch(flags));
    const context = await (own ?? browser).newContext(options);
    context.setDefaultTimeout(120_000);
    /** @type {unknown[]} */
    const incidents = [];
    const isOwn = (/** @type {string} */ url) => url.startsWith(site) || url.startsWith("blob:");
    context.on("request", (request) => isOwn(request.url()) || incidents.push(request.url()));
    context.on("weberror", (error) => incidents.push(error.error()));
    context.on("console", (it) => it.type() === "error" && incidents.push(it.text()));
    try {
      const page = await context.newPage();
      await page.goto(site + hash);
      await check(page);
      assert.deepEqual(incidents, []);
    } finally {
      await (own ?? context).close();
    }
  });
}

/** What follows the site's address in a link that holds `value`. @param {unknown} value */
export function linkTo(value) {
  return `#model=${deflateSync(JSON.stringify(value)).toString("base64url")}`;
}

/** The options that open a model with this `text`. @param {string} text */
export function withModel(text) {
  return { hash: linkTo([{ name: "model.ifp", text }]) };
}

/**
 * Waits until an element that is shown has `text`.
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} text
 */
export function sees(page, selector, text) {
  return page.locator(`${selector}:visible`, { hasText: text }).first().waitFor();
}

/** @param {Page} page */
export const editor = (page) => page.locator(".cm-content:visible");

/**
 * Adds `text` at the end of the file, as if it were pasted.
 * @param {Page} page
 * @param {string} text
 */
export async function append(page, text) {
  await editor(page).press("ControlOrMeta+End");
  await page.keyboard.insertText(text);
}

/**
 * Replaces the whole file.
 * @param {Page} page
 * @param {string} text
 */
export async function rewrite(page, text) {
  await editor(page).press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

/** The verdicts, once the verification has ended. @param {Page} page */
export async function verdicts(page) {
  await page.locator("#results-status:not(.busy):not(:empty)").waitFor({ state: "attached" });
  return page.locator(".result h2 .badge").allTextContents();
}

/** @param {Page} page */
export async function verify(page) {
  await page.getByRole("button", { name: "Verify" }).click();
  return verdicts(page);
}

/** The text of the file that `button` downloads. @param {import("playwright-core").Locator} button */
export async function downloaded(button) {
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString();
}

/**
 * @param {Page} page
 * @param {string} label
 * @param {string} choice
 */
export async function setOption(page, label, choice) {
  await page.getByRole("button", { name: "Options" }).click();
  await page.locator("#options").getByLabel(label).selectOption(choice);
  await page.keyboard.press("Escape");
}
