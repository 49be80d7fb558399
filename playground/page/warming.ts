// A browser compiles each function of the checker when it is first called, and optimises it once it
// has run for a while. Verifying a few examples unseen takes most of that out of the first Verify.

import { Checker } from "./checker.ts";
import type { Job } from "./protocol.ts";

/** Between them they have compositions, variables, enforcement and programs. */
const EXAMPLES = ["building.ifp", "pin.ifp", "obfuscator.ifp", "mask.ifp", "programs/password.ifp"];

const SETTINGS = { seconds: 1, mebibytes: 64, why: false, invariants: false };

export async function warmUp(): Promise<void> {
  const checker = new Checker();
  for (const { files } of BUILT.examples.filter(({ id }) => EXAMPLES.includes(id))) {
    const hasFailed = await new Promise((resolve) => {
      checker.listener = (news) => "message" in news || resolve("failure" in news);
      checker.call(
        "run",
        JSON.stringify({ kind: "verify", files, settings: SETTINGS } satisfies Job),
      );
    });
    if (hasFailed) break;
  }
  checker.end();
}
