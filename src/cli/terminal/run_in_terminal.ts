/** Handing this terminal to another program, here or through the user's own ssh. */
import type { Script } from "../../hint/commands.ts";
import type { HostRoute } from "../../hosts/route.ts";
import { Failure, messageOf } from "../../protocol/failure.ts";
import type { HostSummary, Program } from "../../protocol/machine_shapes.ts";
import { acpmux } from "../../system/shell_words.ts";
import type { Context } from "../framework/context.ts";

/** The status with which ssh reports a failure of its own. */
const SSH_FAILED = 255;

/** Runs a program on this terminal, and returns its exit status. Ctrl-C is the program's meanwhile. */
export async function runInTerminal(
  context: Context,
  { argv: [program = "", ...args], cwd, env }: Program,
): Promise<number> {
  using ignored = new DisposableStack();
  for (const signal of ["SIGINT", "SIGQUIT"] as const) ignored.use(context.io.onSignal(signal, () => {}));
  try {
    return (await new Deno.Command(program, { args, cwd, env, clearEnv: true }).spawn().status).code;
  } catch (error) {
    context.notice(`cannot run ${program}: ${messageOf(error)}`);
    return 127;
  }
}

/** @throws {Failure} Unless the daemon has confirmed the caller as a person. `typed` is the command for one to type. */
export async function requirePerson(context: Context, typed: string[]): Promise<void> {
  if ((await context.daemon.greeting()).human === "person") return;
  const message = `${typed[0]} gives its user a terminal, so a person has to type it in one`;
  throw new Failure("permission.person_required", message, { try: acpmux(...typed) });
}

/** A host, after dialling it, so that what it runs is known. */
export async function dialledHost({ daemon }: Context, name: string): Promise<HostSummary> {
  const host = (await daemon.call("hosts", { dial: name })).hosts.find((host) => host.name === name);
  if (host) return host;
  throw new Failure("host.unknown", `there is no host "${name}"`, { try: acpmux("host", "ls") });
}

/** The failure for a host whose acpmux lacks a command. */
export function tooOld({ name, ssh }: HostRoute, command: string): Failure {
  const message = `${name} runs an older acpmux, which lacks ${command}${
    ssh ? "" : "; put a newer one there, and restart its daemon"
  }`;
  const way = ssh
    ? { try: acpmux("host", "update", name) }
    : { try: acpmux("daemon", "restart"), runOn: name };
  return new Failure("host.version_skew", message, { host: name, ...way });
}

/** The failure for a command that has to be typed on a host, since no ssh leads there. */
export function typeItThere({ name }: HostRoute, { line, runOn }: Script): Failure {
  return new Failure(
    "host.not_ssh",
    `${name} is not reached by ssh, so type the command in a terminal there`,
    { host: name, try: line, runOn },
  );
}

/** Runs a command on a host with a terminal. That makes its user a person there, so it takes one here. */
export async function runOverSsh(
  context: Context,
  route: HostRoute,
  script: Script,
  typed: string[],
): Promise<void> {
  const argv = route.ssh ? script.steps[0]?.argv : undefined;
  if (!argv) throw typeItThere(route, script);
  await requirePerson(context, typed);
  const status = await runInTerminal(context, { argv, cwd: "/", env: context.io.environment() });
  if (status === 0) return;
  const { name: host } = route;
  throw status === SSH_FAILED
    ? new Failure("ssh.failed", `ssh to ${host} failed`, { host, try: acpmux("host", "doctor", host) })
    : new Failure("program.failed", `${typed[0]} on ${host} ended with status ${status}`, {
      host,
      exitStatus: status,
    });
}
