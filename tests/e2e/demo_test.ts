import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { connect, newDevice } from "../support/device.ts";
import { processesAtHomeIn } from "../support/processes.ts";
import { needs, ROOT, test } from "../support/world.ts";

test("the demo shows a refusal and its fix, as the README does, and cleans up", async (world) => {
  const argv = [
    Deno.execPath(),
    "run",
    "-A",
    "--quiet",
    "--no-config",
    `${ROOT}scripts/demo.ts`,
    world.binary,
  ];
  const { code, stdout, stderr } = await world.machine().exec(argv, { deadline: 120_000 });
  assert.equal(code, 0, stderr);
  const [top] = /\/\S*acpmux-demo-\w+/.exec(stdout);
  assert.deepEqual([existsSync(top), processesAtHomeIn(top)], [false, []]);

  const words = (text) => text.replace(/\s+/g, " ").trim();
  const shown = words(
    stdout.replaceAll(`${top}/box`, "/home/me").replace(/^#.*/gm, "").replaceAll("laptop$", "$"),
  );
  const [, quoted] = /```console\n([^]*?)```/.exec(Deno.readTextFileSync(`${ROOT}README.md`));
  assert.match(quoted, /refused the start[^]*You said/);
  assert.ok(shown.includes(words(quoted)), `the README does not show what the demo printed:\n${stdout}`);
});

test(
  "the page's demo prints a link, another when it is run again, and cleans up",
  needs("git", "script"),
  async (world) => {
    const machine = world.machine();
    const argv = [
      Deno.execPath(),
      "run",
      "-A",
      "--quiet",
      "--no-config",
      `${ROOT}scripts/demo_web.ts`,
      machine.install(),
    ];
    const demo = machine.start(argv);
    await demo.waitFor("Ctrl-C ends it", 120_000);
    const links = [demo.stdout, (await machine.exec(argv)).stdout].map((printed) =>
      new URL(printed.split("\n")[0])
    );
    const devices = await Promise.all(links.map(() => newDevice(links[0].origin)));
    for (const [at, { hash }] of links.entries()) {
      assert.ok(
        (await devices[at].pair(hash.replace("#pair=", ""))).name,
      );
    }
    const { api } = await connect(links[0].origin, await devices[0].proof());
    const { sessions } = (await api("list", {})).result;
    assert.deepEqual(new Set(sessions.map(({ host }) => host)), new Set([null, "box"]));
    const [top] = /\/\S*acpmux-demo-\w+/.exec(sessions[0].cwd);
    demo.kill("SIGINT");
    assert.equal((await demo.done()).code, 0);
    assert.deepEqual([existsSync(top), processesAtHomeIn(top)], [false, []]);
  },
);
