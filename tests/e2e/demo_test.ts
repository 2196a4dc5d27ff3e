import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { processesAtHomeIn } from "../support/processes.ts";
import { ROOT, test } from "../support/world.ts";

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
