import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { proxy } from "../support/proxy.ts";
import { test, until } from "../support/world.ts";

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

/** Has `machine` note each piece of news, after running `first`. Returns a wait for that many notes. */
function noteNews(machine, first = ":") {
  const file = machine.write("told", "");
  machine.updateConfig({
    notifyCommand: ["sh", "-c", `${first}; echo "$ACPMUX_EVENT $ACPMUX_NAME" >>"$0"`, file],
  });
  return (count) =>
    until(() => {
      const lines = Deno.readTextFileSync(file).split("\n").slice(0, -1);
      return lines.length >= count && lines;
    });
}

test("what happened while a link was down is told in order, and once", async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  const network = await proxy(world, (await box.listen()).port);
  await world.link(laptop, box, { url: network.url });
  // The earlier news takes longer to tell.
  const told = noteNews(laptop, '[ "$ACPMUX_EVENT" = approval ] || sleep 0.1');
  for (const name of ["first", "second"]) await laptop.ok(["new", "--host", "box", "-n", name]);
  const whileDown = async (work) => {
    network.down();
    await work();
    network.thaw();
    await until(() => laptop.ok(["host", "doctor", "box"]));
  };

  await whileDown(async () => {
    for (const name of ["first", "second"]) await box.ok(["send", name, "say done"]);
    await box.refused(["send", "second", "--on-permission", "fail", "ask"]);
  });
  assert.deepEqual(await told(3), ["finished first", "finished second", "approval second"]);

  // This turn leaves the status as it was. The next daemon must still know that it has been told.
  await laptop.ok(["daemon", "restart"]);
  await whileDown(() => box.ok(["send", "first", "say again"]));
  await told(4);
  await laptop.ok(["daemon", "restart"]);
  await laptop.ok(["deny", "box/second"]);
  assert.deepEqual((await told(5)).slice(3), ["finished first", "finished second"]);
});

test("a command that hangs holds back the news of its own session only", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const hang = `until [ -e ${laptop.path("go")} ]; do sleep 0.02; done`;
  const told = noteNews(laptop, `[ "$ACPMUX_EVENT" != approval ] || ${hang}`);
  await laptop.ok(["new", "-n", "slow"]);
  await laptop.refused(["send", "slow", "--on-permission", "fail", "ask"]);
  await laptop.ok(["deny", "slow"]);
  await laptop.ok(["wait", "slow"]);
  await laptop.ok(["run", "-n", "other", "say done"]);
  assert.deepEqual(await told(1), ["finished other"]);
  laptop.write("go", "");
  assert.deepEqual(await told(3), ["finished other", "approval slow", "finished slow"]);
});

test("a failing command leaves no session text in the daemon's log", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  laptop.updateConfig({ notifyCommand: ["sh", "-c", 'echo "cannot post $ACPMUX_MESSAGE" >&2; exit 3'] });
  await laptop.refused(["run", "-n", "marmalade", "--on-permission", "fail", "ask execute marmalade"]);
  const log = () => Deno.readTextFileSync(`${laptop.acpmuxHome}/daemon.log`);
  await until(() => log().includes("status 3"));
  assert.doesNotMatch(log(), /marmalade/);
});
