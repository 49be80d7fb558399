import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { append, DOOR, linkTo, onPage, sees, site, verify, withModel } from "./page.js";

const CLIPBOARD = ["clipboard-read", "clipboard-write"];

onPage(
  "a link holds the model and its files",
  { hash: "#example=claims.ifp", permissions: CLIPBOARD },
  async (page) => {
    await append(page, "pay <= Letters // é 🔑");
    await page.getByRole("button", { name: "Share" }).click();
    await page.getByRole("button", { name: "Copy" }).click();
    await sees(page, "#copied", "Copied");
    const link = await page.evaluate(() => navigator.clipboard.readText());
    await page.evaluate(() => localStorage.clear());

    const friend = await page.context().newPage();
    await friend.goto(link);
    await sees(friend, ".cm-line", "// é 🔑");
    await sees(friend, "#results-status", "Press Verify");
    assert.deepEqual(await verify(friend), ["holds", "violated", "holds", "holds"]);
  },
);

const TAG = "<img src=x class=injected>";
const MARKUP = `import std.observers
alphabet Seen { "${TAG}" }
alphabet Hidden { h }
/// ${TAG} [a](#b) www.example.org
automaton Door { initial "${TAG}"; "${TAG}" -[h]-> t -["${TAG}"]-> u }
opaque containing(h) in Door under project("${TAG}")
`;

onPage(
  "markup in a link stays text",
  { hash: linkTo([{ name: `${TAG}.ifp`, text: MARKUP }]) },
  async (page) => {
    const isText = async (/** @type {string} */ selector) => {
      await sees(page, selector, TAG);
      assert.equal(await page.locator(".injected, .cm-tooltip a").count(), 0);
    };
    await isText("#files");
    await page.locator(".token-class").last().hover();
    await isText(".cm-lsp-hover-tooltip");
    assert.deepEqual(await verify(page), ["violated"]);
    await page.getByRole("button", { name: "Next step" }).click();
    await isText("ifpc-walk .news");
    await page.getByRole("button", { name: "Draw", exact: true }).click();
    await isText("#picture svg");
    await append(page, `"${TAG}2" <= Door`);
    await page.getByRole("button", { name: "1 error" }).click();
    await isText(".cm-panel-lint");
    await verify(page);
    await isText(".problem");
  },
);

onPage(
  "a damaged or oversized link is refused, and the model stays",
  withModel(DOOR),
  async (page) => {
    const model = { name: "a.ifp", text: "" };
    const many = Array.from({ length: 21 }, (_, at) => ({ ...model, name: `${at}.ifp` }));
    await sees(page, ".cm-line", "automaton Door");
    for (const [hash, message] of [
      [withModel(DOOR).hash.slice(0, -9), "cut short"],
      [linkTo({ files: 1 }), "holds no model"],
      [linkTo([{ name: "a.ifp", text: 7 }]), "holds no model"],
      [linkTo([{ ...model, name: "std/opacity.ifp" }]), "no folder"],
      [linkTo([model, model]), "same name"],
      [linkTo(many), "at most 20 files"],
      [withModel(" ".repeat(4_000_001)).hash, "at most 4 MB"],
      [withModel(" ".repeat(30_000_000)).hash, "unpacks to more than 4 MB"],
      [`#model=${"A".repeat(60_001)}`, "at most 60,000 characters"],
      ["#draft=elsewhere", "use Share"],
    ]) {
      await page.goto(site + hash);
      await sees(page, "#notice", message);
      await page.getByRole("button", { name: "Dismiss" }).click();
      assert.equal(page.url(), site + withModel(DOOR).hash);
      assert.equal(await page.locator(".cm-line", { hasText: "automaton Door" }).count(), 1);
    }
  },
);

onPage("a model that no link can hold is not shared", withModel(DOOR), async (page) => {
  await append(page, `// ${randomBytes(50_000).toString("hex")}`);
  await page.getByRole("button", { name: "Share" }).click();
  await sees(page, "#notice", "too large");
  assert.equal(await page.locator("dialog[open]").count(), 0);
});
