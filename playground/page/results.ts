// Verifies the project, and lists each result as it comes. Its markup is that of the HTML report.

import { byId, create, download, parse } from "./dom.ts";
import { cite, goTo, project } from "./editor/files.ts";
import { Output } from "./output.ts";
import { settings } from "./settings.ts";

const output = new Output(byId("results-status"), byId("outcomes"), byId("save-json"));

/** The files by the numbers that the links of the results give them. */
let files: string[] = [];

/** Whether the lines that the results name are still those of the editor. */
let isCurrent = false;

export function clearResults(): void {
  output.clear("Press Verify to decide the properties of this model.");
  byId("outdated").hidden = true;
}

export function outdateResults(): void {
  isCurrent = false;
  byId("outdated").hidden = !output.body.hasChildNodes();
}

/** Says whether the verification has come to its end. */
export function verify(): Promise<boolean> {
  isCurrent = true;
  byId("outdated").hidden = true;
  cite([]);
  let properties: string[] = [];
  let decided = 0;
  let hasOpened = false;
  const announce = () => {
    const name = properties[decided];
    if (name)
      output.status.textContent = `Deciding ${decided + 1} of ${properties.length}: ${name}`;
  };
  const job = { kind: "verify", files: project(), settings: settings() } as const;
  return output.run(job, "Reading the model…", (event) => {
    if (event.kind === "loaded") {
      ({ files, properties } = event);
      announce();
    } else if (event.kind === "decided") {
      const isOpen = !hasOpened && (event.verdict !== "holds" || event.html.includes("<ifpc-walk"));
      hasOpened ||= isOpen;
      show(event.html, isOpen);
      decided += 1;
      announce();
    } else if (event.kind === "verified") {
      output.status.textContent = event.summary;
      output.offer(() => download("results.json", event.json));
    }
  });
}

/** Moves the focus to the leak that is shown, so that the arrow keys step through it. */
export function focusResults(): void {
  const walk = output.body.querySelector<HTMLElement>("[open] ifpc-walk");
  (walk ?? byId("results")).focus({ preventScroll: true });
}

/** Adds a result. Its evidence enters the page only when it is opened, as there may be thousands. */
function show(html: string, isOpen: boolean): void {
  const evidence = parse(html);
  const heading = evidence.firstElementChild as Element;
  heading.remove();
  if (evidence.childElementCount === 0) {
    output.body.append(create("div", { className: "result" }, heading));
    return;
  }
  const result = create("details", { className: "result", open: isOpen });
  result.append(create("summary", {}, heading));
  output.body.append(result);
  result.ontoggle = () => result.append(evidence);
  if (isOpen) result.append(evidence);
}

function placeOf(link: Element): { name: string; line: number } {
  const [, file, line] = (link.getAttribute("href") ?? "").split("-");
  return { name: files[Number(file)], line: Number(line) };
}

output.body.addEventListener("click", (event) => {
  const link = (event.target as Element).closest("a");
  if (!link) return;
  event.preventDefault();
  const { name, line } = placeOf(link);
  goTo(name, line);
});

// The editor marks the lines that the current step of a leak quotes.
for (const type of ["click", "keydown", "input"]) {
  output.body.addEventListener(type, (event) => {
    // A step may replace the element that was clicked.
    const walk = event.composedPath().find((it) => (it as Element).localName === "ifpc-walk");
    if (!(walk instanceof Element) || !isCurrent) return;
    cite([...walk.querySelectorAll("[data-slot=cited] a")].map(placeOf));
  });
}
