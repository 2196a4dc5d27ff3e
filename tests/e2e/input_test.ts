/** Files as people save them, malformed messages, and the limits. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { callersOf } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { promptsIn } from "../support/scripted.ts";
import { overSocket } from "../support/wire.ts";
import { test, until } from "../support/world.ts";

const SAVED = {
  clean: (text) => text,
  marked: (text) => `\ufeff${text}`,
  crlf: (text) => text.replaceAll("\n", "\r\n"),
  both: (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
};
const NOT_UTF8 = (text) => [Buffer.from(`\ufeff${text}`, "utf16le"), Buffer.from(text, "latin1")];

test("the config means the same however it is saved, and an edit keeps its comments", async (world) => {
  const laptop = world.machine();
  const [file, root] = [`${laptop.acpmuxHome}/config.json`, laptop.mkdir("données")];
  const text = '{\n  // où ça\n  "webRoots": ["~/données",],\n}\n';
  for (const [how, save] of Object.entries(SAVED)) {
    laptop.writeConfig(save(text));
    assert.deepEqual((await laptop.json(["root", "add", laptop.work])).roots, [root, laptop.work], how);
    assert.match(Deno.readTextFileSync(file), /\/\/ où ça/);
  }
  for (const bytes of NOT_UTF8(text)) {
    Deno.writeFileSync(file, bytes);
    assert.match((await laptop.refused(["root", "add", "~/x"])).message, /not UTF-8/);
  }
});

test("a wrong config is named by line, changes nothing, and is not overwritten", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["daemon", "start"]);
  const TABLE = [
    ['{\n"webRoot": []}', "config.invalid", /line 2: unknown key "webRoot"; did you mean "webRoots"/],
    ['{\r\n\r\n"permissionPolicy": "aks"}', "config.invalid", /line 3.*did you mean "ask"/],
    ['{"webRoots": ["relative"]}', "config.invalid", /absolute path/],
    ['{"webRoots": [],\n"webRoots": []}', "config.invalid", /line 2.*twice/],
    ['{"peers": {"a b": {"url": "ssh://x"}}}', "config.invalid", /peers/],
    ["{\n“webRoots”: []}", "config.invalid", /line 2/],
    ["[".repeat(100_000), "config.invalid", /line 1/],
    [" ".repeat((1 << 20) + 1), "config.too_large", /1 MiB/],
  ];
  for (const [text, reason, message] of TABLE) {
    laptop.writeConfig(text);
    const error = await laptop.refused(["root", "add", "~/x"]);
    assert.equal(error.data.reason, reason);
    assert.match(error.message, message);
    assert.equal(Deno.readTextFileSync(`${laptop.acpmuxHome}/config.json`), text);
  }
  const ran = await laptop.run(["run", "-q", "say last good"]);
  assert.equal(ran.stdout, "last good\n");
  assert.match(ran.stderr, /last good config stays in force/);
});

test("a prompt is the same however its file is saved", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const text = "déjà vu\n日本語\n";
  await laptop.ok(["new", "-n", "s"]);
  for (const save of Object.values(SAVED)) {
    await laptop.ok(["send", "s", "--prompt-file", laptop.write("tâche.md", save(text))]);
    await laptop.ok(["send", "s"], { stdin: save(text) });
  }
  assert.deepEqual(promptsIn(laptop.path("journal")), Array(8).fill(text));

  const refusal = (file) => laptop.refused(["send", "s", "--prompt-file", file]);
  for (const bytes of NOT_UTF8(text)) {
    Deno.writeFileSync(laptop.path("other"), bytes);
    assert.match((await refusal(laptop.path("other"))).message, /not UTF-8/);
  }
  for (const file of ["missing", laptop.work]) {
    assert.equal((await refusal(file)).data.reason, "prompt.unreadable");
  }
  Deno.writeTextFileSync(laptop.path("huge"), "x".repeat((64 << 20) + 1));
  assert.equal((await refusal(laptop.path("huge"))).data.reason, "message.too_large");
});

test("a malformed message gets a reason, and the connection goes on", async (world) => {
  const box = scriptedMachine(world, "box");
  const request = (method, params) => ({ jsonrpc: "2.0", id: "x", method, params });
  const TABLE = [
    ["{not json", -32700, "rpc.parse_error"],
    ["[]", -32600, "rpc.invalid_request"],
    ["null", -32600, "rpc.invalid_request"],
    [{ id: 1, method: "initialize" }, -32600, "rpc.invalid_request"],
    [request("no/such"), -32601, "rpc.method_not_found"],
    [request("_acpmux/constructor"), -32601, "rpc.method_not_found"],
    [request("session/new", { cwd: 7 }), -32602, "rpc.invalid_params"],
    [request("session/new", { _meta: { acpmux: { name: "../x" } } }), -32602, "name.invalid"],
    [request("session/prompt", { sessionId: "s", prompt: "text" }), -32602, "rpc.invalid_params"],
    [request("_acpmux/info", []), -32602, "rpc.invalid_params"],
    [
      `{"jsonrpc":"2.0","id":1,"method":"x","params":${"[".repeat(256)}${"]".repeat(256)}}`,
      -32602,
      "message.too_deep",
    ],
  ];
  const callers = await callersOf(box);
  for (const [who, wire] of Object.entries(callers)) {
    for (const [message, code, reason] of TABLE) {
      wire.send(message);
      const { error } = await wire.next(({ error }) => error);
      assert.deepEqual([error.code, error.data.reason], [code, reason], `${who}: ${JSON.stringify(message)}`);
    }
    await wire.call("_acpmux/list");
  }
  for (const wire of [callers.local, callers.remote]) wire.send("x".repeat((64 << 20) + 1));
  assert.equal((await callers.local.next(({ error }) => error)).error.data.reason, "message.too_large");
  assert.equal(await callers.remote.closed(), 1009);
  await callers.peer.call("_acpmux/list");
});

test("queues, tags, requests and open calls are bounded", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "--no-wait", "asks 101 && hang"]);
  await until(async () => (await laptop.json(["info", "s"])).pending.length === 100);
  assert.match(await laptop.ok(["log", "s"]), /cancelled by policy: Request 101/);

  const wire = await overSocket(laptop);
  for (let n = 0; n < 1000; n++) {
    await wire.call("_acpmux/send", { session: "s", prompt: [{ type: "text", text: `${n}` }] });
  }
  assert.equal((await laptop.refused(["send", "s", "one more"])).data.reason, "queue.full");
  const tags = Array.from({ length: 65 }, (_, n) => `tag.k${n}=v`);
  assert.equal((await laptop.refused(["set", "s", ...tags])).data.reason, "tags.too_many");
  const params = { session: "s", since: 1e9, wait: true };
  for (let id = 0; id <= 4096; id++) {
    wire.send({ jsonrpc: "2.0", id: `w${id}`, method: "_acpmux/events", params });
  }
  assert.equal((await wire.next(({ error }) => error)).error.data.reason, "rpc.too_many_calls");
  assert.equal((await laptop.json(["kill", "s"])).dropped, 1000);
});
