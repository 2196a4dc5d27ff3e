/** The commands that install an agent and log it in. */
import { builtInHarness, withProgram } from "../agents/harnesses.ts";
import type { HostRoute } from "../hosts/route.ts";
import { here, onHost, type Script } from "./commands.ts";

/** The agent's own command, for a host whose acpmux lacks ours. It is this machine's own, because one from a host is not trusted. */
export function ownCommand(route: HostRoute, name: string, kind: "login" | "install"): Script | undefined {
  const harness = builtInHarness(name);
  if (!harness?.npmPackage || !harness.login) return undefined;
  const argv = kind === "login"
    ? withProgram(harness, harness.login)
    : ["npm", "install", "-g", harness.npmPackage];
  return onHost(route, [argv], { terminal: kind === "login", login: true });
}

/** The command that installs an agent where a route leads. */
export function installCommand(route: HostRoute | undefined, name: string): Script {
  return viaHostFlag(route, name, "install", ["acpmux", "harness", "install", name]);
}

/** The command that logs an agent in where a route leads. */
export function loginCommand(route: HostRoute | undefined, name: string): Script {
  return viaHostFlag(route, name, "login", ["acpmux", "login", "-m", name]);
}

/** The command reaches an ssh host by its own `--host`. On any other host it has to be typed there. */
function viaHostFlag(
  route: HostRoute | undefined,
  name: string,
  kind: "login" | "install",
  argv: string[],
): Script {
  if (route?.ssh) return here([...argv, "--host", route.name]);
  return route?.firstRelease && ownCommand(route, name, kind) || onHost(route, [argv]);
}
