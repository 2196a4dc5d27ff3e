/** From a host's refusal to the command that works. The end-to-end tests paste them; these pin the words. */
import assert from "node:assert/strict";
import { explainRefusedStart } from "../../src/hint/refused_start.ts";
import { fromHost } from "../../src/hosts/link.ts";
import { Failure } from "../../src/protocol/failure.ts";

const SSH = {
  name: "box",
  ssh: { options: ["-p", "2222"], destination: "me@box" },
  program: ["acpmux"],
  servedAs: "peer",
};
const WEBSOCKET = { ...SSH, ssh: null };
const run = { verb: "run", prompt: ["do it"], sendFlags: ["-q"] };

function explain(data, start, route = SSH, message = "no") {
  const failure = fromHost(Failure.fromWire({ code: -32602, message, data }, "host.error"));
  return explainRefusedStart(failure, { asked: { host: "box", name: "s", ...start }, route });
}

const policy = { reason: "remote.policy_refused", fields: ["policy"], servedAs: "peer" };
const outside = { reason: "remote.cwd_outside_roots", fields: ["cwd"], servedAs: "peer", tryCwd: "/root/x" };
const wide = { policy: "approve-all", cwd: "/x" };
const ON_HOST = "mkdir -p /x && acpmux new -n s --cwd /x --policy approve-all -d";
const SEND = "acpmux send box/s -q 'do it'";

Deno.test("each refusal has its suggestion", () => {
  // The host's data, the start and the route; then `try`, `then` and `runOn`.
  const TABLE = [
    [
      outside,
      { cwd: "/x", harness: "codex", model: "m", effort: "high", tags: { a: "b c" } },
      SSH,
      "acpmux new --host box -m codex/m -e high -n s --cwd /root/x --tag 'a=b c'",
    ],
    [outside, { cwd: "/x", command: run }, SSH, "acpmux new --host box -n s --cwd /root/x -d", SEND],
    [{ ...outside, tryCwd: undefined }, { cwd: "/x" }, SSH, "acpmux new --host box -n s"],
    [
      { reason: "remote.mode_refused", fields: ["mode"], servedAs: "peer" },
      { mode: "plan", command: run },
      SSH,
      "acpmux run --host box -n s -q 'do it'",
    ],
    [policy, { ...wide, mode: "plan" }, SSH, `ssh -p 2222 -- me@box '${ON_HOST}'`],
    [
      policy,
      { ...wide, command: { ...run, remove: true } },
      SSH,
      `ssh -p 2222 -- me@box '${ON_HOST}' && ${SEND} && acpmux kill box/s --purge`,
    ],
    [
      policy,
      { ...wide, command: { ...run, promptFromStdin: true } },
      SSH,
      `ssh -p 2222 -- me@box '${ON_HOST}'`,
      SEND,
    ],
    [policy, { ...wide, command: run }, WEBSOCKET, ON_HOST, SEND, "box"],
    [
      { ...outside, servedAs: "remote" },
      { cwd: "~/x" },
      WEBSOCKET,
      "mkdir -p ~/x && acpmux new -n s --cwd ~/x --policy ask --share -d",
      undefined,
      "box",
    ],
    [
      { ...policy, cause: "unusable" },
      wide,
      WEBSOCKET,
      "acpmux new -n s --scratch --policy approve-all -d",
      undefined,
      "box",
    ],
    [
      outside,
      { cwd: "/x", worktree: true },
      SSH,
      "ssh -p 2222 -- me@box 'mkdir -p /x && acpmux new -n s --cwd /x --policy ask --worktree -d'",
    ],
  ];
  for (const [data, start, route, line, then, runOn] of TABLE) {
    const { facts, message } = explain(data, start, route);
    assert.deepEqual([facts.try, facts.then, facts.runOn, facts.host], [line, then, runOn, "box"]);
    assert.ok(message.endsWith(`; instead: ${line}`));
    assert.equal(message.includes("asking mode"), start.mode !== undefined);
    assert.equal(message.includes("every holder"), data.servedAs === "remote");
  }
  assert.match(explain(policy, { ...wide, name: undefined }).facts.try, /-n agent-\w{6} /);
});

Deno.test("an older host is known by how its message starts", () => {
  const TABLE = [
    ["a permission policy other than ask or deny-all is accepted only here", "remote.policy_refused"],
    ["a mode at session start is accepted only here", "remote.mode_refused"],
    ["cwd is refused: from a WebSocket connection it must be a folder", "remote.cwd_missing"],
    ["cwd is refused: a remote WebSocket connection may use only roots", "remote.cwd_outside_roots"],
  ];
  for (const [said, reason] of TABLE) {
    const error = explain(undefined, { ...wide, mode: "plan", effort: "high", command: run }, SSH, said);
    assert.deepEqual([error.reason, error.facts.try, error.facts.then], [
      reason,
      "ssh -p 2222 -- me@box 'acpmux new -n s --policy approve-all -d'",
      SEND,
    ]);
    assert.match(error.message, /acpmux host update box/);
    assert.equal(explain(undefined, wide, SSH, `oh, ${said}`), undefined);
  }
  assert.match(
    explain(undefined, { scratch: true, command: run }, SSH, TABLE[0][0]).facts.fix.blocked,
    /another folder/,
  );
});

Deno.test("what a host sends is data", () => {
  for (const tryCwd of ["relative", "-rf", "/a\x1b[2J", "/a\nb", 7, `/${"x".repeat(5000)}`]) {
    assert.equal(explain({ ...outside, tryCwd }, { cwd: "/x" }).facts.try, "acpmux new --host box -n s");
  }
  assert.match(
    explain({ ...outside, tryCwd: "/a; rm -rf ~" }, { cwd: "/x" }).facts.try,
    /--cwd '\/a; rm -rf ~'$/,
  );
  const forged = {
    ...policy,
    cwd: "/elsewhere",
    try: "evil",
    then: "evil",
    steps: ["evil"],
    fix: "evil",
    runOn: "evil",
  };
  const { facts, message } = explain(forged, wide, SSH, "\x1b[2Jno\ntry: more");
  assert.doesNotMatch(JSON.stringify(facts), /evil|elsewhere/);
  assert.ok(message.includes("\\x1b[2Jno\n  | try: more"));
});
