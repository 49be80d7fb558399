// A project as the text of a link: its JSON, deflated, in the Base64 of URLs.

import { breachBy, isProject, MAX_BYTES, type Project, Refusal } from "./project.ts";

/** The most characters. Every browser takes an address of this length. */
export const MAX_LINK = 60_000;

/** JSON spends two bytes on a tab or a line end, and some on the names. */
const MAX_JSON = 2 * MAX_BYTES + 100_000;

const LIMIT = `a link holds at most ${MAX_LINK.toLocaleString("en")} characters`;

export async function pack(project: Project): Promise<string | Refusal> {
  const refusal = breachBy(project);
  if (refusal) return refusal;
  const json = new Blob([JSON.stringify(project)]).stream();
  const bytes = await collect(json.pipeThrough(new CompressionStream("deflate")), MAX_LINK * 0.75);
  if (!bytes) return new Refusal(`This model is too large: ${LIMIT}. Download its files instead.`);
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(text: string): Promise<Project | Refusal> {
  if (text.length > MAX_LINK) return new Refusal(`This link is too long: ${LIMIT}.`);
  const damaged = new Refusal("This link holds no model. It may have been cut short.");
  try {
    const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
    const packed = new Blob([Uint8Array.from(binary, (byte) => byte.charCodeAt(0))]).stream();
    const json = await collect(packed.pipeThrough(new DecompressionStream("deflate")), MAX_JSON);
    if (!json) return new Refusal(`This link unpacks to more than ${MAX_BYTES / 1e6} MB.`);
    const project: unknown = JSON.parse(new TextDecoder().decode(json));
    return isProject(project) ? (breachBy(project) ?? project) : damaged;
  } catch {
    return damaged;
  }
}

/** The bytes of `stream`, which is read no further once it has more than `limit`. */
async function collect(stream: ReadableStream<Uint8Array<ArrayBuffer>>, limit: number) {
  const reader = stream.getReader();
  const chunks = [];
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    chunks.push(next.value);
    size += next.value.length;
    if (size > limit) return reader.cancel().then(() => undefined);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}
