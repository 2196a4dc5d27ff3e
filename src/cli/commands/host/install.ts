/** `host setup` and `host update`. They use the caller's own ssh, so its agent and keys are the ones that count. */
import { parseHostUrl, sshUrl } from "../../../config/addresses.ts";
import { flag, onHost } from "../../../hint/commands.ts";
import { HostShell } from "../../../hosts/host_shell.ts";
import { type Installed, installOn } from "../../../hosts/install.ts";
import { routeTo } from "../../../hosts/route.ts";
import { remoteAcpmux } from "../../../hosts/ssh_command.ts";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import type { HostSummary } from "../../../protocol/methods.ts";
import type { Reason } from "../../../protocol/reasons.ts";
import { NAME_PATTERN, NAME_RULE } from "../../../protocol/vocabulary.ts";
import { isInside } from "../../../system/paths.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";

/** The flags of `host setup`. */
interface SetupFlags {
  name?: string;
  root: string[];
  binary?: string;
  home?: string;
}

/** Installs acpmux on a machine, adds the roots there and the host here. */
export async function setUpHost(context: Context, destination: string, flags: SetupFlags): Promise<void> {
  const { call } = context.daemon;
  const { hosts } = await call("hosts", {});
  // The name of a host that is known stands for its URL.
  const url = hosts.find(({ name }) => name === destination && !flags.name)?.url ?? sshUrl(destination);
  const address = parseHostUrl(url);
  if (address.kind !== "ssh") {
    throw new Failure("host.not_ssh", `${url} is not an ssh destination`, { try: "acpmux host add --help" });
  }
  const name = flags.name ?? hosts.find((host) => host.url === url)?.name ?? defaultName(address.destination);
  if (!NAME_PATTERN.test(name)) throw new Failure("name.invalid", `invalid name: ${NAME_RULE}`);
  const known = hosts.find((host) => host.name === name);
  const typedAs = (name?: string) => [
    ...["host", "setup", destination, ...flag("--name", name), ...flag("--home", flags.home)],
    ...flags.root.flatMap((root) => flag("--root", root)),
  ];
  if (known && known.url !== url) {
    throw new Failure(
      "host.exists",
      `the host "${name}" is ${known.url}; remove it first, or pick another name`,
      {
        try: acpmux(
          ...typedAs(`${name.slice(0, 70)}-${hosts.length + 1}`),
          ...flag("--binary", flags.binary),
        ),
      },
    );
  }

  const shell = new HostShell(name, address, flags.home ?? known?.home ?? undefined);
  const installed = await install(context, shell, flags.binary, typedAs(flags.name));
  for (const root of flags.root) {
    await shell.run(remoteAcpmux(["root", "add", "--json", "--", root], shell.home)).catch((error) => {
      if (!failedWith(error, "root.invalid")) throw error;
      throw error.withFacts({
        host: name,
        try: acpmux("host", "setup", destination, ...flag("--name", flags.name)),
      });
    });
  }
  const host = linked(await call("host_add", { name, url, home: flags.home }));
  const roots = (await call("roots", { host: name })).roots.flatMap(({ path }) => path ?? []);
  context.print({ ...host, ...installed, roots }, () => `${name} is ready, with acpmux ${installed.version}`);
  context.say(
    roots.length > 0
      ? `Sessions start in ${roots.join(", ")}, or in a scratch folder.`
      : `It has no root, so sessions start in a scratch folder; ${
        acpmux(...typedAs(flags.name), "--root")
      } DIR adds one.`,
  );
  for (
    const root of flags.root.filter((root) =>
      isInside(root, context.home.user) && !isInside(root, installed.userHome)
    )
  ) {
    const { line } = onHost(routeTo(host), [["acpmux", "root", "rm", root]]);
    context.notice(
      `${root} is in this machine's home folder, not ${name}'s. If an unquoted ~ made it so, undo it with ${line}`,
    );
  }
  context.say(`Next: ${acpmux("new", "--host", name, "-m", "demo")}`);
}

/** Updates one host, or every ssh host. With several, one that fails does not stop the others. */
export async function updateHosts(
  context: Context,
  only: string | undefined,
  binary?: string,
): Promise<void> {
  const { call } = context.daemon;
  const all = (await call("hosts", { dial: only })).hosts.filter(({ name }) => name === (only ?? name));
  const hosts: (Installed & { name: string })[] = [];
  const failures: Failure[] = [];
  for (const { name, url, home } of all) {
    const address = parseHostUrl(url);
    if (address.kind !== "ssh") {
      const message = `${name} is not reached by ssh: replace its binary there, then restart its daemon`;
      if (only) throw new Failure("host.not_ssh", message, { try: "acpmux daemon restart", runOn: name });
      context.say(`acpmux: ${message}`);
      continue;
    }
    try {
      const shell = new HostShell(name, address, home ?? undefined);
      const installed = await install(context, shell, binary, ["host", "update", name]);
      linked((await call("hosts", { dial: name })).hosts.find((host) => host.name === name)!);
      hosts.push({ name, ...installed });
    } catch (error) {
      const failure = Failure.from(error);
      failures.push(failure.withFacts({ ...failure.facts, host: name }));
    }
  }
  const lines = hosts.map(({ name, version, build, copied, restarted }) =>
    `${name} ${copied || restarted ? "now runs" : "already runs"} acpmux ${version} (${build})`
  );
  if (failures.length === 0) return context.print({ hosts }, () => lines.join("\n"));
  for (const line of lines) context.say(line);
  const failed = failures.map(({ reason, message, facts }) => ({ reason, message, ...facts }));
  throw failures[0]!.withFacts(
    { ...failures[0]!.facts, hosts, failed },
    failed.map(({ message }) => message).join("\n"),
  );
}

/** The default name for a host: the first label of its host name, or its whole address. */
function defaultName(destination: string): string {
  const host = destination.split("@").at(-1)!;
  return /^[\d.]+$|:/.test(host) ? host.replaceAll(":", "_") : host.split(".")[0]!;
}

async function install(context: Context, shell: HostShell, binary: string | undefined, typed: string[]) {
  const { io } = context;
  const onTerminal = !context.json && io.isTerminal("stderr");
  using _wait = onTerminal ? null : context.waitingFor(`${shell.name} to install acpmux`, 15_000);
  const mb = (bytes: number) => (bytes / 1e6).toFixed(0);
  const onProgress = (sent: number, total: number) => {
    const end = sent === total ? "; checking it and starting the daemon\n" : "";
    if (onTerminal) io.err(`\rCopying acpmux to ${shell.name}: ${mb(sent)} of ${mb(total)} MB${end}`);
  };
  return await installOn(shell, { binary, typed, onProgress });
}

/** @throws {Failure} With the link's own error, when the host is not connected. */
function linked(host: HostSummary): HostSummary {
  if (host.connected || !host.error) return host;
  throw new Failure(host.error.reason as Reason, host.error.message, {
    host: host.name,
    try: host.error.try,
  });
}
