// The language server's worker, as the transport of a client.

import type { Transport } from "@codemirror/lsp-client";
import { Checker, loaded } from "../checker.ts";
import type { FromWorker } from "../protocol.ts";

/** The milliseconds for one message, after which the server is given up. */
const PATIENCE = 15_000;

export class Connection implements Transport {
  hasFailed = false;
  #checker = new Checker();
  #handlers = new Set<(message: string) => void>();
  /** For each message that the server has yet to finish with, the `id` that awaits an answer. */
  #pending: (number | undefined)[] = [];
  #watchdog?: ReturnType<typeof setTimeout>;

  constructor(readonly onFailure: (reason: string) => void) {
    this.#checker.listener = (news) => this.#hear(news);
  }

  subscribe(handler: (message: string) => void): void {
    this.#handlers.add(handler);
  }

  unsubscribe(handler: (message: string) => void): void {
    this.#handlers.delete(handler);
  }

  send(message: string): void {
    const { id, method } = JSON.parse(message);
    this.#pending.push(method === "initialize" ? undefined : id);
    if (this.hasFailed) {
      queueMicrotask(() => this.#answerWithNothing());
      return;
    }
    this.#checker.call("serve", message);
    if (this.#pending.length === 1) loaded.then(() => this.#watch());
  }

  #hear(news: FromWorker): void {
    if ("message" in news) {
      this.#deliver(news.message);
    } else if ("returned" in news) {
      this.#pending.shift();
      this.#watch();
    } else {
      this.hasFailed = true;
      this.#checker.end();
      this.#answerWithNothing();
      this.onFailure(news.failure);
    }
  }

  #watch(): void {
    clearTimeout(this.#watchdog);
    if (this.#pending.length === 0) return;
    const giveUp = () => this.#hear({ failure: "Checking the model took too long." });
    this.#watchdog = setTimeout(giveUp, PATIENCE);
  }

  /** Lets the editor go on as if the server had nothing to say. */
  #answerWithNothing(): void {
    clearTimeout(this.#watchdog);
    for (const id of this.#pending.splice(0)) {
      if (id !== undefined) this.#deliver(JSON.stringify({ jsonrpc: "2.0", id, result: null }));
    }
  }

  #deliver(message: string): void {
    for (const handler of this.#handlers) handler(message);
  }
}
