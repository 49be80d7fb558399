// Runs the WebAssembly module of `checker/`. The tests run it in Node.js with this same file.

/** @typedef {import("../protocol.ts").Entry} Entry */

/**
 * @typedef {{memory: WebAssembly.Memory, allocate: (length: number) => number}
 *   & Record<Entry, () => void>} Exports
 */

/**
 * A function that hands the module one message. If the module traps, the function says why, and
 * must not be called again.
 * @param {WebAssembly.Module} module
 * @param {(message: string) => void} receive Takes each message of the module.
 * @returns {Promise<(entry: Entry, message: string) => string | undefined>}
 */
export async function start(module, receive) {
  let panic = "";
  // An address past 2 GiB arrives as a negative number.
  const bytes = (/** @type {number} */ address, /** @type {number} */ length) =>
    new Uint8Array(exports.memory.buffer, address >>> 0, length);
  /** @param {(text: string) => void} take */
  const reading = (take) => (/** @type {number} */ address, /** @type {number} */ length) =>
    take(new TextDecoder().decode(bytes(address, length)));
  const browser = {
    now: () => performance.now(),
    send: reading(receive),
    panicked: reading((text) => {
      panic = text;
    }),
  };
  const instance = await WebAssembly.instantiate(module, { browser });
  const exports = /** @type {Exports} */ (instance.exports);

  return (entry, message) => {
    try {
      const encoded = new TextEncoder().encode(message);
      bytes(exports.allocate(encoded.length), encoded.length).set(encoded);
      exports[entry]();
      return undefined;
    } catch (error) {
      return explain(error, panic);
    }
  };
}

/**
 * Why the module has stopped, as a sentence. Browsers tell their errors apart only by their words.
 * @param {unknown} error
 * @param {string} panic
 */
export function explain(error, panic = "") {
  const advice = "Make the model smaller, or use the ifpc command.";
  if (/overflow/.test(panic)) return `A size is too large for the browser's 32 bits. ${advice}`;
  if (panic) return `The checker has a bug: it ${panic.replaceAll("\n", " ")}.`;
  // The module's own stack lies at the start of its memory, and overflows out of it.
  if (/call stack|recursion|out of bounds/i.test(`${error}`)) {
    return `The model nests too deeply for the browser's stack. ${advice}`;
  }
  // A failed allocation aborts without a panic.
  if (/unreachable|memory|allocat/i.test(`${error}`)) {
    return `The browser ran out of memory. ${advice}`;
  }
  return `The checker failed: ${error}.`;
}
