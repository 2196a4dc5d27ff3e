import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { hereAndOnHost } from "../support/fleet.ts";
import { until } from "../support/world.ts";

hereAndOnHost(
  "notifyCommand hears of an approval, a finish and a crash, as text",
  async ({ laptop, start }) => {
    const file = laptop.path("told");
    const script =
      'printf "%s|%s|%s|%s\\n" "$ACPMUX_EVENT" "$ACPMUX_REF" "$ACPMUX_TITLE" "$ACPMUX_STOP_REASON" >>"$0"';
    laptop.updateConfig({ notifyCommand: ["sh", "-c", script, file] });
    const told = (count) =>
      until(() => {
        const lines = existsSync(file) ? Deno.readTextFileSync(file).split("\n").slice(0, -1) : [];
        return lines.length >= count && lines;
      });

    const ref = await start("job");
    const title = `$(touch ${laptop.path("ran")}); 'é'`;
    await laptop.ok(["send", ref, "--no-wait", `ask execute ${title}`]);
    await told(1);
    // A new daemon does not tell of the same request again.
    await laptop.ok(["daemon", "restart"]);
    await laptop.ok(["deny", ref]);
    await told(2);
    await laptop.run(["send", ref, "crash 9"]);
    assert.deepEqual(await told(3), [
      `approval|${ref}|${title}|`,
      `finished|${ref}||end_turn`,
      `crashed|${ref}||error`,
    ]);
    assert.ok(!existsSync(laptop.path("ran")));

    laptop.updateConfig({ notifyCommand: ["no-such-program"] });
    assert.equal((await laptop.json(["send", ref, "say unharmed"])).reply, "unharmed");
    await until(() =>
      Deno.readTextFileSync(`${laptop.acpmuxHome}/daemon.log`).includes("cannot run notifyCommand")
    );
  },
);
