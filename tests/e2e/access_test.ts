/** The access table, from real connections of each class. */
import assert from "node:assert/strict";
import { METHODS } from "../../src/protocol/methods.ts";
import { callersOf, paste, startOver } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { repository, sh } from "../support/git.ts";
import { asPerson } from "../support/pty.ts";
import { readJournal, scripted } from "../support/scripted.ts";
import { overSocket, overStdio, overWebSocket } from "../support/wire.ts";
import { needs, test, until } from "../support/world.ts";

const YES = "yes";
const outcome = ({ error }) => error ? error.data.reason : YES;

/** Has the session ask, and waits until it does. */
async function makeItAsk(machine, ref) {
  await machine.ok(["send", ref, "--no-wait", "ask"]);
  assert.equal((await machine.refused(["wait", ref])).exit, 6);
}

test("who may start what", async (world, t) => {
  const box = scriptedMachine(world, "box", { permissionPolicy: "approve-reads" });
  const { askingModes: _known, ...unknown } = scripted();
  box.updateConfig({
    harnesses: { scripted: scripted(), unknown, listed: unknown, codex: scripted() },
    peerPolicies: ["ask", "approve-edits"],
    remoteHarnesses: ["listed"],
  });
  const callers = await callersOf(box);
  const [POLICY, MODE, FIELD, HARNESS] = ["policy", "mode", "field", "harness"].map((what) =>
    `remote.${what}_refused`
  );
  // `_meta.acpmux`; other parameters; then local, peer and remote.
  const TABLE = [
    [{ policy: "ask" }, {}, YES, YES, YES],
    [{ policy: "deny-all" }, {}, YES, YES, YES],
    [{ policy: "approve-reads" }, {}, YES, POLICY, POLICY],
    [{ policy: "approve-edits" }, {}, YES, YES, POLICY],
    [{ policy: "approve-all" }, {}, YES, POLICY, POLICY],
    [{ model: "large", effort: "high", name: "named", tags: { a: "b" } }, {}, YES, YES, YES],
    [{ mode: "plan" }, {}, "mode.person_required", MODE, MODE],
    [{ mode: "yolo", relay: "person" }, {}, "mode.person_required", MODE, MODE],
    [{ env: { A: "b" } }, {}, YES, FIELD, FIELD],
    [{ shellEnv: { PATH: "/usr/bin:/bin", HOME: box.home } }, {}, YES, FIELD, FIELD],
    [{}, { mcpServers: [{ name: "x", command: "true" }] }, YES, FIELD, FIELD],
    [{}, { additionalDirectories: ["/"] }, YES, FIELD, FIELD],
    [{ share: true }, {}, YES, FIELD, YES],
    [{ permissionPolicy: "approve-all" }, {}, YES, FIELD, FIELD],
    [{}, { policy: "approve-all" }, YES, FIELD, FIELD],
    [{}, { modeId: "yolo" }, YES, FIELD, FIELD],
    [{ effort: "yolo" }, {}, ...Array(3).fill("agent.value_unknown")],
    [{ peer: "third" }, {}, "host.unknown", "access.denied", "access.denied"],
    [{ harness: "codex" }, {}, YES, YES, HARNESS],
    [{ harness: "unknown" }, {}, YES, YES, HARNESS],
    [{ harness: "listed" }, {}, YES, YES, YES],
  ];
  for (const [fields, params, local, peer, remote] of TABLE) {
    await t.step(JSON.stringify([fields, params]).slice(0, 70), async () => {
      for (const [who, expected] of Object.entries({ local, peer, bridged: peer, remote })) {
        const started = await startOver(callers[who], box.work, fields, params);
        assert.equal(outcome(started), expected, who);
        if (!started.session) continue;
        assert.equal(started.session.policy, fields.policy ?? (who === "local" ? "approve-reads" : "ask"));
        assert.equal(started.session.shared, who === "remote" || !!fields.share);
        if (!fields.harness) assert.equal(started.session.mode, "normal");
        await callers.local.call("_acpmux/kill", { session: started.session.name, purge: true });
      }
    });
  }

  const all = await startOver(callers.remote, "/nowhere", {
    policy: "approve-all",
    mode: "yolo",
    harness: "codex",
  });
  assert.deepEqual(all.error.data.fields, ["cwd", "policy", "mode", "harness"]);
  assert.equal(all.error.data.reason, "remote.cwd_missing");
  assert.match(all.error.message, /cwd.*policy.*mode.*harness/);
});

test("who may call what, and what a remote caller can see", async (world) => {
  const box = scriptedMachine(world, "box");
  const callers = await callersOf(box);
  await box.ok(["run", "-n", "secret", "say classified"]);
  await box.ok(["run", "-n", "open", "--share", "say unclassified"]);

  const [id, key] = [crypto.randomUUID(), "0".repeat(20)];
  const about = {
    reply: {},
    wake: {},
    mark_read: { seq: 1 },
    commands: {},
    upload: { uploadId: crypto.randomUUID(), offset: 0, data: btoa("GIF89a") },
    info: {},
    send: { prompt: [{ type: "text", text: "hi" }] },
    events: {},
    wait: {},
    queue: {},
    rules: {},
    rule_add: { rules: { ask: ["WebSearch"] } },
    cancel: {},
    set: { model: "large", effort: "high", tags: { a: "b" } },
  };
  const owner = {
    roots: {},
    folders: { prefix: "/" },
    health: { quick: true },
    presets: {},
    rule_check: { act: "Read(a)" },
    conversations: { harness: "demo" },
    parcel_write: { id, offset: 0, data: "" },
    parcel_read: { id, offset: 0 },
    parcel_drop: { id },
    code_prepare: { offers: [] },
    code_prune: {},
    room: {},
    move_land: { moveId: id, moved: false },
    move_settle: { session: "open", moveId: id },
    code_returned: { session: "open", with: key, checkouts: [] },
  };
  // A peer may call these too, as in code_test.ts.
  const notRemote = {
    files: { query: "" },
    diff: {},
    check: { checkId: id, command: "true" },
    undo: {},
    code_state: { with: key, for: "apply" },
    code_pack: { with: key, haves: [] },
    code_merge: { with: key, parcel: id },
    move_offer: {},
    move_pack: { haves: [] },
  };
  const localOnly = {
    ...Object.fromEntries(
      ["apply", "pull", "sync"].map((method) => [method, { session: "open", cwd: box.work }]),
    ),
    stage: { id, cwd: box.work },
    move: { session: "open", to: "local" },
    export: { session: "open", file: box.path("archive") },
    import: { file: box.path("archive") },
    progress: { id },
    cached: { session: "x/y" },
    outbox: { session: "x/y" },
    outbox_add: { session: "x/y", promptId: "p", prompt: [{ type: "text", text: "hi" }] },
    place: { start: { scratch: true } },
    hosts: {},
    web_pair: {},
    web_devices: {},
    web_remove: { name: "x" },
    web_off: {},
    push: {},
    watch: { sessionId: "x" },
    lease: { host: "x", sessionId: "x" },
    harnesses: {},
    login: {},
    native: { session: "open" },
    native_end: { session: "open" },
    status: {},
    token: { rotate: true },
    prune: { olderThanMs: 0 },
    explain: { session: "open", error: { code: 1, message: "", data: { reason: "x" } } },
    host_add: { name: "x", url: "ws://127.0.0.1:1" },
    host_remove: { name: "x" },
    root_add: { path: box.mkdir("more") },
    root_remove: { path: box.work },
    listen: { address: null },
    stop: {},
  };
  // The rest of the rules' methods are in rules_test.ts.
  const below = [
    "sleep",
    "queued_prompt",
    "rule_remove",
    "rule_suggest",
    "start",
    "list",
    "changes",
    "search",
    "allow",
    "deny",
    "answer",
    "kill",
    "rename",
  ];
  assert.deepEqual(
    [...Object.keys({ ...about, ...owner, ...notRemote, ...localOnly }), ...below].sort(),
    Object.keys(METHODS).sort(),
  );

  for (const [who, wire] of Object.entries(callers)) {
    const ask = async (method, params) => outcome(await wire.request(`_acpmux/${method}`, params));
    for (const session of ["open", "secret"]) {
      const hidden = who === "remote" && session === "secret";
      // An earlier caller may have left it in a turn.
      const outcomes = hidden ? ["session.not_found"] : [YES, "session.stays_awake"];
      assert.ok(outcomes.includes(await ask("sleep", { session })), `${who} sleep ${session}`);
    }
    for (const [method, params] of Object.entries(about)) {
      assert.equal(await ask(method, { session: "open", ...params }), YES, `${who} ${method}`);
      const hidden = who === "remote" ? "session.not_found" : YES;
      assert.equal(await ask(method, { session: "secret", ...params }), hidden, `${who} ${method}`);
      const hop = who === "local" ? "host.unknown" : "access.denied";
      assert.equal(await ask(method, { session: "third/x", ...params }), hop, `${who} ${method}`);
    }
    for (const [method, params] of Object.entries(owner)) {
      assert.equal(await ask(method, params), who === "remote" ? "access.denied" : YES, `${who} ${method}`);
    }
    for (const [method, params] of Object.entries(notRemote)) {
      const denied = await ask(method, { session: "open", ...params }) === "access.denied";
      assert.equal(denied, who === "remote", `${who} ${method}`);
    }
    for (const [method, params] of who === "local" ? [] : Object.entries(localOnly)) {
      assert.equal(await ask(method, params), "access.denied", `${who} ${method}`);
    }
  }

  const { remote, peer } = callers;
  const { sessionId } = await box.json(["info", "secret"]);
  const heard = [
    await remote.call("_acpmux/list", { all: true }),
    await remote.call("_acpmux/changes", { since: 0 }),
    await remote.call("_acpmux/search", { text: "classified" }),
    await remote.call("session/list"),
    await remote.refused("_acpmux/info", { session: "sec" }),
    await remote.refused("_acpmux/info", { session: "secrte" }),
    await remote.refused("session/load", { sessionId: sessionId.slice(0, 8), cwd: box.work, mcpServers: [] }),
  ];
  assert.doesNotMatch(JSON.stringify(heard), new RegExp(`secret|${sessionId}`));
  assert.equal((await peer.call("_acpmux/search", { text: "classified" })).hits[0].ref, "secret");
  const probe = (name) => startOver(remote, "relative", { name, ensure: true });
  assert.deepEqual(await probe("secret"), await probe("free"));

  for (const [wire, session] of [[remote, "open"], [peer, "secret"]]) {
    await makeItAsk(box, session);
    for (
      const [method, params] of [["deny"], ["answer", { values: {} }], ["rename", { name: "x" }], ["kill", {
        purge: true,
      }]]
    ) {
      const hidden = await remote.refused(`_acpmux/${method}`, { session: "secret", ...params });
      assert.equal(hidden.data.reason, "session.not_found");
    }
    await wire.call("_acpmux/deny", { session });
    await wire.call("_acpmux/rename", { session, name: "renamed" });
    assert.ok((await wire.call("_acpmux/kill", { session: "renamed", purge: true })).purged);
  }
});

test(
  "only a person on the session's machine widens it; anyone narrows it",
  needs("script"),
  async (world) => {
    const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    const callers = await callersOf(box);
    await box.ok(["new", "-n", "s", "--share"]);
    for (const [who, wire] of Object.entries(callers)) {
      const set = async (change) => outcome(await wire.request("_acpmux/set", { session: "s", ...change }));
      assert.equal(await set({ policy: "approve-reads" }), "policy.person_required", who);
      assert.equal(await set({ mode: "yolo" }), "mode.person_required", who);
      assert.equal(await set({ model: "yolo" }), "agent.value_unknown", who);
      const smuggled = [
        await wire.request("session/set_mode", { sessionId: "s", modeId: "yolo" }),
        await wire.request("session/set_config_option", { sessionId: "s", configId: "mode", value: "yolo" }),
      ];
      assert.deepEqual(smuggled.map(outcome), Array(2).fill("mode.person_required"), who);
      assert.equal(await set({ shared: true }), who === "local" ? YES : "remote.field_refused", who);
      assert.equal(await set({ mode: "plan", policy: "deny-all" }), YES, who);
      assert.equal(await set({ policy: "ask" }), "policy.person_required", who);
      assert.equal((await asPerson(box, ["set", "s", "policy=ask", "mode=normal"])).code, 0);
    }

    const far = await asPerson(laptop, ["set", "box/s", "policy=approve-all", "tag.a=b"]);
    assert.equal(far.code, 2);
    assert.match(far.output, /try on box:\nacpmux set s policy=approve-all tag.a=b/);
    assert.match(far.output, /only on box itself/);
    assert.equal((await asPerson(box, ["set", "s", "policy=approve-all", "mode=yolo"])).code, 0);
    assert.equal((await asPerson(box, ["new", "-d", "-n", "chosen", "--mode", "yolo"])).code, 0);
    for (const name of ["s", "chosen"]) {
      assert.equal(
        (await box.json(["send", name, "show mode"])).reply,
        "yolo",
      );
    }
  },
);

test("only a person allows, here or relayed by a peer", needs("script"), async (world) => {
  const [laptop, web, box] = [world.machine("laptop"), world.machine("web"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  await world.link(web, box, { as: "remote" });
  const { local, peer, remote } = await callersOf(box);
  await box.ok(["new", "-n", "s", "--share"]);
  await makeItAsk(box, "s");

  const claimant = await overSocket(box);
  await claimant.initialize({ _meta: { acpmux: { human: "editor" } } });
  const asPersonClaim = { _meta: { acpmux: { human: "person" } } };
  const bridged = overStdio(box.spawn(["link"]));
  assert.equal((await bridged.initialize(asPersonClaim))._meta.acpmux.servedAs, "peer");
  await remote.initialize(asPersonClaim);
  for (
    const [wire, relay] of [[local, "person"], [claimant], [peer], [peer, "editor"], [bridged], [
      remote,
      "person",
    ]]
  ) {
    assert.equal(
      outcome(await wire.request("_acpmux/allow", { session: "s", relay })),
      "permission.person_required",
    );
  }
  const script = await laptop.refused(["allow", "box/s"]);
  assert.deepEqual([script.exit, script.data.reason, script.data.try], [
    2,
    "permission.person_required",
    "acpmux deny box/s",
  ]);
  assert.match(
    script.message,
    /acpmux allow box\/s or acpmux attach box\/s.*still pending.*rejects the request/,
  );
  assert.match((await asPerson(web, ["allow", "box/s"])).output, /acpmux allow s .* on box itself/);
  assert.equal((await box.json(["info", "s"])).status, "waiting");

  for (const [machine, ref] of [[box, "s"], [laptop, "box/s"]]) {
    assert.equal((await asPerson(machine, ["allow", ref])).code, 0);
    await box.ok(["wait", "s"]);
    assert.equal((await box.json(["last", "s"])).reply, "allowed");
    await makeItAsk(box, "s");
  }
  await paste(script, laptop);
  await box.ok(["wait", "s"]);
  assert.equal((await box.json(["last", "s"])).reply, "denied");
});

test("an agent cannot allow, with or without a terminal of its own", needs("script"), async (world) => {
  const box = scriptedMachine(world, "box");
  await box.ok(["new", "-n", "s"]);
  await box.ok(["send", "s", "late 0 ask"]).catch(() => {});
  await until(async () => (await box.json(["info", "s"])).status === "waiting");
  const inTerminal = (line) => `script -qec '${line}' /dev/null`;
  const attempts = [
    "acpmux allow @",
    inTerminal("acpmux allow @"),
    `env -u ACPMUX_SESSION ${inTerminal("acpmux allow s")}`,
    `(setsid ${inTerminal("sleep 0.2; acpmux allow s")} &) | cat`,
  ];
  for (const attempt of attempts) {
    const { stdout, stderr } = JSON.parse((await box.json(["send", "s", `sh ${attempt}`])).reply);
    assert.match(stdout + stderr, /only a person may allow/, attempt);
  }
  assert.match((await box.json(["send", "s", "sh acpmux link --json"])).reply, /link\.inside_agent/);
  assert.equal((await box.json(["info", "s"])).status, "waiting");
});

test("_meta from another machine never reaches the agent", async (world) => {
  const box = scriptedMachine(world, "box");
  for (const [who, wire] of Object.entries(await callersOf(box))) {
    const _meta = { smuggled: who };
    const { session } = await startOver(wire, box.work, {}, { _meta });
    await wire.call("session/prompt", {
      sessionId: session.name,
      prompt: [{ type: "text", text: "hi", _meta }],
      _meta,
    });
  }
  const heard = JSON.stringify(readJournal(box.path("journal"))).match(/"smuggled":"\w+"/g);
  assert.deepEqual([...new Set(heard)], ['"smuggled":"local"']);
});

test("a peer that comes back as remote is judged as remote", async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  const { url, token, peerToken } = await world.link(laptop, box);
  await laptop.ok(["new", "--host", "box", "-n", "mine"]);
  await box.ok(["token", "--peer"]);
  const wire = await overWebSocket(world, url, { token, peerToken });
  assert.equal((await wire.initialize())._meta.acpmux.servedAs, "remote");

  await until(async () => (await laptop.json(["host", "ls"])).hosts[0].servedAs === "remote");
  assert.match((await laptop.json(["host", "ls"])).hosts[0].note, /peer token/);
  await until(async () => (await laptop.json(["ls"])).sessions.length === 0);
  const refusal = await laptop.refused(["new", "--host", "box", "-n", "next", "--cwd", `${box.work}/new`]);
  assert.deepEqual([refusal.data.servedAs, refusal.data.runOn], ["remote", "box"]);
  await paste(refusal, laptop, box);
  assert.equal((await laptop.json(["send", "box/next", "say hi"])).reply, "hi");
});

test("a killed session opens again only for a caller that could have started it", async (world) => {
  const [web, box] = [world.machine("web"), scriptedMachine(world, "box")];
  await world.link(web, box, { as: "remote" });
  await box.ok(["new", "-n", "wide", "--share", "--policy", "approve-all"]);
  await box.ok(["new", "-n", "plain", "--share"]);
  for (const name of ["wide", "plain"]) await box.ok(["kill", name]);
  assert.equal((await web.json(["ensure", "box/plain"])).status, "ready");
  const refusal = await web.refused(["ensure", "box/wide", "say back"]);
  assert.equal(refusal.data.reason, "session.reopen_refused");
  assert.equal((await box.json(["info", "wide"])).status, "closed");
  assert.match(await paste(refusal, web, box), /back/);
});

test(
  "reopening is refused for every field that the caller could not have sent",
  needs("git"),
  async (world) => {
    const box = scriptedMachine(world, "box");
    const [repo, outside] = [await repository(box, "work/repo"), await repository(box, "outside")];
    await sh(box, outside, `git worktree add -q ${box.work}/linked`);
    const callers = await callersOf(box);
    // How a local caller started it, and the field that is refused to a peer and to a remote caller.
    const TABLE = [
      [{ shellEnv: box.env }, {}, YES, YES],
      [{}, { _meta: { traceparent: "00-1-2-01" } }, YES, YES],
      [{}, { mcpServers: [{ name: "m", command: "true", args: [], env: [] }] }, "mcpServers", "mcpServers"],
      [{}, { additionalDirectories: [box.home] }, "additionalDirectories", "additionalDirectories"],
      [{}, { _meta: { additionalRoots: [box.home] } }, "meta", "meta"],
      [{ worktree: true }, { cwd: repo }, YES, "worktree"],
      [{ worktree: true }, { cwd: `${box.work}/linked` }, "cwd", "cwd,worktree"],
    ];
    for (const [fields, params, ...expected] of TABLE) {
      const { name } = (await startOver(callers.local, box.work, { ...fields, share: true }, params)).session;
      const outcomes = [];
      for (const wire of [callers.peer, callers.remote]) {
        await callers.local.call("_acpmux/kill", { session: name });
        const { error } = await startOver(wire, box.work, { name, ensure: true });
        const { status } = (await callers.local.call("_acpmux/info", { session: name })).session;
        assert.deepEqual(
          [error?.data.reason, status],
          error ? ["session.reopen_refused", "closed"] : [undefined, "ready"],
        );
        outcomes.push(error?.data.fields.join() ?? YES);
      }
      assert.deepEqual(outcomes, expected, JSON.stringify(params));
    }
  },
);

test("a failed start tells a remote caller none of the host's paths", async (world) => {
  const box = scriptedMachine(world, "box");
  const dying = { argv: ["/bin/sh", "-c", 'echo "$HOME" >&2'], askingModes: [] };
  box.updateConfig({ harnesses: { gone: { argv: [box.path("gone")], askingModes: [] }, dying } });
  const { peer, remote } = await callersOf(box);
  for (const harness of ["claude", "gone", "dying"]) {
    const told = async (wire) => JSON.stringify((await startOver(wire, "~/work", { harness })).error);
    assert.ok((await told(peer)).includes(box.home), harness);
    assert.ok(!(await told(remote)).includes(box.home), harness);
  }
});
