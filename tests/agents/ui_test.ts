/** Each real agent in `acpmux ui`. */
import assert from "node:assert/strict";
import { ANSWER, ui } from "../support/ui.ts";
import { needs, test, until } from "../support/world.ts";
import { machineWith } from "./machine.ts";
import { AGENTS } from "./profiles.ts";

for (const agent of AGENTS) {
  test(
    `${agent}: ui sends it a prompt, shows its request whole, and allows it`,
    needs("tmux"),
    async (world) => {
      const { laptop, json } = await machineWith(world, agent);
      await json(["new", "-n", "a"]);
      const screen = await ui(laptop, "a");
      await screen.enter("@@escalate touch made.txt@@ ");
      await screen.shows(/\? Request \d+[^]*touch made\.txt/);
      await screen.shows(ANSWER);
      await screen.press("y");
      await screen.shows(/allowed by person[^]*│ done/);
      assert.ok(Deno.statSync(laptop.path("work/made.txt")).isFile);
      await until(async () => (await json(["info", "a"])).status === "ready");
      await screen.type("/");
      await screen.shows("Tab complete");
    },
  );
}
