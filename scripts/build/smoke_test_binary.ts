import { join } from "node:path";
import { CACHE, capture, ScriptError } from "./project.ts";

/**
 * Has `binary` start a daemon and run one demo turn, in a throw-away home.
 *
 * @throws {ScriptError} If it cannot.
 */
export async function smokeTestBinary(binary: string): Promise<void> {
  const home = await Deno.makeTempDir({ prefix: "acpmux-try-" });
  // The tests use the same unpack cache, so the runtime is unpacked once for all builds.
  await Deno.mkdir(join(CACHE, "unpacked"), { recursive: true, mode: 0o700 });
  await Deno.mkdir(join(home, ".cache"));
  await Deno.symlink(join(CACHE, "unpacked"), join(home, ".cache", "acpmux"));
  const env = {
    HOME: home,
    ACPMUX_HOME: join(home, ".acpmux"),
    PATH: Deno.env.get("PATH") ?? "/usr/bin:/bin",
  };

  const failures: string[] = [];
  const attempt = (...args: string[]) =>
    capture(binary, args, { cwd: home, env, clearEnv: true, seconds: 60 }).catch((error: Error) => {
      failures.push(`\`acpmux ${args.join(" ")}\` failed: ${error.message}`);
    });
  const turn = await attempt("run", "-m", "demo", "--scratch", "--json", "hello");
  if (turn !== undefined && !/"stopReason": ?"end_turn"/.test(turn)) failures.push(`The turn gave: ${turn}`);
  await attempt("daemon", "stop", "--end-agents");
  await Deno.remove(home, { recursive: true });
  if (failures.length > 0) throw new ScriptError(`The binary does not work. ${failures[0]}`);
}
