/** One ACP turn, with one chunk of reply, on a connection that is already open. */
import assert from "node:assert/strict";
import { sshd } from "../support/sshd.ts";
import { toDaemon, toProgram } from "./clients.ts";
import { durableFloor } from "./durable_floor.ts";
import { medians, report, reportRatio } from "./measure.ts";
import { benchMachine, startSandboxAgent } from "./peers.ts";

const [ROUNDS, BATCH] = [20, 100];

export async function turn(world) {
  const [laptop, box] = [await benchMachine(world), await benchMachine(world, "box")];
  await sshd(laptop, box);
  const binary = box.install();
  await laptop.ok(["host", "add", "box"]);
  await laptop.ok(["new", "-n", "job"]);
  await laptop.ok(["new", "-n", "job", "--host", "box"]);
  const client = await toDaemon(laptop);
  const link = toProgram(laptop, [`${laptop.bin}/ssh`, "box", `${binary} link`]);
  const bare = toProgram(laptop, [`${laptop.bin}/codex-acp`]);
  const { sessionId } = await bare.call("session/new", { cwd: laptop.work, mcpServers: [] });
  const sandbox = await (await startSandboxAgent(laptop)).open();

  const ms = await medians(
    {
      bare: () => bare.prompt(sessionId, "say hi"),
      floor: durableFloor(laptop),
      sandbox: () => sandbox.prompt("say hi"),
      local: () => client.prompt("job", "say hi"),
      trip: () => link.call("_acpmux/ping"),
      ssh: () => client.prompt("box/job", "say hi"),
    },
    ROUNDS,
    BATCH,
  );
  assert.equal(client.chunks, 2 * (ROUNDS + 1) * BATCH);

  report("the agent on a bare pipe", ms.bare, "ms");
  reportRatio("the least that a durable turn takes", ms.floor, ms.sandbox, "sandbox-agent");
  report("sandbox-agent, storing nothing", ms.sandbox, "ms");
  reportRatio("acpmux, stored and synced", ms.local, ms.floor, "the floor", 1.5);
  reportRatio("  the same", ms.local, ms.sandbox, "sandbox-agent", 2);
  report("the ssh link's round trip", ms.trip, "ms");
  report("acpmux through the ssh link", ms.ssh, "ms", { most: 2 * ms.local + ms.trip });
}
