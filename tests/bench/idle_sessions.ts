import { join } from "node:path";
import { ROOT } from "../support/world.ts";
import { toDaemon } from "./clients.ts";

/** The agents that a daemon has seen come and go before it is measured. */
const ENDED_AGENTS = 50;

/** Starts that many live sessions of `idle_agent.sh` on a machine, each prompted once. */
export async function startIdleSessions(machine, count, afterwards = () => {}) {
  const { harnesses } = JSON.parse(Deno.readTextFileSync(`${machine.acpmuxHome}/config.json`));
  const idle = { argv: ["/bin/sh", join(ROOT, "tests/bench/idle_agent.sh")], askingModes: [] };
  machine.updateConfig({ harnesses: { ...harnesses, idle } });
  const client = await toDaemon(machine);
  let left = count;
  await Promise.all(Array.from({ length: 4 }, async () => {
    while (left-- > 0) {
      const { session } = await client.call("_acpmux/start", {
        harness: "idle",
        cwd: machine.work,
        shellEnv: machine.env,
      });
      await client.call("_acpmux/send", { session: session.name, prompt: [{ type: "text", text: "hello" }] });
      await afterwards(client, session.name);
    }
  }));
}

/** Has a machine's daemon start and end agents, as one in daily use has. It leaves no session. */
export function startAndEndAgents(machine) {
  const purge = (client, session) => client.call("_acpmux/kill", { session, purge: true });
  return startIdleSessions(machine, ENDED_AGENTS, purge);
}
