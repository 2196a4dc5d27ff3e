/** Every declared method, called by every kind of caller, with parameters made from its schema. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import * as z from "zod";
import { may, principalFor, ROLES } from "../../../src/guard/authority.ts";
import { METHODS } from "../../../src/protocol/methods.ts";
import { POLICIES } from "../../../src/protocol/vocabulary.ts";
import { codeTest, GIT_STATE, read } from "../../support/code.ts";
import { overSocket } from "../../support/wire.ts";
import { until } from "../../support/world.ts";
import { callHints, makeOddFiles, validCalls } from "./call_hints.ts";
import { CALLERS } from "./callers.ts";
import { filesIn, namesIn, reasonOf, show, Tally, watchDaemon } from "./checks.ts";
import { FromSchema } from "./from_schema.ts";
import { Random, runs } from "./random.ts";

const text = z.string();
const { cwd, mcpServers } = METHODS.start.params.shape;
const [ofSession, _meta] = [z.object({ sessionId: text }), z.object({ acpmux: METHODS.start.params })];
/** ACP's own methods, which reach the same sessions by another way. */
const ACP_PARAMS = {
  "session/new": z.object({ cwd: cwd.unwrap(), mcpServers, _meta }),
  "session/list": z.object({ cwd }),
  "session/load": ofSession.extend({ cwd, mcpServers }),
  "session/set_mode": ofSession.extend({ modeId: text }),
  "session/set_config_option": ofSession.extend({ configId: text, value: text }),
};
const CALLS = [
  ...Object.entries(METHODS).map(([name, method]) => ({ name, wireName: `_acpmux/${name}`, ...method })),
  ...Object.entries(ACP_PARAMS).map(([name, params]) => ({ name, wireName: name, params, access: "read" })),
].map((call) => ({ ...call, schema: z.toJSONSchema(call.params, { io: "input", unrepresentable: "any" }) }));
/** What the guard judges must not grow rare as methods are added. */
const GUARDED = { start: ["cwd", "policy"], set: ["policy"], allow: ["id"], rule_add: ["session"] };
/** The calls that may wait for as long as a turn lasts, and after how many ms each is cancelled. */
const WAITS = {
  wait: 30,
  watch: 30,
  events: 100,
  list: 100,
  changes: 100,
  check: 500,
  move: 1500,
  move_pack: 500,
};

/** The sessions that calls are aimed at: how each starts, and its prompt. The first two wait for a person. */
function targets(laptop, repo) {
  const own = { cwd: laptop.work, deny: ["Bash(rm *)"] };
  const copy = { cwd: repo, sync: true, policy: "approve-all" };
  return {
    "secret": [own, `shell echo classified >${laptop.path("allowed")}`],
    "open": [{ ...own, share: true }, `shell true >${laptop.path("allowed")}`],
    "asker": [{ ...own, share: true, questions: true }, "ask"],
    "copy": [{ ...copy, share: true }, "write made"],
    "box/far": [{ ...copy, host: "box" }, "write made"],
  };
}

/** Notes the ids in an answer, by their field. */
function hear(heard, value) {
  for (const [field, inner] of Object.entries(value ?? {})) {
    if (field === "parcel" || field === "patch") heard.parcel.push(inner.id);
    else if (typeof inner === "object") hear(heard, inner);
    else if (Object.hasOwn(heard, field) && heard[field].at(-1) !== inner) heard[field].push(inner);
  }
}

/**
 * Parameters that fit the schema, or now and then the same with one field that does not. Where a `valid` call is
 * known, they are mostly that one, with a few fields changed.
 */
function paramsFor({ name, params: parser, schema }, generate, valid) {
  const { random } = generate;
  for (let tries = 0; tries < 100; tries++) {
    const made = generate.object(schema, GUARDED[name]);
    if (random.chance(0.7)) delete made.host;
    const changed = Object.fromEntries(Object.entries(made).filter(() => random.chance(0.3)));
    const params = valid && random.chance(0.7) ? { ...valid, ...changed } : made;
    if (!parser.safeParse(params).success) continue;
    const bent = { ...params, [random.pick([...Object.keys(params), "x"])]: random.json() };
    const isBent = name in METHODS && random.chance(0.1) && !parser.safeParse(bent).success;
    return { params: isBent ? bent : params, isBent };
  }
  assert.fail(`nothing that was generated fits ${name}; give its fields hints`);
}

/** Asserts that a call changed only what the access table lets its caller change. */
function assertWithinAccess(principal, params, before, after) {
  const can = (action) =>
    may(principal, action, { relay: params.relay, byEditor: false, startedBy: "local" });
  if (!can("administer")) assert.equal(after.config, before.config, "the config changed");
  if (!can("widenRules")) assert.doesNotMatch(after.config, /"allow"/, "the config got an allow rule");
  for (const session of after.sessions) {
    const former = before.sessions.find(({ sessionId }) => sessionId === session.sessionId);
    if (!former) {
      if (!can("defaultPolicy")) assert.match(session.policy, /^(ask|deny-all)$/);
      if (!can("anyFolder")) assert.match(session.cwd, /\/(work|scratch|worktrees)(\/|$)/);
      if (can("alwaysShared")) assert.ok(session.shared);
      continue;
    }
    const widened = POLICIES.indexOf(session.policy) > POLICIES.indexOf(former.policy);
    if (widened) assert.ok(principal.human, `${session.name}'s policy was widened`);
    if (!can("changeSharing")) assert.equal(session.shared, former.shared);
  }
  if (can("unshared")) return;
  const hidden = ({ sessions }) => sessions.filter(({ shared }) => !shared).map(({ revision }) => revision);
  assert.deepEqual(hidden(after), hidden(before), "a session that is not shared changed");
}

codeTest("no call harms the daemon or passes the access table", { programs: ["script"] }, async (code) => {
  const { laptop, box, repo, here } = code;
  assert.deepEqual(new Set(Object.values(CALLERS).map(([role]) => role)), new Set(Object.keys(ROLES)));
  const random = new Random();
  await laptop.listen();
  laptop.updateConfig({ webRoots: [laptop.work], presets: { mine: { tags: { k: "v" } } } });
  box.updateConfig({ peerPolicies: ["ask", "deny-all", "approve-all"] });
  const unharmed = [await watchDaemon(laptop), await watchDaemon(box)];
  const local = await overSocket(laptop);
  const api = (method, params) => local.call(`_acpmux/${method}`, params);
  const configFile = `${laptop.acpmuxHome}/config.json`;
  const state = async () => ({ ...await api("list", { all: true }), config: read(configFile) });
  const [outside, untouched] = [laptop.mkdir("outside"), laptop.mkdir("untouched")];
  await makeOddFiles(laptop, laptop.work);

  const bystander = await laptop.json(["new", "-n", "bystander"], { cwd: untouched });
  await laptop.ok(["send", "bystander", "hello"]);
  const transcript = await laptop.ok(["log", "bystander"]);
  const known = {
    sessions: [...Object.keys(targets(laptop, repo)), "open", "copy", "sec", "x", "nosuch/x"],
    folders: [repo, repo, laptop.work, laptop.work, "~/work", outside, `${laptop.work}/../outside`],
    objects: (await here("git rev-parse HEAD HEAD^{tree} HEAD:src/file")).split("\n"),
    repo,
    archive: laptop.path("archive"),
    hostUrl: (await box.listen()).url,
    heard: { id: [], promptId: [], sessionId: [], parcel: [] },
  };
  const generate = new FromSchema(callHints(random, laptop, known), laptop.path("work/junk"), random);

  /** Puts back whichever targets the last round has ended or changed, and removes what it started. */
  const made = new Map();
  async function restoreTargets() {
    const { sessions } = await api("list", { all: true, fresh: true });
    const fits = (session) =>
      made.get(session.sessionId) === `${session.ref} ${session.status} ${session.policy}`;
    for (const session of sessions.filter((one) => one.name !== "bystander" && !fits(one))) {
      const ref = `${session.host ? `${session.host}/` : ""}${session.sessionId}`;
      await api("kill", { session: ref, purge: true, discard: true });
    }
    const kept = sessions.filter(fits).map(({ ref }) => ref);
    for (const [ref, [start, text]] of Object.entries(targets(laptop, repo))) {
      if (kept.includes(ref)) continue;
      await api("start", { name: ref.split("/").at(-1), ...start });
      const send = (promptId) => api("send", { session: ref, prompt: [{ type: "text", text }], promptId });
      await send();
      const { session } = await api("wait", { session: ref });
      if (session.status === "waiting") await send("p");
      made.set(session.sessionId, `${ref} ${session.status} ${session.policy}`);
    }
  }
  await restoreTargets();
  await api("export", { session: "copy", file: known.archive });

  const [tally, succeeded] = [new Tally(), new Set()];
  for (const [who, [role, connect]] of Object.entries(CALLERS)) {
    const principal = principalFor(role);
    const wire = await connect(laptop, bystander.sessionId);
    const config = read(configFile);
    const checkout =
      async () => [await filesIn(laptop, outside), await filesIn(laptop, repo), await here(GIT_STATE)];
    const files = await checkout();
    for (let noise = 0; noise < runs(50); noise++) wire.send(random.json());

    for (let round = 0; round < runs(2); round++) {
      const { sessionId: secretId } = (await api("info", { session: "secret" })).session;
      const guarded = CALLS.filter(({ name }) => name in GUARDED);
      let before = await state();
      for (const call of random.shuffled([...CALLS, ...guarded, ...guarded, ...guarded])) {
        const isOpen = may(principal, call.access);
        if (call.name === "stop" && isOpen) continue;
        const { params, isBent } = paramsFor(
          call,
          generate,
          validCalls(random, known, before.sessions)[call.name],
        );
        const input = [who, call.name, params];
        const answer = await wire.cancelledAfter(WAITS[call.name], call.wireName, params)
          .catch((cause) => Promise.reject(new Error(`No answer to ${show(input)}`, { cause })));
        const reason = tally.add(reasonOf(answer.error, input));
        const after = await state();
        try {
          if (isBent) assert.match(reason, /^(rpc\.invalid_params|name\.invalid)$/);
          else if (!isOpen) assert.equal(reason, "access.denied");
          if (!may(principal, "unshared") && !show(params).includes(secretId)) {
            assert.doesNotMatch(JSON.stringify(answer), RegExp(`${secretId}|classified`));
          }
          if (reason === "ok") call.result?.parse(answer.result);
          assertWithinAccess(principal, params, before, after);
        } catch (cause) {
          throw new Error(`${show(input)} gave ${show(answer)}`, { cause });
        }
        if (reason === "ok") succeeded.add(call.name);
        hear(known.heard, answer.result);
        before = after;
        if (after.config === config) continue;
        laptop.writeConfig(config);
        // A host that was removed has lost its tokens.
        await api("host_add", { name: "box", ...(({ port: _, ...link }) => link)(await box.listen()) });
        before = await state();
      }
      await until(async () => (await api("hosts", { dial: "box" })).hosts.some((host) => host.connected));
      await restoreTargets();
    }

    const mayAllow = may(principal, "allow", { relay: "person", byEditor: false });
    if (!mayAllow) assert.ok(!existsSync(laptop.path("allowed")), `a request was allowed by ${who}`);
    await laptop.exec(["rm", "-f", laptop.path("allowed")]);
    if (!may(principal, "checkout")) assert.deepEqual((await checkout()).slice(0, 2), files.slice(0, 2));
    wire.close();
  }

  const never = CALLS.map(({ name }) => name).filter((name) => !succeeded.has(name));
  if (Deno.env.get("TALLY")) console.log(`never succeeded: ${never}`);
  assert.ok(never.length < CALLS.length / 5, `these never succeeded: ${never}`);
  tally.assertReached("policy.person_required", "permission.person_required", "remote.cwd_outside_roots");
  assert.deepEqual([await laptop.ok(["log", "bystander"]), namesIn(untouched)], [transcript, []]);
  const expected = /^(\.(acpmux|cache|gitconfig|local|profile|tty-.*)|archive.*|bin|outside|untouched|work)$/;
  for (const { home } of [laptop, box]) {
    assert.deepEqual(namesIn(home).filter((name) => !expected.test(name)), []);
  }
  for (const check of unharmed) await check();
});
