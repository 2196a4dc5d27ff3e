/** Questions, attachments, presets and retry, beside a released client, daemon or host. */
import assert from "node:assert/strict";
import { paste } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { asPerson, pty } from "../support/pty.ts";
import { withEachRelease } from "../support/releases.ts";
import { question } from "../support/scripted.ts";
import { eventsOf } from "../support/store.ts";
import { until } from "../support/world.ts";

const ASK = question({ colour: { type: "string", enum: ["red"] } });

for (const ref of ["s", "box/s"]) {
  withEachRelease(
    `a released reader sees a question as a request that can only be denied (${ref})`,
    async (world, release) => {
      const box = scriptedMachine(world, "box");
      await box.ok(["new", "-n", "s", "--questions", ASK]);
      const old = ref === "s" ? box.use(release.binary) : world.machine("laptop").use(release.binary);
      if (old !== box) await world.link(old, box);
      const { seq } = await until(async () => (await old.json(["pending"])).pending[0]);
      const event = (await eventsOf(old, ref)).find((event) => event.seq === seq);
      assert.deepEqual([event.type, event.options.map(({ kind }) => kind)], ["permission", ["reject_once"]]);
      assert.equal((await asPerson(old, ["allow", ref])).code, 2);
      const terminal = pty(old, ["acpmux", "attach", ref]);
      await terminal.waitFor("[n] deny");
      terminal.type("n\r");
      await terminal.waitFor("decline");

      await old.ok(["send", ref, "--no-wait", ASK]);
      await until(async () => (await old.json(["pending"])).pending[0]);
      assert.equal((await box.exec([world.binary, "answer", "s", "red"])).code, 0);
      assert.match(await old.ok(["log", ref]), /answered: Which\?/);
    },
  );
}

withEachRelease("a released host is sent nothing that it would pass over", async (world, release) => {
  const laptop = scriptedMachine(world, "laptop", { presets: { p: { model: "large" } } });
  const box = scriptedMachine(world, "box").use(release.binary);
  await world.link(laptop, box);
  assert.equal((await asPerson(laptop, ["new", "--host", "box", "-n", "s", "-p", "p", "-d"])).code, 0);
  assert.partialDeepStrictEqual(await laptop.json(["info", "box/s"]), {
    model: "large",
    title: null,
    usage: null,
  });
  const start = ["new", "--host", "box"];
  const TABLE = [
    ...[["--questions"], ["--system-prompt", "x"], ["--env", "A=1"], ["--resume", "c"]].map((
      flags,
    ) => [...start, ...flags]),
    ["fork", "box/s"],
    ["send", "box/s", "--attach", laptop.write("a", "a"), "hi"],
    ["conversations", "--host", "box"],
    ["native", "box/s"],
  ];
  for (const args of TABLE) {
    assert.equal((await laptop.refused(args)).data.reason, "host.version_skew", args.join(" "));
  }
  assert.equal((await box.json(["ls"])).sessions.length, 1);

  const turn = laptop.refused(["send", "box/s", `gate ${box.path("gate")} && say through`]);
  await until(async () => (await box.json(["info", "s"])).promptId);
  await box.ok(["cancel", "s"]);
  box.write("gate", "");
  assert.equal(await paste(await turn, laptop, box), "through\n");
  assert.match(await laptop.ok(["export", "box/s"]), /\nthrough\n/);
});
