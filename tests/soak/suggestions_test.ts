/** Generated starts: each refusal's suggestion is pasted into a shell, and its session is then driven from here. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { paste } from "../support/callers.ts";
import { promptsIn } from "../support/scripted.ts";
import { threeWays } from "../support/three_ways.ts";
import { needs, test } from "../support/world.ts";

const SHELLS = ["sh", "bash", "zsh", "fish"];
const AWKWARD = [
  "plain",
  "two words",
  `it's "quoted"`,
  "bang!",
  "$(touch pwned)",
  "`x`;&|",
  "back\\slash\\",
  "é日本",
  "-dash",
  "*",
  "~",
  "a=b%c#",
];

test("no generated start is refused twice", needs("sshd", "ssh", ...SHELLS), async (world) => {
  const { laptop, box } = await threeWays(world);
  const FOLDERS = {
    none: () => undefined,
    inside: (leaf) => box.mkdir(`work/${leaf}`),
    missingInside: (leaf) => `${box.work}/${leaf}`,
    outside: (leaf) => box.mkdir(`out/${leaf}`),
    missingOutside: (leaf) => box.path(`out/${leaf}`),
    tilde: (leaf) => `~/out/${leaf}`,
    relative: (leaf) => leaf,
    belowFile: (leaf) => `${box.work}/file/${leaf}`,
  };
  const pick = (values) => fc.constantFrom(...values);
  const starts = fc.record({
    host: pick(["box", "peer", "web"]),
    folder: pick(Object.keys(FOLDERS)),
    policy: pick([undefined, "ask", "deny-all", "approve-edits", "approve-all"]),
    mode: pick([undefined, undefined, "yolo"]),
    verb: pick(["new", "run", "ensure"]),
    awkward: pick(AWKWARD),
    worktree: pick([false, false, false, false, true]),
    stdin: fc.boolean(),
    shell: pick(SHELLS),
  });
  let [count, refusals] = [0, 0];
  const holds = async ({ host, folder, policy, mode, verb, awkward, worktree, stdin, shell }) => {
    const [name, prompt] = [`s${++count}`, `say ${awkward} ${count}`];
    const flags = {
      "--host": host,
      "--cwd": FOLDERS[folder](`${count}/${awkward}`),
      "--policy": policy,
      "--mode": mode,
    };
    const args = [
      ...verb === "ensure" ? [verb, name] : [verb, "-n", name],
      ...Object.entries(flags).flatMap(([flag, value]) => value ? [flag, value] : []),
      ...[
        "--tag",
        `k=${awkward}`,
        "-e",
        "high",
        ...worktree ? ["--worktree"] : [],
        "--json",
        stdin ? "-" : prompt,
      ],
    ];
    const { code, stderr } = await laptop.run(args, { stdin: prompt });
    if (code !== 0) {
      const { error } = JSON.parse(stderr);
      refusals++;
      assert.equal(code, 2, stderr);
      if (error.data.reason.startsWith("remote.")) {
        assert.ok(error.message.endsWith(`; instead: ${error.data.try}`));
      }
      await paste(error, laptop, box, shell);
    }
    const ref = `${host}/${name}`;
    assert.equal((await laptop.json(["send", ref, "show mode"])).reply, "normal");
    await laptop.ok(["cancel", ref]);
    const session = await laptop.json(["info", ref]);
    assert.deepEqual([session.policy, session.effort, session.tags], [policy ?? "ask", "high", {
      k: awkward,
    }]);
    assert.equal(promptsIn(box.path("journal")).filter((text) => text === prompt).length, 1);
    await laptop.ok(["kill", ref, "--purge"]);
  };
  const [seed, numRuns] = [Number(Deno.env.get("SEED") ?? 1), Number(Deno.env.get("RUNS") ?? 30)];
  await fc.assert(fc.asyncProperty(starts, holds), { seed, numRuns, endOnFailure: true });
  assert.ok(refusals > numRuns / 2);
  assert.equal((await box.shell(`find ${world.root} -name pwned`)).stdout, "");
});
