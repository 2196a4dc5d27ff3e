/** `harness install`: npm, here or on a host. */
import { environmentFor } from "../../../agents/environment.ts";
import { allHarnesses, builtInHarness, installPrefix } from "../../../agents/harnesses.ts";
import { ownCommand } from "../../../hint/agent_commands.ts";
import { onHost } from "../../../hint/commands.ts";
import { shellOf } from "../../../hosts/host_shell.ts";
import { routeTo } from "../../../hosts/route.ts";
import { Failure } from "../../../protocol/failure.ts";
import { closest } from "../../../system/closest.ts";
import { inertLine, inertQuote } from "../../../system/inert_text.ts";
import { findProgram } from "../../../system/paths.ts";
import { collectText } from "../../../system/run_program.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { dialledHost, typeItThere } from "../../terminal/run_in_terminal.ts";

const PROGRESS_MS = 20_000;

/** Installs a built-in agent, and prints where it is. */
export async function installAgent(context: Context, name: string, host: string | undefined): Promise<void> {
  const { npmPackage, argv: [program = ""] = [] } = builtInHarness(name) ?? {};
  const where = host === undefined ? [] : ["--host", host];
  if (npmPackage === undefined) {
    const choices = allHarnesses({ harnesses: {} }).filter((it) => it.npmPackage).map((it) => it.name);
    const meant = closest(name, choices);
    throw new Failure("harness.unknown", `acpmux can install ${choices.join(", ")}, and not "${name}"`, {
      choices,
      try: meant ? acpmux("harness", "install", meant, ...where) : acpmux("harness", "ls", ...where),
    });
  }
  const install = host === undefined
    ? await installHere(context, name, npmPackage, program)
    : await installOnHost(context, name, host);
  context.say(
    `Installing ${npmPackage}${host === undefined ? "" : ` on ${host}`} with npm; it is a few hundred MB`,
  );
  const began = performance.now();
  const progress = setInterval(
    () => context.say(`Still installing, after ${Math.round((performance.now() - began) / 1000)} s`),
    PROGRESS_MS,
  );
  const path = await install().finally(() => clearInterval(progress));
  context.print(
    { harness: name, package: npmPackage, host: host ?? null, path },
    () => inertLine(`Installed ${name}${path ? ` as ${path}` : ""}`),
  );
  context.say(`Next: ${acpmux("login", "-m", name, ...where)}`);
}

/** Finds npm, and returns what runs it. */
async function installHere(context: Context, name: string, npmPackage: string, program: string) {
  const env = await environmentFor(context.io.environment());
  const npm = findProgram("npm", env.PATH ?? "");
  if (!npm) {
    throw new Failure(
      "harness.install_failed",
      `npm is not on the PATH ${env.PATH}; install Node.js 22 or later, which has it`,
    );
  }
  return async () => {
    const prefix = installPrefix(name);
    Deno.mkdirSync(`${prefix}/lib`, { recursive: true });
    const args = ["install", "--global", "--prefix", prefix, "--no-audit", "--no-fund", npmPackage];
    // In its own folder, so that no project's .npmrc has a say.
    const child = new Deno.Command(npm, {
      args,
      cwd: prefix,
      env,
      clearEnv: true,
      stdin: "null",
      stdout: "null",
      stderr: "piped",
    }).spawn();
    const stderr = collectText(child.stderr, 2000);
    const { code } = await child.status;
    const [said, path] = [(await stderr.finish()).trim(), findProgram(program, `${prefix}/bin`)];
    if (code === 0 && path) return path;
    const what = code === 0 ? `left no ${program} in ${prefix}/bin` : `ended with status ${code}`;
    throw new Failure("harness.install_failed", `npm ${what}${said && inertQuote(`:\n${said}`)}`, {
      harness: name,
    });
  };
}

/** Returns what runs the same command on a host. It needs no terminal there. */
async function installOnHost(context: Context, name: string, host: string) {
  const { call } = context.daemon;
  const summary = await dialledHost(context, host);
  const route = routeTo(summary);
  const command = ["acpmux", "harness", "install", name, ...route.ssh ? ["--json"] : []];
  const script = (route.firstRelease ? ownCommand(route, name, "install") : undefined) ??
    onHost(route, [command]);
  const line = route.ssh ? script.steps[0]?.argv.at(-1) : undefined;
  if (line === undefined) throw typeItThere(route, script);
  return async () => {
    await shellOf(summary).run(line);
    return (await call("health", { host })).harnesses.find((it) => it.name === name)?.path ?? null;
  };
}
