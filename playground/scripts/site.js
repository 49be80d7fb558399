// Writes the site to `dist/`, around the WebAssembly module that its argument names.

import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join, sep } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const playground = join(import.meta.dirname, "..");
const root = join(playground, "..");
const page = join(playground, "page");
const dist = join(playground, "dist");

/**
 * Writes a file whose name changes with its contents, so that a cache never mixes two versions.
 * @param {string} name
 * @param {Uint8Array} contents
 */
function publish(name, contents) {
  const digest = createHash("sha256").update(contents).digest("hex").slice(0, 10);
  const versioned = `${basename(name, extname(name))}-${digest}${extname(name)}`;
  writeFileSync(join(dist, versioned), contents);
  return versioned;
}

/**
 * @param {string} entry
 * @param {import("esbuild").BuildOptions} options
 */
async function bundle(entry, options) {
  const entryPoints = [join(page, entry)];
  const common = { entryPoints, outdir: dist, bundle: true, minify: true };
  return (await build({ ...common, ...options, write: false })).outputFiles;
}

/** @param {string} path */
function sourceFile(path) {
  return { name: basename(path), text: readFileSync(path, "utf8") };
}

/** Each model of `examples/`, with the files beside it that it names. */
function examples() {
  const folder = join(root, "examples");
  const paths = readdirSync(folder, { encoding: "utf8", recursive: true });
  const depth = (/** @type {string} */ path) => path.split(sep).length;
  const models = paths.filter((path) => path.endsWith(".ifp")).sort();
  models.sort((a, b) => depth(a) - depth(b));
  return models.map((path) => {
    const [model, beside] = [sourceFile(join(folder, path)), join(folder, dirname(path))];
    // This line is for the tests, and the first edit may make it false.
    model.text = model.text.replace(/^\/\/ expect:.*\r?\n/, "");
    const named = readdirSync(beside).filter((name) => model.text.includes(`"${name}"`));
    const files = [model, ...named.sort().map((name) => sourceFile(join(beside, name)))];
    return { id: path.replaceAll(sep, "/"), files };
  });
}

function library() {
  const folder = join(root, "stdlib");
  const modules = readdirSync(folder).map((name) => sourceFile(join(folder, name)));
  return Object.fromEntries(modules.map(({ name, text }) => [`std/${name}`, text]));
}

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
const [worker] = await bundle("worker/main.ts", { format: "iife" });
const built = {
  module: publish("ifpc.wasm", readFileSync(process.argv[2])),
  worker: publish("worker.js", worker.contents),
  examples: examples(),
  library: library(),
};
const outputs = await bundle("main.ts", {
  format: "esm",
  define: { BUILT: JSON.stringify(built) },
});
// A browser would fetch the icon again whenever the address changes.
const icon = `"data:image/svg+xml;base64,${readFileSync(join(page, "icon.svg"), "base64")}"`;
let html = readFileSync(join(page, "index.html"), "utf8").replaceAll('"icon.svg"', icon);
for (const { path, contents } of outputs) {
  html = html.replaceAll(`"${basename(path)}"`, `"${publish(path, contents)}"`);
}
writeFileSync(join(dist, "index.html"), html);

const sizes = readdirSync(dist).map((name) => gzipSync(readFileSync(join(dist, name))).length);
const megabytes = sizes.reduce((sum, size) => sum + size) / 1e6;
console.log(`The site is in playground/dist: ${megabytes.toFixed(2)} MB with gzip.`);
