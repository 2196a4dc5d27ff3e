/** One reply of 100,000 chunks of 100 bytes. */
import assert from "node:assert/strict";
import { streamed } from "../support/scripted.ts";
import { toDaemon, toProgram } from "./clients.ts";
import { storingFloor } from "./durable_floor.ts";
import { medians, reportRatio, timed, wholeProcess } from "./measure.ts";
import { acpx, benchMachine, startAcpx, startSandboxAgent } from "./peers.ts";

const [CHUNKS, BYTES, ROUNDS] = [100_000, 100, 5];
const PROMPT = `stream ${CHUNKS} ${BYTES}`;

export async function stream(world) {
  const laptop = await benchMachine(world);
  for (const name of ["cli", "acp"]) await laptop.ok(["new", "-n", name]);
  const client = await toDaemon(laptop);
  const bare = toProgram(laptop, [`${laptop.bin}/codex-acp`]);
  const { sessionId } = await bare.call("session/new", { cwd: laptop.work, mcpServers: [] });
  const sandbox = await (await startSandboxAgent(laptop)).open();
  const reply = streamed(CHUNKS, BYTES);
  const send = wholeProcess(laptop, [laptop.binary, "send", "cli", "-q", PROMPT]);
  send();
  const [chunk] =
    (await client.call("_acpmux/events", { session: "cli", since: CHUNKS / 2, limit: 1 })).events;

  const ms = await medians({
    bare: () => bare.prompt(sessionId, PROMPT),
    floor: storingFloor(laptop, JSON.stringify(chunk), CHUNKS),
    cli: () => assert.ok(send() === `${reply}\n`),
    acp: () => client.prompt("acp", PROMPT),
    // It would begin by itself three seconds after a turn, and slow down whoever came next.
    index: () => client.call("_acpmux/search", { text: "absent" }),
    sandbox: () => sandbox.prompt(PROMPT),
  }, ROUNDS);
  const sent = CHUNKS * (ROUNDS + 1);
  assert.equal(client.chunks, sent);
  await startAcpx(laptop);
  let printed = "";
  const acpxMs = await timed(() => printed = wholeProcess(laptop, acpx("prompt", "-s", "job", PROMPT))());

  const lost = (got, of) => `${(100 * (1 - Math.min(1, got / of))).toFixed(1)}% lost`;
  reportRatio("the agent on a bare pipe", ms.bare, ms.bare, "bare");
  reportRatio("SQLite alone, storing those events", ms.floor, ms.bare, "bare");
  reportRatio("acpmux send -q, stored, none lost", ms.cli, ms.bare, "bare", 1.8);
  reportRatio("acpmux to an ACP client, stored, none lost", ms.acp, ms.bare, "bare", 1.8);
  reportRatio("indexing one for search, afterwards", ms.index / 2, ms.bare, "bare");
  reportRatio(`sandbox-agent, ${lost(sandbox.chunks, sent)}`, ms.sandbox, ms.bare, "bare");
  reportRatio(`acpx (one run), ${lost(printed.length, reply.length)}`, acpxMs, ms.bare, "bare");
}
