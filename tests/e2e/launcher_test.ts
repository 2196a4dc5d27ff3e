/** The shell launcher of the packed form. */
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, test } from "../support/world.ts";

const packedOnly = { ignore: readFileSync(BINARY).toString("latin1", 0, 2) !== "#!" };

/** A machine that has unpacked nothing yet, and where it will. */
function coldMachine(world) {
  const laptop = world.machine();
  laptop.env.XDG_CACHE_HOME = laptop.path("my cache");
  return { laptop, cache: laptop.path("my cache/acpmux") };
}

const kindsIn = (cache) => readdirSync(cache).map((name) => name.replace(/-[0-9a-f]{16}$/, "")).sort();

test("twenty first runs at once all work, even after a killed one", packedOnly, async (world) => {
  const { laptop, cache } = coldMachine(world);
  const ended = laptop.start(["true"]);
  await ended.done();
  Deno.mkdirSync(cache, { recursive: true });
  Deno.symlinkSync(`${ended.pid}`, join(cache, "lock"));

  const runs = await Promise.all(
    Array.from({ length: 20 }, () => laptop.run(["--version"], { deadline: 120_000 })),
  );
  for (const { code, stderr } of runs) assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  assert.deepEqual(kindsIn(cache), ["acpmux", "bundle"]);
});

test("unpacking is private, and clears out old versions that are not running", packedOnly, async (world) => {
  const { laptop, cache } = coldMachine(world);
  await laptop.ok(["--version"]);
  assert.equal(Deno.statSync(cache).mode & 0o777, 0o700);

  const bundle = readdirSync(cache).find((name) => name.startsWith("bundle-"));
  Deno.removeSync(join(cache, bundle), { recursive: true });
  const [idle, busy, recent] = ["a", "b", "c"].map((tag) =>
    join(cache, `bundle-${tag}${crypto.randomUUID()}`)
  );
  for (const folder of [idle, busy, recent]) Deno.mkdirSync(folder);
  for (const folder of [idle, busy]) Deno.utimeSync(folder, 0, 0);
  await laptop.start(["sh", "-c", "echo up; read line", busy]).waitFor("up");

  await laptop.ok(["--version"]);
  assert.deepEqual([idle, busy, recent].map(existsSync), [false, true, true]);
});

test(
  "the user's Deno and Node settings reach an agent, and do not steer acpmux",
  packedOnly,
  async (world) => {
    const laptop = world.machine();
    const seen = laptop.path("seen");
    laptop.writeConfig({ harnesses: { spy: { argv: ["sh", "-c", 'env >"$0"', seen], askingModes: [] } } });
    const env = {
      DENO_DIR: "/dev/null/it's mine",
      DENO_V8_FLAGS: "--help",
      DENO_COVERAGE_DIR: laptop.path("coverage"),
      NODE_OPTIONS: "--require /missing.js",
    };
    assert.equal((await laptop.json(["run", "-m", "demo", "hello"], { env })).stopReason, "end_turn");
    assert.ok(!existsSync(env.DENO_COVERAGE_DIR));

    // The spy is no ACP agent, so the start fails once it has written what it saw.
    await laptop.refused(["new", "-m", "spy"], { env });
    const lines = Deno.readTextFileSync(seen).split("\n");
    assert.deepEqual(
      lines.filter((line) => /^(DENO_|NODE_|MALLOC_|ACPMUX_(HIDDEN|LAUNCHER))/.test(line)).sort(),
      Object.entries(env).map((pair) => pair.join("=")).sort(),
    );
    assert.ok(lines.includes(`PATH=${laptop.env.PATH}`));
  },
);

test("a launcher that cannot unpack says why, and leaves nothing behind", packedOnly, async (world) => {
  const { laptop, cache } = coldMachine(world);
  const bytes = readFileSync(world.binary);
  const fails = async (content, env, message) => {
    Deno.writeFileSync(laptop.path("copy"), content, { mode: 0o755 });
    const { code, stdout, stderr } = await laptop.exec(["sh", laptop.path("copy"), "--version"], { env });
    assert.deepEqual({ code, stdout }, { code: 1, stdout: "" });
    assert.match(stderr, message);
  };
  await fails(
    bytes,
    { XDG_CACHE_HOME: "/dev/null" },
    /cannot write to \/dev\/null\/acpmux; set XDG_CACHE_HOME/,
  );
  await fails(bytes.subarray(0, 1e6), {}, /the file is damaged or the disk is full/);

  const foreign = readFileSync(world.binary);
  foreign.write("Plan9", bytes.toString("latin1", 0, 8192).search(/(?<=")(Linux|Darwin) /));
  await fails(foreign, {}, /this file is built for \S+, not (Linux|Darwin).*--target/);
  assert.deepEqual(kindsIn(cache), []);
});
