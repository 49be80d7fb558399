// Runs the client with stand-ins for VS Code and its protocol library.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import process from "node:process";
import { test } from "node:test";
import { compileFunction } from "node:vm";
import { buildSync } from "esbuild";

/**
 * Activates the client with `path` as its setting.
 * @param {string} path
 */
async function activate(path) {
  /** @type {{ errors: string[], started: unknown[] }} */
  const seen = { errors: [], started: [] };
  /** @type {Record<string, unknown>} */
  const modules = {
    vscode: {
      commands: { registerCommand: () => undefined },
      window: { showErrorMessage: (/** @type {string} */ text) => void seen.errors.push(text) },
      workspace: {
        onDidChangeConfiguration: () => undefined,
        getConfiguration: () => new Map([["path", path]]),
      },
    },
    "vscode-languageclient/node": {
      LanguageClient: class {
        /** @param {unknown[]} given */
        constructor(...given) {
          this.server = given[2];
        }
        start() {
          seen.started.push(this.server);
        }
      },
    },
  };
  const entryPoints = ["src/extension.ts"];
  const [built] = buildSync({ entryPoints, format: "cjs", write: false }).outputFiles;
  const module = { exports: { activate: (/** @type {unknown} */ given) => Promise.resolve(given) } };
  /** @type {(name: string) => unknown} */
  const require = createRequire(import.meta.url);
  const load = (/** @type {string} */ name) => modules[name] ?? require(name);
  compileFunction(built.text, ["module", "require"]).call(undefined, module, load);
  await module.exports.activate({ subscriptions: [] });
  return seen;
}

await test("starts the program that the setting names", async () => {
  const command = process.execPath;
  assert.deepEqual(await activate(command), { errors: [], started: [{ command, args: ["lsp"] }] });
});

await test("says so if the program is missing", async () => {
  const { errors, started } = await activate("./no-such-ifpc");
  assert.deepEqual(started, []);
  assert.match(errors.join(), /"\.\/no-such-ifpc" was not found.*ifp\.path/);
});
