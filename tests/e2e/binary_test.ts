/** The binary as a stranger gets it: alone, or installed from a clone. These run on either form. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "../../scripts/build/bundle.ts";
import { BareMachine, needsToDropRoot } from "../support/bare_machine.ts";
import { copyProgram, needs, ROOT, test } from "../support/world.ts";

/** A refused start on a peer, the command that it prints, and a prompt to the session that this starts. */
async function mainJob(world, binary) {
  const [laptop, box] = ["laptop", "box"].map((name) => new BareMachine(world, name, binary));
  Deno.symlinkSync(binary, join(laptop.env.PATH, "acpmux"));
  await box.ok(["root", "add", box.work]);
  await world.link(laptop, box, { as: "peer" });

  const refusal = await laptop.refused(["new", "--host", "box", "-m", "demo", "-n", "job", "--cwd", "~/app"]);
  assert.equal(refusal.data.reason, "remote.cwd_outside_roots");
  const pasted = await laptop.shell(refusal.data.try, "/bin/sh");
  assert.equal(pasted.code, 0, pasted.stderr);

  // The host made this folder through libc.
  const made = Deno.statSync(join(box.work, "app"));
  assert.equal(made.mode & 0o777, 0o700);
  assert.notEqual(made.uid, 0);
  const turn = await laptop.json(["send", "box/job", "hello"]);
  assert.equal(turn.stopReason, "end_turn");
  assert.match(turn.reply, /demo/i);
}

/** A machine that builds with this Deno, and with the user's own package cache and registry settings. */
async function builder(world) {
  const info = await new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).output();
  const DENO_DIR = JSON.parse(new TextDecoder().decode(info.stdout)).denoDir;
  const machine = world.machine("builder");
  machine.env = { ...Deno.env.toObject(), ...machine.env, DENO_DIR, NO_COLOR: "1" };
  return machine;
}

test(
  "the binary alone does the main job for a user with nothing",
  needs(...needsToDropRoot),
  async (world) => {
    const alone = join(world.root, "empty", "acpmux");
    Deno.mkdirSync(join(alone, ".."), { mode: 0o755 });
    copyProgram(world.binary, alone);
    await mainJob(world, alone);
  },
);

test("a clone installs, and does the main job", needs("git", ...needsToDropRoot), async (world) => {
  const machine = await builder(world);
  const must = async (argv, options) => {
    const result = await machine.exec(argv, { deadline: 300_000, ...options });
    assert.equal(result.code, 0, result.stderr);
    return result;
  };
  // The repository to clone holds the working tree, so that this tests the change in hand.
  const origin = machine.path("origin.git");
  const git = [
    "git",
    `--git-dir=${origin}`,
    `--work-tree=${ROOT}`,
    "-c",
    "user.name=t",
    "-c",
    "user.email=t@t",
  ];
  await must(["git", "init", "--bare", origin]);
  await must([...git, "add", "--all"], { cwd: ROOT });
  await must([...git, "commit", "--message=Snapshot"], { cwd: ROOT });
  await must(["git", "clone", `file://${origin}`, "clone"]);

  const PREFIX = join(world.root, "my prefix");
  const cwd = join(machine.work, "clone");
  const { stderr } = await must([Deno.execPath(), "task", "install"], {
    cwd,
    env: { PREFIX, SHELL: "bash" },
  });
  assert.match(stderr, /my prefix\/bin is not on your PATH/);
  for (
    const file of [
      "bash-completion/completions/acpmux",
      "zsh/site-functions/_acpmux",
      "fish/vendor_completions.d/acpmux.fish",
    ]
  ) {
    assert.ok(existsSync(join(PREFIX, "share", file)), file);
  }
  Deno.removeSync(cwd, { recursive: true });
  const [, advised] = /Add this to ~\/.bashrc:\n(.*)/.exec(stderr);
  await must(["bash", "-c", `${advised} && complete -p acpmux`]);
  await mainJob(world, join(PREFIX, "bin", "acpmux"));
});

test("it works through a relative link with an awkward name", async (world) => {
  const laptop = world.machine();
  const folder = `it's a "$(dir)" é`;
  Deno.symlinkSync(laptop.binary, join(laptop.mkdir(folder), "-mux"));
  const argv = ["sh", "-c", '"$0" run -m demo --json hello', `../${folder}/-mux`];
  const { code, stdout, stderr } = await laptop.exec(argv);
  assert.equal(code, 0, stderr);
  assert.equal(JSON.parse(stdout).stopReason, "end_turn");
});

test("it ignores Deno's and npm's files in the working folder and the home folder", async (world) => {
  const laptop = world.machine();
  for (const name of ["deno.json", "deno.lock", "package.json", "tsconfig.json", ".npmrc"]) {
    for (const folder of [".", "work"]) laptop.write(`${folder}/${name}`, "{ broken");
  }
  const { code, stdout, stderr } = await laptop.run(["run", "-m", "demo", "--json", "hello"]);
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  assert.equal(JSON.parse(stdout).stopReason, "end_turn");
});

// With `deno` in denort's place the result does not run, but it shows what would have been embedded.
test("the compile step embeds every chunk", { ignore: Deno.build.os !== "linux" }, async (world) => {
  const machine = await builder(world);
  const output = machine.path("compiled");
  const build = [Deno.execPath(), "task", "build", "--compile", "--skip-try", "--output", output];
  const built = await machine.exec(build, {
    cwd: ROOT,
    env: { DENORT_BIN: Deno.execPath() },
    deadline: 120_000,
  });
  assert.equal(built.code, 0, built.stderr);

  const { files } = await bundle();
  const compiled = readFileSync(output, "latin1");
  assert.ok(files.size > 2, "the bundle is split");
  for (const [name, text] of files) {
    assert.ok(compiled.includes(Buffer.from(text).toString("latin1")), `${name} is missing`);
  }
});
