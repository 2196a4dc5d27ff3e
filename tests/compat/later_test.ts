/** A later build, with new start options, an event type and a status, beside this build and each release. */
import assert from "node:assert/strict";
import { deno } from "../../scripts/build/project.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { Encoded } from "../../src/protocol/rpc.ts";
import { paste } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { buildPatched, patchSource } from "../support/patched_source.ts";
import { withEachRelease } from "../support/releases.ts";
import { eventsOf, withDatabase } from "../support/store.ts";
import { overSocket } from "../support/wire.ts";
import { test, until } from "../support/world.ts";

/** Two options in the table, of which other machines may give one, and the one line that uses them. */
const NEW_OPTIONS = [
  [
    "src/protocol/start_options.ts",
    / {2}scratch: \{/,
    `forbid: {
      access: "start",
      older: "refuse",
      schema: (s) => s.word.array(),
      flag: { name: "forbid", value: "RULE", repeat: true, brief: "Forbid it" },
    },
    prepare: { older: "refuse", schema: (s) => s.word, flag: { name: "prepare", value: "CMD", brief: "Run it" } },`,
  ],
  [
    "src/daemon/methods/start_new.ts",
    /checkTagCount\(params/,
    `params.tags = { ...params.tags, used: [...params.forbid ?? [], params.prepare ?? []].flat().join("+") };`,
  ],
];

const NEW_EVENT = [
  "src/protocol/shapes.ts",
  /z\.object\(\{ \.\.\.stamp, type: z\.literal\("notice"\)/,
  `z.object({ ...stamp, type: z.literal("checkpoint"), commit: z.string() }),`,
];
const NEW_STATUS = ["src/protocol/vocabulary.ts", /"stopped",/, `"asleep",`];

/** The stand-ins for those two, and an `info` and a start that report a session that is ready as asleep. */
const STAND_INS = [
  [
    "src/protocol/fallbacks.ts",
    /\/\/ A released reader expects/,
    "checkpoint: ({ commit }) => ({ type: 'notice', kind: 'checkpoint', message: `saved ${commit}` }),",
  ],
  ["src/protocol/fallbacks.ts", /(?<=const NEAREST_STATUS[^=]*=\s*\{)\}/, `asleep: "stopped"`],
  [
    "src/daemon/methods/session.ts",
    /return \{ session: summary, choices, /,
    `if (summary.status === "ready") return { session: { ...summary, status: "asleep" }, choices };`,
  ],
  [
    "src/daemon/methods/start_new.ts",
    /return \{ session: session.summary, created: true \}/,
    `if (name === "sleepy") return { session: { ...session.summary, status: "asleep" }, created: true };`,
  ],
];

let building;
/** The later build, which is made once for this file. */
function laterBuild() {
  return building ??= (async () => {
    const folder = Deno.makeTempDirSync({ prefix: "acpmux-later-" });
    addEventListener("unload", () => Deno.removeSync(folder, { recursive: true }));
    patchSource(folder, [...NEW_OPTIONS, NEW_EVENT, NEW_STATUS, ...STAND_INS]);
    return await buildPatched(folder);
  })();
}

/** Runs a turn, and replaces its prompt in the stored log with another event. Returns that event's `seq`. */
async function plantEvent(machine, name, fields) {
  await machine.ok(["run", "-n", name, "say hello"]);
  await machine.ok(["daemon", "stop"]);
  const seq = withDatabase(machine, (db) => {
    const { place, lines } = db.prepare(
      `SELECT place, lines FROM events WHERE lines LIKE '%"type":"prompt"%'`,
    ).get();
    const events = lines.split("\n").map((line) => JSON.parse(line));
    const index = events.findIndex(({ type }) => type === "prompt");
    const { seq, at, promptId } = events[index];
    events[index] = { seq, at, promptId, ...fields };
    const planted = events.map((event) => JSON.stringify(event)).join("\n");
    db.prepare("UPDATE events SET lines = ? WHERE place = ?").run(planted, place);
    return seq;
  });
  await machine.ok(["daemon", "start"]);
  return seq;
}

/** The event numbered `seq`, after checking that the transcript around it is whole. */
async function readPlanted(machine, ref, seq) {
  const events = await eventsOf(machine, ref);
  assert.deepEqual(events.map(({ seq }) => seq), events.map((_, index) => index + 1));
  assert.equal(events.at(-1).type, "turn_end");
  assert.equal((await machine.json(["last", ref])).reply, "hello");
  assert.match(await machine.ok(["log", ref]), /hello/);
  return events[seq - 1];
}

test("a start option that is only added to the table is parsed, sent, guarded and suggested", async (world) => {
  const later = await laterBuild();
  const [laptop, box] = ["laptop", "box"].map((name) => scriptedMachine(world, name).use(later));
  await world.link(laptop, box);
  assert.match(await laptop.ok(["new", "--help"]), /--forbid RULE/);
  const flags = ["--forbid", "a b", "--forbid=-c"];
  assert.equal((await laptop.json(["new", ...flags, "--prepare", "make"])).tags.used, "a b+-c+make");
  assert.equal((await laptop.json(["new", "--host", "box", ...flags])).tags.used, "a b+-c");

  const refusal = await laptop.refused(["new", "--host", "box", "-n", "job", ...flags, "--prepare", "make"]);
  assert.deepEqual([refusal.data.reason, refusal.data.fields], ["remote.field_refused", ["prepare"]]);
  assert.doesNotMatch(refusal.message, /goes without/);
  await paste(refusal, laptop, box);
  assert.equal((await laptop.json(["info", "box/job"])).tags.used, "a b+-c+make");
});

withEachRelease("a start option that a daemon or host lacks is refused unsent", async (world, release) => {
  const later = await laterBuild();
  for (const [index, older] of [release.binary, world.binary].entries()) {
    const laptop = scriptedMachine(world, `laptop${index}`).use(older);
    const box = scriptedMachine(world, `box${index}`).use(older);
    await world.link(laptop, box, { name: "box" });
    laptop.use(later);

    const here = await laptop.refused(["run", "--forbid", "x", "say hi"]);
    assert.deepEqual([here.exit, here.data.reason], [1, "daemon.version_skew"]);
    assert.match(here.message, /lacks forbid, so nothing was sent/);
    await laptop.ok(["run", "--rm", "say hi"]);
    await paste(here, laptop);

    const start = ["new", "--host", "box", "-n", "job", "--forbid", "x"];
    const there = await laptop.refused([...start, "--fix"]);
    assert.deepEqual([there.exit, there.data.reason, there.data.runOn], [1, "host.version_skew", "box"]);
    await laptop.ok(["run", "--host", "box", "--rm", "say hi"]);
    for (const machine of [laptop, box]) assert.deepEqual((await machine.json(["ls", "--all"])).sessions, []);
    await paste(there, laptop, box.use(later));
    assert.equal((await until(() => laptop.json(start))).tags.used, "x");
  }
});

withEachRelease("a new event and status reach older readers as their stand-ins", async (world, release) => {
  const later = await laterBuild();
  const box = scriptedMachine(world, "box").use(later);
  const seq = await plantEvent(box, "job", { type: "checkpoint", commit: "abc" });
  const [AS_IT_IS, STAND_IN] = [["checkpoint", "abc", "asleep"], ["notice", "saved abc", "stopped"]];
  const read = async (machine, ref) => {
    const { type, message, commit } = await readPlanted(machine, ref, seq);
    return [type, message ?? commit, (await machine.json(["info", ref])).status];
  };
  for (const [index, build] of [later, world.binary, release.binary].entries()) {
    const expected = build === later ? AS_IT_IS : STAND_IN;
    const laptop = scriptedMachine(world, `laptop${index}`).use(build);
    await world.link(laptop, box.use(later));
    assert.deepEqual(await read(laptop, "box/job"), expected, "by a link");
    assert.equal((await laptop.json(["new", "--host", "box", "-n", "sleepy"])).status, expected[2]);
    await laptop.ok(["kill", "box/sleepy", "--purge"]);
    assert.deepEqual(await read(box.use(build), "job"), expected, "by a client");
    if (build !== later) continue;
    assert.deepEqual(
      await read(laptop.use(release.binary), "box/job"),
      STAND_IN,
      "by a later daemon's client",
    );
  }
});

withEachRelease(
  "an event that the daemon itself does not know costs no reader its page",
  async (world, release) => {
    const [laptop, box] = [
      scriptedMachine(world, "laptop").use(release.binary),
      scriptedMachine(world, "box"),
    ];
    const seq = await plantEvent(box, "job", { type: "checkpoint", commit: "abc" });
    await world.link(laptop, box);
    assert.partialDeepStrictEqual(await readPlanted(laptop, "box/job", seq), {
      type: "notice",
      kind: "checkpoint",
    });
    assert.equal((await readPlanted(box, "job", seq)).type, "checkpoint");

    const editor = await overSocket(box);
    await editor.initialize();
    await editor.call("session/load", { sessionId: "job", cwd: box.work, mcpServers: [] });
    const chunks = editor.received.filter(({ params }) =>
      params?.update.sessionUpdate === "agent_message_chunk"
    );
    assert.equal(chunks.map(({ params }) => params.update.content.text).join(""), "hello");
  },
);

test("a page as the store writes it reaches a released reader unparsed", async (world) => {
  const box = scriptedMachine(world, "box");
  await box.ok(["run", "-n", "job", "--policy", "approve-all", "say hello && ask"]);
  const client = await overSocket(box);
  const page = await client.call("_acpmux/events", { session: "job" });
  assert.equal(new Set(page.events.map(({ type }) => type)).size, 5);
  const stored = new Encoded(JSON.stringify(page));
  assert.equal(Reader.RELEASED.answer("events", stored), stored);
});

test("what is declared without an access rule or a stand-in does not compile", async (world) => {
  const folder = `${world.root}/source`;
  const method =
    `open: method({ description: "", route: "here", retry: "safe", params: {}, result: z.object({}) }),`;
  patchSource(folder, [
    ...NEW_OPTIONS,
    NEW_EVENT,
    NEW_STATUS,
    ["src/protocol/methods/machine.ts", / {2}stop: method/, method],
  ]);
  const files = ["protocol/fallbacks.ts", "protocol/methods.ts"].map((file) => `src/${file}`);
  await assert.rejects(deno(["check", ...files], undefined, folder), ({ message }) => {
    const missing = [...message.matchAll(/Property '(\w+)' is missing/g)].map(([, name]) => name);
    assert.deepEqual([...new Set(missing)].sort(), ["access", "asleep", "checkpoint"], message);
    return true;
  });
});
