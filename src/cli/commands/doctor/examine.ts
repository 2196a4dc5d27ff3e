/** Gathers the facts for `doctor` and `host doctor`, and prints the checks. */
import { routeTo } from "../../../hosts/route.ts";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import { inert, inertLine } from "../../../system/inert_text.ts";
import { findProgram, parentOf } from "../../../system/paths.ts";
import { selfBinary } from "../../../system/self.ts";
import { shellQuote } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { remedyLines } from "../../output/failure.ts";
import { styleOf } from "../../output/style.ts";
import { type Check, checkBuild, checkHealth, checkLink } from "./checks.ts";

/** Checks this machine, its daemon and its links. */
export async function examineHere(context: Context): Promise<void> {
  const { call } = context.daemon;
  const checks = checkPath(context);
  try {
    const shellEnv = context.io.environment();
    const health = { ...await call("health", {}), ...await call("harnesses", { shellEnv }) };
    checks.push(
      { name: "daemon", status: "ok", message: `pid ${health.pid}, in ${health.home}` },
      checkBuild(health),
      ...checkHealth({ ...health, searchPath: shellEnv.PATH ?? "" }),
    );
    using _wait = context.waitingFor("the hosts to answer", 3000);
    await Promise.all((await call("hosts", {})).hosts.map(({ name }) => call("hosts", { dial: name })));
    for (const host of (await call("hosts", {})).hosts) {
      checks.push({ ...checkLink(host), name: `host ${host.name}` });
    }
  } catch (error) {
    checks.push(failed("daemon", error));
  }
  report(context, checks);
}

/** Checks one host. */
export async function examineHost(context: Context, name: string): Promise<void> {
  const { call } = context.daemon;
  using _wait = context.waitingFor(`${name} to answer`, 3000);
  const host = (await call("hosts", { dial: name })).hosts.find((host) => host.name === name)!;
  const checks = [checkLink(host)];
  if (host.connected) checks.push(checkBuild(host, routeTo(host)));
  try {
    if (host.servedAs === "peer") {
      checks.push(...checkHealth(await call("health", { host: name }), routeTo(host)));
    }
  } catch (error) {
    if (!failedWith(error, "host.version_skew")) checks.push(failed("health", error));
  }
  report(context, checks);
}

/** Every suggested command begins with a bare `acpmux`. */
function checkPath({ io }: Context): Check[] {
  const binary = selfBinary();
  if (binary === null || findProgram("acpmux", io.env("PATH") ?? "")) return [];
  const message = "acpmux is not on the PATH, so the commands that it suggests do not run as they are";
  const folder = shellQuote(parentOf(binary));
  const fix = io.env("SHELL")?.endsWith("/fish")
    ? `fish_add_path ${folder}`
    : `export PATH=${folder}:"$PATH"`;
  return [{ name: "path", status: "warning", message, try: fix }];
}

function failed(name: string, error: unknown): Check {
  const { reason, message, facts } = Failure.from(error);
  return { name, status: "failed", reason, message, try: facts.try, runOn: facts.runOn };
}

function report(context: Context, checks: Check[]): void {
  const { green, yellow, red } = styleOf(context.io, "stdout");
  const labels = { ok: green("ok     "), warning: yellow("warning"), failed: red("failed ") };
  const text = () =>
    checks.flatMap((check) => [
      `${labels[check.status]}  ${inertLine(`${check.name}: ${check.message}`)}`,
      ...remedyLines({ ...check }).map((line) => `         ${inert(line)}`),
    ]).join("\n");
  const failures = checks.filter(({ status }) => status === "failed");
  // With --json an error leaves stdout empty, and carries the checks itself.
  if (failures.length === 0 || !context.json) context.print({ checks }, text);
  if (failures.length === 0) return;
  const facts = context.json ? { checks, try: failures[0]!.try, runOn: failures[0]!.runOn } : {};
  throw new Failure("doctor.failed", `failed: ${failures.map(({ name }) => name).join(", ")}`, facts);
}
