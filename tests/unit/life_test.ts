/** The state machine of a session's life, and when a turn with no announced end is over. */
import assert from "node:assert/strict";
import { closedAt, isNew, nextPhase, statusOf } from "../../src/sessions/life.ts";
import { QuietTurn } from "../../src/sessions/quiet_turn.ts";
import { newRun } from "../support/stored_session.ts";

const agent = { run: newRun(), process: { pid: 1, started: "0" }, conversationId: "c" };
const starting = (previous) => ({ phase: "starting", run: newRun(), previous });
const closed = { phase: "closed", at: "first" };
const LIVES = {
  new: { phase: "new" },
  stopped: { phase: "stopped" },
  crashed: { phase: "crashed" },
  closed,
  "first start": starting({ phase: "new" }),
  restart: starting({ phase: "stopped" }),
  reopening: starting(closed),
  idle: { phase: "idle", ...agent },
  working: { phase: "working", ...agent, turn: {} },
};
const EVENTS = {
  spawned: { type: "spawned", run: newRun() },
  ready: { type: "ready", ...agent },
  "turn began": { type: "turn began", turn: {} },
  "turn ended": { type: "turn ended" },
  "agent ended": { type: "agent ended", crashed: false },
  "agent crashed": { type: "agent ended", crashed: true },
  killed: { type: "killed", at: "second" },
};

/** Every step that can be taken. Any other is a fault. */
const RESTING = { spawned: "starting", killed: "closed" };
const STEPS = {
  new: RESTING,
  stopped: RESTING,
  crashed: RESTING,
  closed: RESTING,
  "first start": { ready: "idle", "agent ended": "new", "agent crashed": "new" },
  restart: { ready: "idle", "agent ended": "stopped", "agent crashed": "crashed" },
  reopening: { ready: "idle", "agent ended": "closed", "agent crashed": "closed" },
  idle: { "turn began": "working", "agent ended": "stopped", "agent crashed": "crashed" },
  working: { "turn ended": "idle" },
};

Deno.test("each event leads from each phase to one other, or cannot happen", () => {
  for (const [from, life] of Object.entries(LIVES)) {
    for (const [name, event] of Object.entries(EVENTS)) {
      const to = STEPS[from][name];
      if (to) assert.equal(nextPhase(life, event).phase, to, `${from}, ${name}`);
      else assert.throws(() => nextPhase(life, event), /cannot happen/, `${from}, ${name}`);
    }
  }
});

Deno.test("a phase holds nothing of the one before, and a second kill keeps the first one's time", () => {
  assert.deepEqual(nextPhase(LIVES.working, EVENTS["turn ended"]), LIVES.idle);
  assert.deepEqual(nextPhase(LIVES.idle, EVENTS["agent ended"]), LIVES.stopped);
  assert.equal(closedAt(nextPhase(closed, EVENTS.killed)), "first");
});

Deno.test("the status follows from the phase, the queue and what waits", () => {
  const asking = { ...LIVES.working, run: { ...newRun(), waiting: [{ type: "permission" }] } };
  for (
    const [life, empty, queued] of [
      [LIVES.stopped, "stopped", "running"],
      [LIVES.crashed, "crashed", "running"],
      [LIVES.restart, "ready", "running"],
      [LIVES.idle, "ready", "running"],
      [LIVES.working, "running", "running"],
      [asking, "waiting", "waiting"],
      [closed, "closed", "closed"],
      [LIVES.reopening, "closed", "closed"],
    ]
  ) assert.deepEqual([statusOf(life, 0), statusOf(life, 1)], [empty, queued], life.phase);
  assert.deepEqual(Object.keys(LIVES).filter((name) => isNew(LIVES[name])), ["new", "first start"]);
});

Deno.test("the diagram in the docs has every step", () => {
  const manual = Deno.readTextFileSync(new URL("../../docs/architecture.md", import.meta.url));
  const drawn = [...manual.matchAll(/^ *(\w+) --> (\w+)/gm)].map(([, from, to]) => `${from} ${to}`);
  const steps = Object.entries(STEPS).flatMap(([from, row]) =>
    Object.values(row).map((to) => `${LIVES[from].phase} ${to}`)
  );
  assert.deepEqual(new Set(drawn), new Set(steps).difference(new Set(["closed closed"])));
});

Deno.test("a turn with no announced end is over after a silence, which is short only after reply text", () => {
  const update = (sessionUpdate) => ({ kind: "update", update: { sessionUpdate } });
  for (
    const [heard, turn, waiting, seconds] of [
      [[], {}, [], 120],
      [["agent_message_chunk"], {}, [], 3],
      [["agent_message_chunk", "usage_update"], {}, [], 3],
      [["agent_message_chunk", "tool_call"], {}, [], 120],
      [["tool_call"], { cancelled: true }, [], 3],
      [["agent_message_chunk"], { call: 4 }, [], undefined],
      [["agent_message_chunk"], {}, [{ type: "permission" }], undefined],
    ]
  ) {
    let now = 0;
    const [first, run] = [new QuietTurn(() => now), { ...newRun(), afterReply: true, waiting }];
    first.expectReply(run);
    for (const kind of heard) first.heard(run, update(kind));
    // The second stands for the next daemon, which has only what is stored.
    for (const quiet of [first, new QuietTurn(() => now)]) {
      const overAt = [2, 3, 119, 120, 9999].find((at) => {
        now = at * 1000;
        return quiet.isOver(run, { call: null, ...turn });
      });
      assert.equal(overAt, seconds, `${heard}`);
    }
  }
});
