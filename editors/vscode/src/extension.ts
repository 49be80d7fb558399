// Starts `ifpc lsp`, which does everything else.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { commands, type ExtensionContext, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

/** The last restart. Each waits for the one before, so that only one server runs. */
let restarting = Promise.resolve();

export async function activate(context: ExtensionContext): Promise<void> {
  context.subscriptions.push(
    commands.registerCommand("ifp.restart", restart),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("ifp")) void restart();
    }),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  const stopping = client;
  client = undefined;
  if (stopping?.isRunning()) await stopping.dispose();
}

function restart(): Promise<void> {
  restarting = restarting
    .then(deactivate)
    .then(start)
    .catch((error: unknown) => {
      void window.showErrorMessage(`The ifpc language server failed: ${String(error)}`);
    });
  return restarting;
}

async function start(): Promise<void> {
  const settings = workspace.getConfiguration("ifp");
  const command = settings.get("path", "ifpc");
  try {
    await promisify(execFile)(command, ["--version"], { timeout: 10_000 });
  } catch (error) {
    void reportMissing(command, error as NodeJS.ErrnoException);
    return;
  }
  client = new LanguageClient(
    "ifp",
    "ifpc",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "ifp" })),
      initializationOptions: {
        verifyOnSave: settings.get<boolean>("verifyOnSave"),
        timeout: settings.get<number>("timeout"),
        memoryLimit: settings.get<number>("memoryLimit"),
      },
    },
  );
  await client.start();
}

async function reportMissing(command: string, error: NodeJS.ErrnoException): Promise<void> {
  const cause = error.code === "ENOENT" ? "was not found" : `does not run (${error.message.trim()})`;
  const choice = await window.showErrorMessage(
    `"${command}" ${cause}, so .ifp files get highlighting only. ` +
      "Put ifpc on your PATH, or give its full path in the setting ifp.path.",
    "Open the setting",
  );
  if (choice !== undefined) await commands.executeCommand("workbench.action.openSettings", "ifp.path");
}
