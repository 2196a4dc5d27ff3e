/** The agents' stored conversations, as a changed archive would bring them. */
import assert from "node:assert/strict";
import { CONVERSATIONS, jsonLines, place } from "../../support/stored_conversations.ts";
import { show, Tally } from "./checks.ts";
import { mutateBytes, mutateJson } from "./mutate.ts";
import { Random, runs } from "./random.ts";

for (const [name, records] of Object.entries(CONVERSATIONS)) {
  Deno.test(`${name}: a changed conversation is refused or imported, and either way can leave nothing`, async () => {
    using here = place(name);
    const [random, tally] = [new Random(), new Tally()];
    for (let run = 0; run < runs(60); run++) {
      const text = jsonLines(mutateJson(random, mutateJson(random, records)));
      const bytes = random.chance(0.2) ? mutateBytes(random, new TextEncoder().encode(text)) : text;
      const outcome = await here.import(bytes).then(async ({ undo }) => (await undo(), "ok"), (error) => {
        if (error.reason === "archive.invalid") return error.reason;
        throw new Error(`It threw for ${show(String(bytes))}`, { cause: error });
      });
      tally.add(outcome);
      assert.deepEqual(here.stored(), [], show(String(bytes)));
    }
    tally.assertReached("ok", "archive.invalid");
  });
}
