// A model with the files that it reads, and the limits on those that come from outside.

export interface SourceFile {
  name: string;
  text: string;
}

/** The model comes first. */
export type Project = SourceFile[];

export const MAX_FILES = 20;
export const MAX_BYTES = 4_000_000;
export const MAX_NAME = 200;

/** Why something cannot be done, as a sentence for the user. */
export class Refusal {
  constructor(readonly message: string) {}
}

export function isModel(name: string): boolean {
  return /.\.ifp$/i.test(name);
}

/** Whether `value`, which may be anything, is a project. */
export function isProject(value: unknown): value is Project {
  const isFile = (file: Partial<SourceFile> | null) =>
    typeof file?.name === "string" && typeof file.text === "string";
  return Array.isArray(value) && value.length > 0 && value.every(isFile) && isModel(value[0].name);
}

/** Why files of these names, with `bytes` in all, are not taken. */
export function breach(names: string[], bytes: number): Refusal | undefined {
  if (names.length > MAX_FILES) return new Refusal(`A model may have at most ${MAX_FILES} files.`);
  if (bytes > MAX_BYTES) {
    return new Refusal(`A model and its files may have at most ${MAX_BYTES / 1e6} MB together.`);
  }
  if (names.some((name) => name.length > MAX_NAME || !/^[^/\\\p{Cc}]+$/u.test(name))) {
    return new Refusal(`A file's name may have at most ${MAX_NAME} characters, and no folder.`);
  }
  if (new Set(names).size < names.length) return new Refusal("Two files have the same name.");
  return undefined;
}

export function breachBy(project: Project): Refusal | undefined {
  const names = project.map((file) => file.name);
  return breach(names, new Blob(project.map((file) => file.text)).size);
}
