/** Who gets in to the page's listener, and what a paired device may do. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { paste } from "../support/callers.ts";
import { connect, http, newDevice, pairedDevice } from "../support/device.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { pairingLink } from "../support/page.ts";
import { asPerson, pty } from "../support/pty.ts";
import { needs, test, until } from "../support/world.ts";

const SCRIPT = needs("script");
const outcome = ({ error }) => error ? error.data.reason : "yes";
const ASK = `ask ${JSON.stringify({ kind: "execute", title: "Test", rawInput: { command: "npm test" } })}`;

test("only a person turns the page on, and only at an address that is safe", SCRIPT, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const { data } = await laptop.refused(["web", "--listen", "127.0.0.1:0"]);
  assert.equal(data.reason, "permission.person_required");
  for (
    const [flags, reason] of [
      [["--listen", "0.0.0.0:0"], "listen.insecure"],
      [["--listen", "nonsense"], "listen.address_invalid"],
      [["--url", "http://phone.test"], "web.url_invalid"],
      [["--url", "https://phone.test/acpmux"], "web.url_invalid"],
    ]
  ) {
    assert.equal(
      JSON.parse((await asPerson(laptop, ["web", "--json", ...flags])).output).error.data.reason,
      reason,
    );
  }
  assert.deepEqual(await laptop.json(["web", "ls"]), { url: null, listen: null, devices: [] });

  const browser = laptop.write(
    "bin/browser",
    '#!/bin/sh\necho "$1" >~/opened.new; mv ~/opened.new ~/opened\n',
    { mode: 0o755 },
  );
  const { output } = await pty(laptop, `${data.try}; until [ -e ~/opened ]; do sleep 0.1; done`, {
    env: { BROWSER: browser },
  }).done();
  const [, url, code] =
    /█[^]*Link {2}(\S+)\nCode {2}(\w{4}-\w{4})\n[^]*tailscale serve[^]*sleeps[^]*daemon install/.exec(output);
  assert.ok(url.endsWith(`/#pair=${code}`));
  assert.equal(Deno.readTextFileSync(laptop.path("opened")), `${url}\n`);
  assert.deepEqual(Object.keys(await pairingLink(laptop)), ["url", "code", "expiresAt"]);

  await laptop.killDaemon();
  const { url: origin } = await laptop.json(["web", "ls"]);
  assert.ok(url.startsWith(origin));
  assert.equal((await http(origin)).status, 200);
  await laptop.ok(["web", "off"]);
  await assert.rejects(http(origin), /ECONNREFUSED/);
  assert.ok(JSON.parse((await asPerson(laptop, ["web", "--json"])).output).url.startsWith(origin));
});

test("a code works once, and five wrong tries void it", SCRIPT, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  for (const [wrongTries, expected] of [[4, "yes"], [5, "web.code_invalid"]]) {
    const { url, code } = await pairingLink(laptop);
    const [device, second] = await Promise.all([1, 2].map(() => newDevice(new URL(url).origin)));
    for (let n = 0; n < wrongTries; n++) {
      assert.equal(outcome(await device.pair("0000-0000")), "web.code_invalid");
    }
    assert.equal(
      outcome(await device.pair(code.toLowerCase().replace("-", " "), "Zoë's \x1b[2J phone")),
      expected,
    );
    assert.equal(outcome(await second.pair(code)), "web.code_invalid");
    assert.equal(outcome(await second.challenge()), "web.device_unknown");
    assert.equal(
      (await laptop.exec(["grep", "-rE", code.replace("-", "-?"), laptop.acpmuxHome, "-D", "skip"])).code,
      1,
    );
  }
  assert.deepEqual((await laptop.json(["web", "ls"])).devices.map(({ name }) => name), ["zoe-s-2j-phone"]);
});

test(
  "the listener gives a stranger its own files and nothing else, and rm cuts a device off",
  SCRIPT,
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const { token, peerToken } = await laptop.listen();
    const device = await pairedDevice(laptop, "phone");
    const { origin } = device;
    const { headers } = await http(origin);
    assert.match(
      headers["content-security-policy"],
      /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    assert.equal(headers["set-cookie"], undefined);
    const body = JSON.stringify({ key: device.key });
    for (
      const [path, options, status] of [
        ["/page.js", {}, 200],
        ["/%2e%2e/config.json", {}, 404],
        ["/", { headers: { host: "rebound.test" } }, 403],
        ["/challenge", { body }, 403],
        ["/challenge", { body, headers: { origin: "http://127.0.0.1:1" } }, 403],
        ["/challenge", { body, headers: { origin } }, 200],
        ["/pair", { body: "x".repeat(2000), headers: { origin } }, 413],
        ["/pair", { body: "{", headers: { origin } }, 400],
      ]
    ) {
      assert.equal(
        (await http(origin + path, options)).status,
        status,
        JSON.stringify([path, options]).slice(0, 100),
      );
    }

    const [stranger, used] = [await newDevice(origin), await device.proof()];
    assert.equal(typeof await connect(origin, used), "object");
    for (
      const [proof, more, status] of [
        [used, {}, 401],
        [await stranger.sign((await device.challenge()).challenge), {}, 401],
        [await device.proof("https://other.test"), {}, 401],
        [await device.proof("http://127.0.0.1:1"), { origin: "http://127.0.0.1:1" }, 403],
        [token, { "authorization": `Bearer ${token}`, "x-acpmux-peer-token": peerToken }, 401],
      ]
    ) assert.equal(await connect(origin, proof, more), status);

    const statuses = [];
    while (statuses.length < 450 && statuses.at(-1) !== 429) {
      statuses.push(
        (await http(`${origin}/none`)).status,
      );
    }
    assert.equal(statuses.at(-1), 429);
    const early = await device.proof();
    assert.match(await laptop.ok(["__complete", "zsh", "acpmux web rm "]), /phone/);
    assert.match(await laptop.ok(["__complete", "zsh", "acpmux web --"]), /--listen/);
    assert.equal((await laptop.refused(["web", "rm", "phon"])).data.reason, "web.device_unknown");
    await laptop.ok(["web", "rm", "phone"]);
    await device.closed;
    await (await connect(origin, early)).closed;
  },
);

hereAndOnHost("a device allows, and widens nothing", async ({ laptop, owner, start }) => {
  const ref = await start("s");
  const [session, host] = [ref, owner === laptop ? undefined : "box"];
  const { api, call } = await pairedDevice(laptop);
  await laptop.ok(["send", ref, "--no-wait", ASK]);
  await laptop.refused(["wait", ref]);
  const [{ id }] = (await laptop.json(["pending"])).pending;
  const [WIDENS, FIELD, DENIED] = ["policy.person_required", "remote.field_refused", "access.denied"];
  const TABLE = [
    ["set", { session, policy: "approve-all" }, WIDENS],
    ["set", { session, mode: "yolo" }, "mode.person_required"],
    ["set", { session, shared: true }, FIELD],
    ["rule_add", { session, rules: { allow: ["Bash(ls)"] }, relay: "person" }, WIDENS],
    ["rule_add", { session, rules: { deny: ["WebSearch"] } }, "yes"],
    ["rule_remove", { session, rules: { deny: ["WebSearch"] }, relay: "person" }, WIDENS],
    ["rule_add", { host, rules: { deny: ["Bash"] } }, WIDENS],
    ["queue", { session, release: true, relay: "person" }, "permission.person_required"],
    ["kill", { session, purge: true, discard: true }, FIELD],
    ["allow", { session, id, always: "session", rules: ["Bash(rm *)"] }, WIDENS],
    ["allow", { session, id, always: "folder" }, WIDENS],
    ["allow", { session, id, optionId: "is-always" }, WIDENS],
    ["start", { host, policy: "approve-all" }, "remote.policy_refused"],
    ["start", { host, allow: ["Bash(ls)"], relay: "person" }, "remote.policy_refused"],
    ["start", { host, mode: "yolo" }, "remote.mode_refused"],
    ["start", { host, cwd: owner.mkdir("outside") }, "remote.cwd_outside_roots"],
    ...[
      { env: { A: "b" } },
      { setup: "true" },
      { mcpServers: [{ name: "x", command: "true" }] },
      { sync: true, cwd: laptop.work },
      { resume: "x" },
      { orchestrate: true },
    ]
      .map((options) => ["start", { host, ...options }, FIELD]),
    ["start", { host, name: "made" }, "yes"],
    ...[
      ["check", { session, checkId: crypto.randomUUID(), command: "true" }],
      ["files", { session, query: "" }],
      ["conversations", { host }],
      ["apply", { session, cwd: laptop.work }],
      ["move_pack", { session, haves: [] }],
      ["root_add", { path: laptop.path("more") }],
      ["token", {}],
      ["web_pair", {}],
      ["web_devices", {}],
    ].map((row) => [...row, DENIED]),
    ["allow", {
      session,
      id,
      always: "session",
      rules: (await api("rule_suggest", { session, id })).result.rules,
    }, "yes"],
  ];
  for (const [method, params, expected] of TABLE) {
    assert.equal(outcome(await api(method, params)), expected, `${method} ${JSON.stringify(params)}`);
  }
  const asEditor = await call("session/new", {
    cwd: laptop.work,
    mcpServers: [],
    _meta: { acpmux: { peer: host, setup: "true" } },
  });
  assert.equal(outcome(asEditor), FIELD);
  assert.equal((await laptop.json(["send", ref, ASK])).reply, "allowed");
  assert.equal((await laptop.json(["info", ref])).policy, "ask");
});

test(
  "a device starts in a folder that has a session, and a refusal has the command that works",
  SCRIPT,
  async (world) => {
    const laptop = scriptedMachine(world, "laptop", { permissionPolicy: "approve-all" });
    const { api } = await pairedDevice(laptop);
    const cwd = laptop.path("elsewhere/app");
    const { data } = (await api("start", { cwd, name: "first" })).error;
    assert.deepEqual([data.reason, existsSync(cwd)], ["remote.cwd_outside_roots", false]);
    await paste({ data }, laptop);
    assert.equal((await laptop.json(["info", "first"])).policy, "ask");
    assert.equal((await api("start", { cwd })).result.session.policy, "ask");
    await api("kill", { session: "first" });
    assert.equal((await api("start", { name: "first", ensure: true })).result.session.status, "ready");
    for (const other of [laptop.path("elsewhere"), laptop.mkdir("elsewhere/app/sub")]) {
      assert.equal(outcome(await api("start", { cwd: other })), "remote.cwd_outside_roots");
    }
  },
);

test(
  "a broken list of devices is named and left alone, and one that an editor has saved is read",
  SCRIPT,
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const { origin } = await pairedDevice(laptop, "phone");
    const file = `${laptop.acpmuxHome}/devices.json`;
    const good = Deno.readTextFileSync(file);
    await laptop.ok(["daemon", "stop"]);
    Deno.writeTextFileSync(file, good.slice(0, 50));
    assert.match((await laptop.refused(["web", "ls"])).message, /devices\.json/);
    assert.match((await laptop.json(["daemon", "status"])).problems.join(), /devices\.json/);
    assert.equal(Deno.readTextFileSync(file), good.slice(0, 50));
    Deno.writeTextFileSync(file, `\ufeff${good.replaceAll("\n", "\r\n")}`);
    await laptop.ok(["daemon", "restart"]);
    assert.equal((await laptop.json(["web", "ls"])).devices[0].name, "phone");
    await until(async () => (await http(origin)).status === 200);
  },
);

test(
  "a preset takes nothing to a host that a device could not give, and no refusal has its secrets",
  SCRIPT,
  async (world) => {
    const presets = {
      env: { env: { K: "the-secret" } },
      setup: { setup: "touch ran" },
      plain: { model: "large" },
    };
    const [laptop, box] = [scriptedMachine(world, "laptop", { presets }), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    const { api } = await pairedDevice(laptop);
    for (const preset of ["env", "setup"]) {
      const { error } = await api("start", { host: "box", preset });
      assert.equal(error.data.reason, "remote.field_refused");
      assert.doesNotMatch(JSON.stringify(error), /the-secret/);
      if (preset === "setup") await paste(error, laptop);
    }
    assert.equal((await api("start", { host: "box", preset: "plain" })).result.session.model, "large");
  },
);
