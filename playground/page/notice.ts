// The line below the header, which says why something could not be done.

import { byId } from "./dom.ts";

export function notify(message: string): void {
  byId("notice").hidden = false;
  byId("notice-text").textContent = message;
}

export function dismiss(): void {
  byId("notice").hidden = true;
}

byId("dismiss").onclick = () => {
  dismiss();
  byId("picker").focus();
};
