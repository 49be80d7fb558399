// What `scripts/site.js` puts into the bundle.

declare const BUILT: {
  /** The addresses of the WebAssembly module and of the worker's script. */
  module: string;
  worker: string;
  /** `id` is the path below `examples/`. */
  examples: { id: string; files: import("./project.ts").Project }[];
  /** The text of each module of the library, by the name that the language server gives it. */
  library: Record<string, string>;
};

declare module "*.css";
