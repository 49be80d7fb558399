// The browser's local storage, which may be full or forbidden.

/** Other sites on the same host share the storage. */
const PREFIX = "ifpc.";

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function read(key: string): unknown {
  return attempt(() => JSON.parse(localStorage.getItem(PREFIX + key) ?? ""));
}

/** Says whether `value` has been stored. */
export function write(key: string, value: unknown): boolean {
  const store = () => {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
    return true;
  };
  return attempt(store) ?? false;
}

export function remove(key: string): void {
  attempt(() => localStorage.removeItem(PREFIX + key));
}

/** What follows `start` in each key that starts with it. */
export function keysAfter(start: string): string[] {
  const keys = attempt(() => Object.keys(localStorage)) ?? [];
  const whole = PREFIX + start;
  return keys.filter((key) => key.startsWith(whole)).map((key) => key.slice(whole.length));
}
