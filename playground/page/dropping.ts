// Takes files from the user's disk, dropped on the page or chosen with the button.

import { byId } from "./dom.ts";
import { run } from "./jobs.ts";
import { breach, breachBy, type Project, Refusal, type SourceFile } from "./project.ts";

/** `model` is a first model for a file in another tool's format. */
type Imported = SourceFile & { model: string | null };

export function onFiles(take: (files: File[]) => void): void {
  const chooser = byId<HTMLInputElement>("chooser");
  byId("open").onclick = () => chooser.click();
  chooser.onchange = () => {
    if (chooser.files?.length) take([...chooser.files]);
    // Choosing the same file again must count as a change.
    chooser.value = "";
  };
  const drag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // The editor would insert the file's text, and the browser would leave the page.
    event.preventDefault();
    event.stopPropagation();
    document.body.classList.toggle("dropping", event.type === "dragover");
    const files = [...event.dataTransfer.files];
    if (event.type === "drop" && files.length > 0) take(files);
  };
  for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, drag, true);
}

/** The texts of `files`, as the checker decodes them. */
export async function importAll(files: File[]): Promise<Imported[] | Refusal> {
  const names = files.map((file) => file.name);
  const refusal = breach(names, new Blob(files).size);
  if (refusal) return refusal;
  const imported = [];
  for (const file of files) {
    const one = await importOne(file);
    if (one instanceof Refusal) return one;
    imported.push(one);
  }
  return imported;
}

async function importOne(file: File): Promise<Imported | Refusal> {
  const { name } = file;
  let result: Imported | Refusal = new Refusal(`Cannot read ${name}.`);
  const buffer = await file.arrayBuffer().catch(() => undefined);
  if (!buffer) return result;
  const job = run({ kind: "import", name, bytes: [...new Uint8Array(buffer)] }, (event) => {
    if (event.kind === "imported") result = { name, text: event.text, model: event.model };
    if (event.kind === "refused") result = new Refusal(event.message);
  });
  const failure = await job.ended;
  return failure ? new Refusal(`Cannot read ${name}. ${failure}`) : result;
}

/** `current` with the files if it names them all, and else a project of their own. */
export function arrange(imported: Imported[], current: Project): Project | Refusal {
  const files = imported.map(({ name, text }) => ({ name, text }));
  const isNamedIn = (project: Project, { name }: SourceFile) =>
    project.some((other) => other.name !== name && other.text.includes(`"${name}"`));
  const models = files.filter((_, index) => imported[index].model === null);
  const root = models.find((model) => !isNamedIn(files, model)) ?? models[0];

  let project: Project;
  if (files.every((file) => isNamedIn(current, file))) {
    project = [...new Map([...current, ...files].map((file) => [file.name, file])).values()];
  } else if (root) {
    project = [root, ...files.filter((file) => file !== root)];
  } else {
    const [{ name, model }] = imported;
    project = [{ name: name.replace(/[^.]*$/, "ifp"), text: model ?? "" }, ...files];
  }
  return breachBy(project) ?? project;
}
