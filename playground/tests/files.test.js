import assert from "node:assert/strict";
import { join } from "node:path";
import { append, DOOR, editor, onPage, rewrite, sees, verify, withModel } from "./page.js";

/** @typedef {import("./page.js").Page} Page */

const EXAMPLES = join(import.meta.dirname, "../../examples");

const PLANT = `2

idle\t1\t2
start\tidle\tc\to
fault\tdown\tuc\tuo

down\t0\t1
alarm\tidle\tuc\to
`;

/**
 * @param {Page} page
 * @param {string} name
 * @param {string | Buffer} contents
 */
async function drop(page, name, contents) {
  const file = { name, bytes: [...Buffer.from(contents)] };
  const dataTransfer = await page.evaluateHandle(({ name, bytes }) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
  }, file);
  await editor(page).dispatchEvent("drop", { dataTransfer });
}

/**
 * @param {Page} page
 * @param {Parameters<import("playwright-core").FileChooser["setFiles"]>[0]} files
 */
async function choose(page, files) {
  const click = page.getByRole("button", { name: "Open file" }).click();
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click]);
  await chooser.setFiles(files);
}

onPage("a dropped .fsm gets a first model, and the edits stay", withModel(DOOR), async (page) => {
  await append(page, "// mine");
  await drop(page, "my plant.fsm", Buffer.from(`\ufeff${PLANT}`, "utf16le"));
  await sees(page, ".cm-line", "containing(fault)");
  assert.deepEqual(await verify(page), ["violated"]);
  await page.reload();
  await page.getByRole("button", { name: "Draw", exact: true }).click();
  await sees(page, "#picture svg", "alarm");
  await page.goBack();
  await sees(page, ".cm-line", /^\/\/ mine$/);
});

onPage("the button opens a .pnml, alone or with its model", withModel(DOOR), async (page) => {
  await choose(page, join(EXAMPLES, "claims.pnml"));
  await sees(page, ".cm-line", 'automaton G from "claims.pnml"');
  assert.equal((await verify(page)).length, 1);
  await choose(page, [join(EXAMPLES, "claims.pnml"), join(EXAMPLES, "claims.ifp")]);
  await sees(page, ".cm-line", "automaton Office");
  assert.deepEqual(await verify(page), ["holds", "violated", "holds"]);
});

onPage(
  "a file that the model lacks joins it, and can be edited",
  withModel('automaton G from "plant.fsm"\nfault <= G'),
  async (page) => {
    await sees(page, "#health", /error/);
    await drop(page, "plant.fsm", PLANT);
    await sees(page, "#health", "No problems");
    assert.deepEqual(await verify(page), ["holds"]);

    await page.getByRole("button", { name: "plant.fsm" }).click();
    await rewrite(page, PLANT.replace("uo", "maybe"));
    await sees(page, ".cm-lintRange-error", "maybe");
  },
);

onPage("a file that is too large, unknown or no text is refused", withModel(DOOR), async (page) => {
  await choose(page, { name: "big.fsm", mimeType: "text/plain", buffer: Buffer.alloc(4_000_001) });
  await sees(page, "#notice", "at most 4 MB");
  await drop(page, "photo.png", "");
  await sees(page, "#notice", "in no format that ifpc reads");
  await drop(page, "latin.fsm", Buffer.from([0x31, 0xe9, 0x0a]));
  await sees(page, "#notice", "save the file as UTF-8");
  assert.deepEqual(await page.locator(".cm-line").allTextContents(), DOOR.split("\n"));
});
