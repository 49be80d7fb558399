// Draws an automaton, a language, a transducer or a program of the model.

import { addZoom, byId, counted, create, download, field, parse } from "./dom.ts";
import { project } from "./editor/files.ts";
import { declarations } from "./editor/server.ts";
import { Output } from "./output.ts";
import { settings } from "./settings.ts";

/** The head of a declaration that has a picture and takes no parameters, and its name. */
const DRAWABLE = /^(automaton|program|language|transducer) ("(?:[^"\\]|\\.)*"|[^\s[(]+)(?:\s|$)/;

const MAX_OFFERED = 24;

/** A picture that must shrink further to fit starts zoomed in. */
const LEGIBLE = 0.45;

const output = new Output(byId("drawing-status"), byId("picture"), byId("save-svg"));
const form = byId<HTMLFormElement>("subject");
const expression = field(form, "expression");

export function clearDrawing(): void {
  output.clear("");
  form.reset();
  byId("subjects").replaceChildren();
}

/** Offers what the model declares, systems first. */
export async function offerSubjects(): Promise<string[]> {
  const heads = (await declarations(project()[0].name)).map((head) => DRAWABLE.exec(head));
  const of = (...kinds: string[]) =>
    heads.flatMap((it) => (it && kinds.includes(it[1]) ? it[2] : []));
  const names = [...of("automaton", "program"), ...of("language", "transducer")];
  const button = (name: string) => {
    const onclick = () => {
      // A secret and an observer belong to what was drawn before.
      form.reset();
      expression.value = name;
      draw();
    };
    return create("button", { onclick }, name);
  };
  const [subjects, offered] = [byId("subjects"), names.slice(0, MAX_OFFERED)];
  const shown = [...subjects.children].map((it) => it.textContent);
  // New buttons would lose the focus.
  if (shown.join("\n") !== offered.join("\n")) subjects.replaceChildren(...offered.map(button));
  return offered;
}

/** Draws what was asked for last, or else the first thing that the model declares. */
export async function refreshDrawing(): Promise<void> {
  const [first = ""] = await offerSubjects();
  expression.value ||= first;
  if (expression.value) await draw();
  else output.clear("This model declares nothing to draw. Type an expression.");
}

async function draw(): Promise<void> {
  const subject = {
    expression: expression.value,
    secret: field(form, "secret").value,
    observer: field(form, "observer").value,
    guards: field(form, "guards").checked,
  };
  const job = { kind: "draw", files: project(), settings: settings(), subject } as const;
  await output.run(job, "Drawing…", (event) => {
    if (event.kind === "problems") output.status.textContent = "This cannot be drawn.";
    if (event.kind !== "drawn") return;
    const { svg, shown, total } = event;
    const name = create("span", {}, create("code", {}, subject.expression));
    const canvas = create("div", { className: "canvas" }, parse(svg));
    const figure = create("figure", {}, create("figcaption", {}, name), canvas);
    output.body.append(figure);
    addZoom(figure);
    const scale = figure.querySelector("svg")?.getScreenCTM()?.a ?? 1;
    if (scale < LEGIBLE) figure.querySelector<HTMLElement>("[aria-label='Zoom in']")?.click();
    const whole = counted(total, "node");
    output.status.textContent = shown < total ? `The first ${shown} of ${whole}` : whole;
    output.offer(() => download("picture.svg", svg));
  });
}

form.onsubmit = (event) => {
  event.preventDefault();
  draw();
};
