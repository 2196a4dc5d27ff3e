/** Whole processes, from spawn to exit. */
import { medians, reportRatio, wholeProcess } from "./measure.ts";
import { acpx, benchMachine, startAcpx, startSandboxAgent } from "./peers.ts";

export async function startUp(world) {
  const laptop = await benchMachine(world);
  await laptop.ok(["new", "-n", "job"]);
  await startAcpx(laptop);
  const sandbox = await (await startSandboxAgent(laptop)).open();
  const acpmux = (args, expected) => wholeProcess(laptop, [laptop.binary, ...args], expected);
  const empty = [Deno.execPath(), "run", "--no-config", laptop.write("empty.js", "")];
  const quiet = { ...laptop, env: { ...laptop.env, DENO_NO_UPDATE_CHECK: "1" } };

  const ms = {
    ...await medians({
      "an empty Deno program": wholeProcess(quiet, empty),
      "acpmux ls": acpmux(["ls"], "job"),
      "acpmux --help": acpmux(["--help"], "send"),
      "acpmux, one Tab after send": acpmux(["__complete", "zsh", "acpmux send "], "job"),
      "acpmux send -q": acpmux(["send", "job", "-q", "say hi"], "hi"),
      "sandbox-agent api acp post": wholeProcess(laptop, sandbox.argv("say hi"), "end_turn"),
    }, 100),
    ...await medians({
      "acpx sessions list": wholeProcess(laptop, acpx("sessions", "list", "--local")),
      "acpx prompt": wholeProcess(laptop, acpx("prompt", "-s", "job", "say hi"), "hi"),
    }, 5),
  };
  for (const [what, value] of Object.entries(ms)) {
    const target = what === "acpmux send -q" ? 1.35 : what.startsWith("acpmux") ? 1.25 : undefined;
    reportRatio(what, value, ms["an empty Deno program"], "empty", target);
  }
}
