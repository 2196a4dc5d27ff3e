import assert from "node:assert/strict";
import { scriptedMachine } from "../support/fleet.ts";
import { test, until } from "../support/world.ts";

test("search finds finished messages on every host, and takes its text as text", async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  await laptop.ok(["run", "-n", "near", "say the café is fla && say ky today"]);
  await laptop.ok(["run", "--host", "box", "-n", "far", "stream 20000 8 && say flaky OR needle"]);
  await laptop.run(["send", "near", "--on-permission", "deny", 'ask {"title":"Deploy \\u0073taging"}']);
  const found = async (...args) =>
    (await laptop.json(["search", ...args])).hits.map(({ ref, role }) => `${ref} ${role}`).sort();

  const cases = [
    [["flaky"], ["box/far agent", "box/far user", "near agent"]],
    [["CAFE", "flaky"], ["near agent"]],
    [["flaky", "--host", "local"], ["near agent"]],
    [["12345"], ["box/far agent"]],
    [["stag"], ["near tool"]],
    [["today OR needle"], []],
    [['"', "*", "NEAR(", "role:", "'; DROP TABLE messages"], []],
  ];
  for (const [args, expected] of cases) assert.deepEqual(await found(...args), expected, args.join(" "));
  assert.match(await laptop.ok(["search", "today", "flaky"]), /^near .*the café is flaky today/);

  await laptop.ok(["send", "near", "say still flaky"]);
  await laptop.ok(["daemon", "restart"]);
  assert.deepEqual(await found("flaky", "--host", "local"), ["near agent", "near agent", "near user"]);
  await laptop.ok(["kill", "near", "--purge"]);
  await box.ok(["daemon", "stop"]);
  await until(async () => !(await laptop.json(["host", "ls"])).hosts[0].connected);
  assert.deepEqual(await laptop.json(["search", "flaky"]), { hits: [], unreachable: ["box"] });
});
