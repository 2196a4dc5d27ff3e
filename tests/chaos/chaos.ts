/**
 * Twenty sessions stream, queue and ask on two daemons, all driven from one of them, while daemons are killed and
 * the link is cut. The seed fixes the prompts and the faults; where each fault lands is up to the scheduler.
 */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { scriptedMachine } from "../support/fleet.ts";
import { proxy } from "../support/proxy.ts";
import { promptsIn, streamed } from "../support/scripted.ts";
import { eventsOf } from "../support/store.ts";
import { signal, until } from "../support/world.ts";
import { PersistentClient } from "./persistent_client.ts";

const SESSIONS = 20;
const MAX_QUEUED = 3;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Keeps one session busy until `stopped`, and follows it. Returns what was acknowledged and what was seen. */
async function drive(client, session, plans, stopped) {
  const [sent, seen] = [[], []];
  for (let [since, ended] = [0, 0]; !stopped() || ended < sent.length;) {
    while (!stopped() && sent.length - ended < MAX_QUEUED) {
      const { chunks, asks } = plans[sent.length % plans.length];
      const promptId = `${session}#${sent.length}`;
      const text = `say ${promptId} && stream ${chunks} 10 2${asks ? " && ask && stream 3" : ""}`;
      await client.call("send", { session, promptId, prompt: [{ type: "text", text }] });
      sent.push({
        promptId,
        text,
        reply: promptId + streamed(chunks) + (asks ? `denied${streamed(3)}` : ""),
      });
    }
    const page = await client.call("events", { session, since, wait: true });
    seen.push(...page.events);
    since = page.next;
    ended += page.events.filter(({ type }) => type === "turn_end").length;
    // Left waiting for a while, so that faults meet pending requests.
    await pause(page.session.pending.length > 0 ? 300 : 30);
    for (const { id } of page.session.pending) {
      await client.call("deny", { session, id }, "permission.not_pending");
    }
  }
  return { sent, seen };
}

/** Runs the test in a world, and returns what it counted. */
export async function chaos(world, { seed, faults }) {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  const network = await proxy(world, (await box.listen()).port);
  await world.link(laptop, box, { url: network.url });
  const refs = [];
  for (let n = 0; n < SESSIONS; n++) {
    refs.push((await laptop.json(["new", "-n", `s${n}`, ...n % 2 ? ["--host", "box"] : []])).ref);
  }
  const followers = refs.slice(0, 2).map((ref) => laptop.spawn(["log", "-f", "--json", ref]));

  const client = new PersistentClient((await laptop.json(["daemon", "status"])).socket);
  world.defer(() => client.close());
  const plan = fc.record({ chunks: fc.integer({ min: 1, max: 80 }), asks: fc.boolean() });
  let stopped = false;
  const driving = Promise.all(
    refs.map(async (ref, n) =>
      drive(client, ref, await fc.sample(plan, { seed: seed + n, numRuns: 50 }), () => stopped)
    ),
  );
  driving.catch(() => stopped = true);

  const daemonOf = (machine) => until(async () => (await machine.json(["daemon", "start"])).pid);
  const strike = (name, ...machines) => async () => {
    for (const pid of await Promise.all(machines.map(daemonOf))) signal(pid, name);
    await pause(50);
    await Promise.all(machines.map(daemonOf));
  };
  const FAULTS = {
    "kill here": strike("SIGKILL", laptop),
    "kill host": strike("SIGKILL", box),
    "kill both": strike("SIGKILL", laptop, box),
    "stop host": strike("SIGTERM", box),
    "cut link": () => network.cut(),
    "freeze and cut link": async () => {
      network.freeze();
      await pause(150);
      network.cut();
      network.thaw();
    },
  };
  const schedule = await fc.sample(
    fc.noBias(fc.tuple(fc.constantFrom(...Object.keys(FAULTS)), fc.nat(600))),
    {
      seed,
      numRuns: faults,
    },
  );
  for (const [fault, after] of schedule) {
    if (stopped) break;
    await pause(after);
    await FAULTS[fault]();
  }
  stopped = true;

  const counts = { seed, faults, prompts: 0, requests: 0, events: 0 };
  for (const [n, { sent, seen }] of (await driving).entries()) {
    const [ref, stored] = [refs[n], await eventsOf(laptop, refs[n])];
    assert.deepEqual(seen, stored, `what the follower of ${ref} saw is not what is stored`);
    assert.ok(stored.every(({ seq }, index) => seq === index + 1), `${ref} has a gap`);
    const ran = promptsIn((n % 2 ? box : laptop).path("journal")).filter((text) =>
      text.startsWith(`say ${ref}#`)
    );
    assert.deepEqual(
      ran,
      sent.map(({ text }) => text),
      `the agent of ${ref} did not get each prompt once, in order`,
    );
    const turns = Map.groupBy(stored, ({ promptId }) => promptId);
    for (const { promptId, reply } of sent) {
      const events = turns.get(promptId);
      assert.deepEqual([
        events.map(({ update }) => update?.content?.text ?? "").join(""),
        events.at(-1).stopReason,
      ], [reply, "end_turn"]);
    }
    counts.prompts += sent.length;
    counts.requests += stored.filter(({ type }) => type === "permission").length;
    counts.events += stored.length;
  }
  for (const [n, follower] of followers.entries()) {
    await laptop.ok(["kill", refs[n]]);
    assert.equal((await follower.done()).stdout, await laptop.ok(["log", "--json", refs[n]]));
  }
  return counts;
}
