import assert from "node:assert/strict";
import { append, DOOR, downloaded, onPage, sees, verdicts, verify, withModel } from "./page.js";

onPage("a first visit shows a verified example, and the picker opens others", {}, async (page) => {
  assert.deepEqual(await verdicts(page), ["holds", "holds"]);
  await page.getByLabel("Example or draft").selectOption("claims.ifp");
  await sees(page, ".result", "at_the_bank");
  assert.deepEqual(await verdicts(page), ["holds", "violated", "holds"]);
  assert.deepEqual(await page.locator("#files button").allTextContents(), [
    "claims.ifp",
    "claims.pnml",
  ]);
});

onPage("stepping through a leak marks its picture and its line", withModel(DOOR), async (page) => {
  assert.deepEqual(await verify(page), ["violated"]);
  const next = page.getByRole("button", { name: "Next step" });
  await next.click();
  await next.click();
  assert.equal(await page.locator("ifpc-walk output").textContent(), "step 2 of 3");
  assert.match((await page.locator(".node.current text").textContent()) ?? "", /known/);
  assert.match(await page.locator(".cm-line.cited").innerText(), /asked -\[check_list\]/);

  const address = page.url();
  await page.getByRole("link", { name: "model.ifp:9" }).click();
  assert.match(await page.locator(".cm-line.cited").innerText(), /^opaque/);
  assert.equal(page.url(), address);

  const json = JSON.parse(await downloaded(page.getByRole("button", { name: "Download JSON" })));
  assert.deepEqual(json.results[0].witness.trace, ["knock", "check_list", "open"]);
  await append(page, "// more");
  await sees(page, "#outdated", "The model has changed");
});

onPage(
  "an error that only expanding finds leads to its line",
  withModel("alphabet E { e[0..1] }\n\ne[2] <= any"),
  async (page) => {
    assert.deepEqual(await verify(page), []);
    await sees(page, "#results-status", "nothing was verified");
    await page.getByRole("button", { name: "Go to line 3" }).click();
    assert.equal(await page.locator(".cm-line.cited").textContent(), "e[2] <= any");
  },
);

onPage("an option changes what is shown, and outlasts a reload", {}, async (page) => {
  const safe = page.locator(".result", { hasText: "padded_is_safe" });
  await verdicts(page);
  assert.equal(await safe.locator("summary").count(), 0);
  await page.getByRole("button", { name: "Options" }).click();
  await page.getByLabel("Show why opacity holds").check();
  await page.reload();
  await safe.locator("summary .badge").click();
  await sees(page, ".result:last-child .prose", /innocent|secret/);
});

onPage(
  "an automaton is drawn, with its secret and what is unseen",
  withModel(DOOR),
  async (page) => {
    await page.getByRole("button", { name: "Draw", exact: true }).click();
    await sees(page, "#drawing-status", "3 nodes");
    await page.getByLabel("Secret states").fill("Door.known");
    await page.getByLabel("Observer").fill("Seen");
    await page.keyboard.press("Enter");
    await sees(page, "#picture .secret", "known");
    assert.equal(await page.locator("#picture .edge:has([stroke-dasharray])").count(), 1);
    assert.match(
      await downloaded(page.getByRole("button", { name: "Download SVG" })),
      /^<svg.*known/s,
    );

    await page.getByLabel("Automaton or expression").fill("Dor");
    await page.keyboard.press("Enter");
    await sees(page, "#picture .problem", "did you mean `Door`?");
    await page.getByRole("button", { name: "Door", exact: true }).click();
    await sees(page, "#drawing-status", "3 nodes");
  },
);
