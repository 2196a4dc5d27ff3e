/** What `doctor` and `host doctor` conclude from the facts. Pure. */
import { builtInHarness } from "../../../agents/harnesses.ts";
import { installCommand } from "../../../hint/agent_commands.ts";
import { onHost, type Script } from "../../../hint/commands.ts";
import { type HostRoute, routeTo } from "../../../hosts/route.ts";
import type { HostSummary, Result } from "../../../protocol/methods.ts";
import { VERSION } from "../../../protocol/version.ts";
import { buildId } from "../../../system/self.ts";
import { acpmux } from "../../../system/shell_words.ts";

/** One finding. Only a failed one stops something from working. */
export interface Check {
  name: string;
  status: "ok" | "warning" | "failed";
  message: string;
  reason?: string;
  try?: string;
  runOn?: string;
}

const ok = (name: string, message: string): Check => ({ name, status: "ok", message });

function commands(route: HostRoute | undefined, ...argvs: string[][]): Pick<Check, "try" | "runOn"> {
  const { line, runOn } = onHost(route, argvs, { folder: argvs[0]?.at(-1) });
  return { try: line, runOn };
}

/** Whether the link is up, and how it is served. */
export function checkLink(host: HostSummary): Check {
  const { name, url, error, servedAs, note } = host;
  if (!host.connected) {
    return { name: "link", status: "failed", message: `${name} has not answered yet`, ...error };
  }
  if (servedAs === "peer") return ok("link", `${url} serves this machine as a peer`);
  const message =
    `${url} serves this machine as remote${note ? ` (${note})` : ""}, so only shared sessions show ` +
    "and none can be approved from here; give acpmux host add a --peer-token";
  return {
    name: "link",
    status: "warning",
    message,
    ...commands(routeTo(host), ["acpmux", "token", "--peer"]),
  };
}

/** Whether a daemon is this very build. A host's is named by its route. */
export function checkBuild(
  { version, build }: { version: string | null; build: string | null },
  route?: HostRoute,
): Check {
  if (build === buildId()) return ok("version", `${version} (${build})`);
  return {
    name: "version",
    status: "warning",
    reason: route ? "host.version_skew" : "daemon.version_skew",
    message: `the daemon is ${version ?? "older"} (${
      build ?? "no build"
    }), and this is ${VERSION} (${buildId()})`,
    ...route?.ssh
      ? { try: acpmux("host", "update", route.name) }
      : commands(route, ["acpmux", "daemon", "restart"]),
  };
}

/** What a daemon's report of its own machine shows. */
export function checkHealth(health: Result<"health">, route?: HostRoute): Check[] {
  const fix = (...argvs: string[][]) => commands(route, ...argvs);
  const problems = health.problems.map((message): Check => ({
    name: "config",
    status: "failed",
    message,
    ...inTerminal(route, editConfig(health.home)),
  }));
  const roots = health.roots.map(({ root, path, problem }): Check =>
    path !== null ? ok("root", path) : {
      name: "root",
      status: "failed",
      message: `${root} is not in force: ${problem}`,
      ...fix(["acpmux", "root", "rm", root]),
    }
  );
  const logout: Check[] = !health.endsAtLogout ? [] : [{
    name: "logout",
    status: "warning",
    message: "systemd kills the daemon and its agents when the login that they run in ends",
    ...fix(["loginctl", "enable-linger"], ["acpmux", "daemon", "install"]),
  }];
  return [
    ...problems.length > 0 ? problems : [ok("config", "in force")],
    checkDatabase(health, route),
    ...roots,
    ...checkAgents(health, route),
    ...logout,
  ];
}

function checkDatabase({ damage }: Result<"health">, route: HostRoute | undefined): Check {
  if (damage === undefined) return ok("database", "no damage was found");
  const fix = commands(route, ["acpmux", "doctor", "--repair"]);
  return { name: "database", status: "failed", reason: "store.damaged", message: damage, ...fix };
}

const editConfig = (home: string) => ["vi", `${home}/config.json`];

function inTerminal(route: HostRoute | undefined, argv: string[]): Pick<Check, "try" | "runOn"> {
  return asFix(onHost(route, [argv], { terminal: true, login: true }));
}

function asFix({ line, runOn }: Script): Pick<Check, "try" | "runOn"> {
  return { try: line, runOn };
}

function checkAgents(
  { harnesses, searchPath, home }: Result<"health">,
  route: HostRoute | undefined,
): Check[] {
  // A built-in agent that is not installed is no fault, unless it is the one that a plain start would run.
  return harnesses.filter((harness) => harness.path !== null || harness.default || !harness.builtIn).map((
    harness,
  ) =>
    harness.path !== null ? ok("agent", `${harness.name} is ${harness.path}`) : {
      name: "agent",
      status: "warning",
      reason: "harness.not_installed",
      message: `${harness.name} cannot start: ${harness.argv[0]} is not on the PATH ${searchPath}`,
      ...builtInHarness(harness.name)?.npmPackage
        ? asFix(installCommand(route, harness.name))
        : inTerminal(route, editConfig(home)),
    }
  );
}
