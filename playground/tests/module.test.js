// Checks that the checker gives the same reports as WebAssembly as the command in $IFPC does.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { start } from "../page/worker/module.js";

/** @typedef {import("../page/project.ts").Project} Project */

const root = join(import.meta.dirname, "../..");
const dist = join(root, "playground/dist");
const ifpc = process.env.IFPC ?? join(root, "target/debug/ifpc");
const [wasm] = readdirSync(dist).filter((name) => name.endsWith(".wasm"));
const module = await WebAssembly.compile(readFileSync(join(dist, wasm)));

/**
 * The model at `path` from the root, and every file that it or one of those names.
 * @param {string} path
 * @returns {Project}
 */
function gather(path) {
  const paths = new Set([path]);
  const files = [];
  for (const name of paths) {
    const text = readFileSync(join(root, name), "utf8");
    files.push({ name, text });
    for (const [, quoted] of text.matchAll(/(?:from|import) "([^"]+)"/g)) {
      const other = join(dirname(name), quoted);
      if (existsSync(join(root, other)) && statSync(join(root, other)).isFile()) paths.add(other);
    }
  }
  return files;
}

/** @param {Project} files */
async function verify(files) {
  let json = "";
  const call = await start(module, (message) => {
    json = JSON.parse(message).json ?? json;
  });
  const settings = { seconds: 0, mebibytes: 1024, why: false, invariants: false };
  assert.equal(call("run", JSON.stringify({ kind: "verify", files, settings })), undefined);
  return json;
}

/**
 * All but the times, and the advice on diagnostics, which each front end words for itself.
 * @param {string} json
 */
function comparable(json) {
  return JSON.parse(json, (key, value) => (["seconds", "help"].includes(key) ? undefined : value));
}

for (const folder of ["examples", "tests/cases", "playground/tests/wide"]) {
  test(`the models in ${folder} have the same verdicts, witnesses and errors`, async (context) => {
    const names = readdirSync(join(root, folder), { encoding: "utf8", recursive: true });
    const models = names.filter((name) => name.endsWith(".ifp")).map((it) => join(folder, it));
    // The page has no place for a case's arguments, and words the advice on an `unknown` itself.
    const isComparable = (/** @type {Project} */ [{ text }]) =>
      text.startsWith("// expect:") && !/^\/\/ (args:|expect:.*unknown)/m.test(text);
    const projects = models.map(gather).filter(isComparable);
    assert.notEqual(projects.length, 0);
    for (const files of projects) {
      await context.test(files[0].name, async () => {
        const call = ["verify", files[0].name, "--format", "json"];
        const native = spawnSync(ifpc, call, { cwd: root, encoding: "utf8", maxBuffer: Infinity });
        assert.ifError(native.error);
        assert.deepEqual(comparable(await verify(files)), comparable(native.stdout));
      });
    }
  });
}

test("the whole site is below 3 MB with gzip", () => {
  const sizes = readdirSync(dist).map((name) => gzipSync(readFileSync(join(dist, name))).length);
  const total = sizes.reduce((sum, size) => sum + size);
  assert.ok(total < 3e6, `it has ${total} bytes`);
});
