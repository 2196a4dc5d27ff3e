/** Giving one task to several agents. */
import assert from "node:assert/strict";
import { codeTest, codeTestTwice, read } from "../support/code.ts";
import { pty } from "../support/pty.ts";
import { until } from "../support/world.ts";

const AGENTS = ["-m", "demo", "-m", "demo/shout"];

codeTestTwice(
  "each agent works in its own copy, is checked, and one's failure is only a result",
  async (t) => {
    const { repo, where, here, json } = t;
    await here("echo mine >loose");
    const { tag, results } = await json([
      "compare",
      ...where,
      ...AGENTS,
      "-m",
      "missing",
      "-m",
      "demo",
      "--policy",
      "approve-all",
      "--setup",
      "echo set up",
      "--check",
      "touch left; cat loose made; exit $(wc -l <made)",
      "shell echo agent >>made",
    ]);
    const worked = { stopReason: "end_turn", files: ["made"], check: 1, error: undefined };
    assert.deepEqual(
      results.map(({ stopReason, files, check, error }) => ({
        stopReason,
        files: files.map(({ path }) => path),
        check,
        error: error?.reason,
      })),
      [worked, worked, { stopReason: null, files: [], check: null, error: "harness.unknown" }, worked],
    );
    assert.deepEqual(results.map(({ reply }) => reply), [
      "It completed.",
      "IT COMPLETED.",
      "",
      "It completed.",
    ]);
    assert.equal((await json(["ls", "--tag", tag])).sessions.length, 3);
    assert.match(await t.laptop.ok(["log", results[0].ref]), /│ mine\s+│ agent/);
    await json(["send", results[0].ref, "a failed check stops no later prompt"]);
    await json(["apply", results[1].ref]);
    assert.equal(read(`${repo}/made`), "agent\n");
  },
);

codeTest("a check is judged like a setup command, and outlives the daemons", async (t) => {
  const { laptop, box, inRepo, json } = t;
  const compare = ["compare", "--host", "box", "-m", "demo", "--check"];
  for (const flags of [["--on-permission", "deny"], ["--policy", "approve-all", "--deny", "Bash(true)"]]) {
    const [{ check, checkProblem, error }] = (await json([...compare, "true", ...flags, "hello"])).results;
    assert.deepEqual([check, checkProblem, error], [null, "the check was denied (true)", undefined]);
  }
  const gate = laptop.path("gate");
  const running = laptop.spawn([
    ...compare,
    `echo once >>${gate}.ran; until [ -e ${gate} ]; do sleep 0.05; done`,
    "--json",
    "hello",
  ], inRepo);
  await running.waitFor("waiting for approval");
  const [{ allow }] = (await json(["pending"])).pending;
  await pty(laptop, allow).done();
  await until(() => t.here(`cat ${gate}.ran 2>/dev/null || true`));
  for (const machine of [laptop, box]) await machine.killDaemon();
  Deno.writeTextFileSync(gate, "");
  await box.ok(["daemon", "start"]);
  const { stdout, stderr } = await running.done();
  assert.deepEqual([JSON.parse(stdout).results[0].check, read(`${gate}.ran`)], [0, "once\n"], stderr);
});

codeTest(
  "at a terminal it shows progress and a table, whose commands work",
  async ({ laptop, repo, here }) => {
    const terminal = pty(
      laptop,
      `cd ${repo} && acpmux compare ${
        AGENTS.join(" ")
      } --policy approve-edits --check 'test -e made' 'write made x'`,
    );
    await terminal.waitFor(/demo\/shout +working/);
    await terminal.waitFor(/demo\/shout +end_turn +[\d.]+ s .* \+1 -0 +passed/);
    const { output } = await terminal.done();
    assert.match(await here(/acpmux diff \S+/.exec(output)[0]), /^\+x/m);
    await here(/acpmux apply \S+/.exec(output)[0]);
    assert.match(await here(/acpmux kill .*--purge/.exec(output)[0]), /^removed demo-/m);
  },
);

codeTest(
  "it fails only if all do, each with the command that works",
  { config: { peerPolicies: ["ask"] } },
  async (t) => {
    const { exit, data } = await t.refused([
      "compare",
      "--host",
      "box",
      ...AGENTS,
      "--policy",
      "approve-all",
      "hello",
    ]);
    assert.deepEqual([exit, data.reason, data.results.map(({ error }) => error.reason)], [1, "bulk.failed", [
      "remote.policy_refused",
      "remote.policy_refused",
    ]]);
    assert.match(data.results[1].error.try, /--sync/);
    await t.here(data.results[1].error.try);
    assert.equal((await t.json(["ls", "--tag", data.tag])).sessions[0].model, "shout");
  },
);
