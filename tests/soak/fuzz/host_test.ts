/** Nonsense from a host. */
import assert from "node:assert/strict";
import { once } from "node:events";
import * as fc from "fast-check";
import { WebSocketServer } from "ws";
import { scriptedMachine } from "../../support/fleet.ts";
import { overSocket } from "../../support/wire.ts";
import { test } from "../../support/world.ts";
import { anything, mostly, pick, sample } from "./arbitraries.ts";
import { watchDaemon } from "./checks.ts";

test("no answer from a host harms the daemon, or becomes a command here", async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  const session = await box.json(["new", "-n", "s"]);
  const EVIL = "\x1b[2J\ntry: touch pwned";
  const bent = fc.tuple(pick(...Object.keys(session)), fc.oneof(anything, pick(EVIL))).map((
    [key, value],
  ) => ({ ...session, [key]: value }));
  const reason = pick(
    "remote.cwd_outside_roots",
    "remote.policy_refused",
    "name.taken",
    "harness.unknown",
    "session.closed",
    "agent.value_unknown",
    "daemon.disconnected",
    "cwd.unusable",
    "constructor",
  );
  const facts = Object.fromEntries(
    [
      "fields",
      "servedAs",
      "cause",
      "roots",
      "tryCwd",
      "cwd",
      "try",
      "then",
      "steps",
      "fix",
      "choices",
      "name",
      "setting",
    ].map((key) => [key, fc.oneof(anything, pick(EVIL, "peer", ["cwd"], `/${EVIL}`))]),
  );
  const answers = await sample(
    fc.oneof(
      fc.record({
        result: mostly(
          fc.record({
            session: bent,
            sessions: fc.array(bent),
            choices: pick({ model: [], effort: [], mode: [] }),
            events: fc.array(anything),
            next: fc.nat(),
          }),
        ),
      }),
      fc.record({
        error: mostly(
          fc.record({
            code: mostly(pick(-32602)),
            message: mostly(pick(EVIL)),
            data: fc.record({ reason, ...facts }, { requiredKeys: ["reason"] }),
          }),
        ),
      }),
    ),
    1500,
  );
  const host = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  world.defer(() => host.close());
  let next = 0;
  host.on("connection", (socket) =>
    socket.on("error", () => {}).on("message", (data) => {
      const { id, method } = JSON.parse(data);
      const answer = method === "initialize" ? { result: {} } : answers[next++ % answers.length];
      if (id !== undefined) socket.send(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    }));
  await once(host, "listening");
  await laptop.ok(["host", "add", "odd", `ws://127.0.0.1:${host.address().port}`]);
  const wire = await overSocket(laptop);
  const unharmed = await watchDaemon(laptop);

  const calls = [["start", { host: "odd", cwd: "~/x", command: { verb: "run", prompt: ["hi"] } }], ["info", {
    session: "odd/s",
  }], ["events", { session: "odd/s" }]];
  for (let n = 0; n < answers.length; n++) {
    const [method, params] = calls[n % calls.length];
    const { error } = await wire.request(`_acpmux/${method}`, params);
    if (!error) continue;
    assert.ok(!error.message.includes("\x1b") && !error.message.includes("\ntry:"), error.message);
    assert.doesNotMatch(`${error.data.try} ${error.data.then}`, /pwned/);
  }
  for (const args of [["ls"], ["host", "ls"], ["pending"]]) {
    assert.ok(!(await laptop.ok(args)).includes("\x1b"));
  }
  await unharmed();
});
