// The open files, each with a tab and an editor: those of the project, and those of the library
// that have been looked at.

import { diagnosticCount, openLintPanel } from "@codemirror/lint";
import { formatDocument } from "@codemirror/lsp-client";
import { EditorView } from "@codemirror/view";
import { byId, create, download } from "../dom.ts";
import { showPane } from "../panes.ts";
import { isModel, type Project, type SourceFile } from "../project.ts";
import { citeLines } from "./citations.ts";
import { client, synchronise } from "./server.ts";
import { createView } from "./view.ts";

interface Tab {
  name: string;
  view: EditorView;
  button: HTMLElement;
  frame: HTMLElement;
}

let tabs: Tab[] = [];
let active: Tab;

export function openProject(files: Project, onEdit: () => void): void {
  for (const { view } of tabs) view.destroy();
  // The model comes last, so that the server has all that it reads.
  tabs = files.toReversed().map((file) => createTab(file, onEdit));
  tabs.reverse();
  byId("files").replaceChildren(...tabs.map((tab) => tab.button));
  byId("editors").replaceChildren(...tabs.map((tab) => tab.frame));
  activate(tabs[0]);
  synchronise();
}

/** The project as it is now. */
export function project(): Project {
  const own = tabs.filter(({ view }) => !view.state.readOnly);
  return own.map(({ name, view }) => ({ name, text: view.state.doc.toString() }));
}

/** Puts the cursor on a `line`, counted from 1, of the file `name`. */
export function goTo(name: string, line: number): void {
  const view = display(name);
  if (!view) return;
  const { doc } = view.state;
  const anchor = doc.line(Math.min(line, doc.lines)).from;
  citeLines(view, [line]);
  view.dispatch({
    selection: { anchor },
    effects: EditorView.scrollIntoView(anchor, { y: "center" }),
  });
}

export function cite(places: { name: string; line: number }[]): void {
  for (const { name, view } of tabs) {
    const lines = places.filter((place) => place.name === name).map((place) => place.line);
    citeLines(view, lines);
  }
}

function createTab(file: SourceFile, onEdit?: () => void): Tab {
  const view = createView(file, onEdit);
  const button = create("button", { onclick: () => activate(tab) }, file.name);
  const tab = { name: file.name, view, button, frame: create("div", {}, view.dom) };
  return tab;
}

function activate(chosen: Tab): void {
  active = chosen;
  for (const tab of tabs) {
    tab.button.ariaCurrent = `${tab === chosen}`;
    tab.frame.hidden = tab !== chosen;
  }
  byId("format").hidden = !isModel(chosen.name) || chosen.view.state.readOnly;
}

/** Shows the file `name` and gives it the focus. One of the library is opened for that. */
function display(name: string): EditorView | null {
  let tab = tabs.find((open) => open.name === name);
  if (!tab && Object.hasOwn(BUILT.library, name)) {
    tab = createTab({ name, text: BUILT.library[name] });
    tabs.push(tab);
    byId("files").append(tab.button);
    byId("editors").append(tab.frame);
  }
  if (!tab) return null;
  showPane("model");
  activate(tab);
  tab.button.scrollIntoView({ inline: "nearest", block: "nearest" });
  tab.view.focus();
  return tab.view;
}

client.workspace.displayFile = async (name) => display(name);
byId("format").onclick = () => formatDocument(active.view);
byId("download").onclick = () => download(active.name, active.view.state.doc.toString());
byId("health").onclick = () => {
  const faulty = [active, ...tabs].find(({ view }) => diagnosticCount(view.state) > 0);
  const view = faulty && display(faulty.name);
  if (view) openLintPanel(view);
};
