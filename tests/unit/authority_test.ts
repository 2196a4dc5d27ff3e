/** The access table, spelled out a second time so that no change to it goes unnoticed. */
import assert from "node:assert/strict";
import { may, principalFor, ROLES, RULES } from "../../src/guard/authority.ts";
import { judgeStart, mayGive } from "../../src/guard/start_check.ts";
import { METHODS } from "../../src/protocol/methods.ts";
import { START_OPTIONS } from "../../src/protocol/start_options.ts";

const HUMAN = "person editor";
const LOCAL = `${HUMAN} local`;
const OWNER = `${LOCAL} peer`;
const ANYONE = `${OWNER} remote device`;
const rolesThat = (holds) => Object.keys(ROLES).filter((role) => holds(principalFor(role))).join(" ");

// The action, who may take it, and the facts of the request.
const TABLE = [
  ...["start", "read", "drive"].map((action) => [action, ANYONE]),
  ...[
    "worktree",
    "scratchFolder",
    "unshared",
    "projectSettings",
    "errorDetails",
    "inspect",
    "presets",
    "attachFiles",
    "allowRulesApply",
    "changes",
  ].map((action) => [action, `${OWNER} device`]),
  ...["orchestrate", "conversations", "systemPrompt", "code"].map((action) => [action, OWNER]),
  ...["reachHosts", "sessionFolder"].map((action) => [action, `${LOCAL} device`]),
  ...["relayedForAllow", "push"].map((action) => [action, "device"]),
  ["pair", "person"],
  ...["defaultPolicy", "localOptions", "anyFolder", "reopenAny", "lease"].map((action) => [action, LOCAL]),
  ...["passMeta", "changeSharing", "administer", "checkout"].map((action) => [action, LOCAL]),
  ["nameMode", HUMAN],
  ["lendSshAgent", HUMAN],
  ["terminal", "person"],
  ["makeFolder", "peer device"],
  ["relay", "peer"],
  ["alwaysShared", "remote"],
  ["share", `${LOCAL} remote`],
  ["approvingPolicy", LOCAL, { policy: "approve-all", peerPolicies: ["approve-reads"] }],
  ["approvingPolicy", `${OWNER} device`, { policy: "approve-all", peerPolicies: ["approve-all"] }],
  ["unguardedHarness", `${OWNER} device`, { harness: "codex", remoteHarnesses: ["other"] }],
  ["unguardedHarness", ANYONE, { harness: "codex", remoteHarnesses: ["codex"] }],
  ["widenRules", "person"],
  ["applySettings", "person"],
  ...["approveSetup", "releaseQueue"].flatMap((
    action,
  ) => [[action, "person", { relay: "editor" }], [action, "person peer", { relay: "person" }]]),
  ["trustedFiles", LOCAL, { relay: "editor", peerPolicies: ["approve-edits"] }],
  ["trustedFiles", OWNER, { relay: "person", peerPolicies: [] }],
  ["trustedFiles", OWNER, { peerPolicies: ["approve-all"] }],
  ["startAllowing", LOCAL, { relay: "editor", peerPolicies: ["approve-edits"] }],
  ["startAllowing", OWNER, { relay: "person", peerPolicies: [] }],
  ["startAllowing", OWNER, { peerPolicies: ["approve-all"] }],
  ["addAllowRule", "person", { byEditor: false }],
  ["addAllowRule", "person device", { byEditor: false, proposed: true }],
  ["addAllowRule", HUMAN, { byEditor: true, relay: "editor" }],
  ["addAllowRule", "person peer", { byEditor: false, relay: "person" }],
  ["dropRestraint", "person", { byEditor: false, relay: "person", startedBy: "local" }],
  ["dropRestraint", HUMAN, { byEditor: true, startedBy: "peer" }],
  ["dropRestraint", "person peer", { byEditor: false, relay: "person", startedBy: "peer" }],
  ["widen", "person", { byEditor: false }],
  ["widen", HUMAN, { byEditor: true }],
  ["allow", "person device", { byEditor: false }],
  ["allow", `${HUMAN} device`, { byEditor: true }],
  ["allow", "person peer device", { byEditor: false, relay: "person" }],
  ["allow", "person device", { byEditor: false, relay: "editor" }],
  ["allow", `${HUMAN} peer device`, { byEditor: true, relay: "editor" }],
];

Deno.test("who may take each action", () => {
  assert.deepEqual(new Set(TABLE.map(([action]) => action)), new Set(Object.keys(RULES)));
  for (const [action, expected, facts] of TABLE) {
    assert.equal(rolesThat((who) => may(who, action, facts)), expected, JSON.stringify([action, facts]));
  }
});

Deno.test("a role that no rule lists may do nothing", () => {
  const later = { role: "later", servedAs: "local", human: "person" };
  assert.deepEqual(TABLE.filter(([action, , facts]) => may(later, action, facts)), []);
});

Deno.test("the methods and start options that are open to other machines", () => {
  const methods = (role) =>
    Object.keys(METHODS).filter((name) => may(principalFor(role), METHODS[name].access));
  const options = (role) => Object.keys(START_OPTIONS).filter((name) => mayGive(principalFor(role), name));
  const open =
    "start info send upload events wait queue allow deny answer cancel kill sleep wake rename set mark_read commands queued_prompt rules rule_add rule_remove list changes search reply";
  const code =
    "diff undo check parcel_write parcel_read parcel_drop code_prepare code_state code_pack code_returned code_merge " +
    "code_prune move_offer move_pack move_settle move_land";
  assert.equal(methods("remote").join(" "), open);
  assert.equal(
    methods("peer").join(" "),
    `${
      open.replace("commands", "commands files").replace("rules", "rules rule_check rule_suggest").replace(
        "list",
        `${code} list`,
      )
    } room roots folders health presets conversations`,
  );
  const [first, given, last] = [
    "host harness model effort name",
    "cwd scratch policy allow ask deny storeEnv systemPrompt questions showsQuestions",
    "parent ensure meta command relay startId lease",
  ];
  assert.equal(
    options("remote").join(" "),
    `${first} ${given.replace(" systemPrompt", "")} share tags ${last}`,
  );
  assert.equal(
    options("peer").join(" "),
    `${first} preset resume fork ${
      given.replace("policy", "sync copy depth staged arrival setup presetSetup policy")
    } orchestrate family tags worktree ${last}`,
  );
});

Deno.test("a start from another machine is refused for what is not listed, unless it asks for nothing", () => {
  const facts = {
    config: { permissionPolicy: "approve-reads", peerPolicies: [], remoteHarnesses: [] },
    harness: { name: "demo", askingModes: [] },
    folder: { state: "existing", inside: true, path: "/root" },
  };
  const judge = (role, start) => judgeStart(principalFor(role), { cwd: "/root", ...start }, facts);
  for (const start of [{ env: {} }, { future: true }, { future: false }, { constructor: 1 }]) {
    assert.equal(judge("local", start), "approve-reads");
    for (const role of ["peer", "remote"]) {
      assert.throws(() => judge(role, start), ({ reason, facts }) => {
        assert.deepEqual([reason, facts.fields], ["remote.field_refused", Object.keys(start)]);
        return true;
      });
    }
  }
  assert.equal(judge("peer", { mcpServers: [], share: false, env: undefined }), "ask");
});
