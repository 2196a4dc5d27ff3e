import type { SshAddress } from "../config/addresses.ts";
import { lineChannel } from "../protocol/channel.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_REPLY_BYTES } from "../protocol/limits.ts";
import { hasControls } from "../system/inert_text.ts";
import { collectText } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";
import { acpmux } from "../system/shell_words.ts";
import { within } from "../system/waiting.ts";
import { CSH_MARK, PROGRAM_MARK, remoteAcpmux, sshOptions, UNATTENDED } from "./ssh_command.ts";
import { reportedFailure, sshFailure } from "./ssh_failure.ts";
import type { Transport } from "./transport.ts";

const KEPT_STDERR = 8000;
const EXIT_WAIT_MS = 1000;
/** How acpmux exits when it does not know a command. */
const USAGE_STATUS = 2;

/** Runs `acpmux link` on the host. Aborting `signal` ends ssh. */
export async function dialSsh(
  name: string,
  address: SshAddress,
  home: string | undefined,
  signal: AbortSignal,
): Promise<Transport> {
  const options = await sshOptions(address);
  const child = new Deno.Command("ssh", {
    args: [...UNATTENDED, ...options, "--", address.destination, remoteAcpmux(["link", "--json"], home)],
    env: userEnvironment(),
    clearEnv: true,
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const stderr = collectText(child.stderr, KEPT_STDERR);
  const [reader, writer] = [child.stdout.getReader(), child.stdin.getWriter()];
  let received = 0;
  let running = true;
  child.status.then(() => running = false);

  function end(): void {
    try {
      // The whole group is signalled, to reach a ProxyCommand, and with SIGKILL, which a frozen ssh cannot defer.
      if (running) Deno.kill(-child.pid, "SIGKILL");
    } catch {
      // It has just exited.
    }
    reader.cancel().catch(() => {});
    writer.abort().catch(() => {});
  }

  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      received += part.value.length;
      yield part.value;
    }
    // Let ssh say why it ended before anything kills it.
    if (!signal.aborted) await within(EXIT_WAIT_MS, child.status);
  }

  async function diagnose(): Promise<Failure> {
    end();
    const { code, signal: killed } = await child.status;
    const text = await stderr.finish();
    return refusalBy(name, code, text) ??
      sshFailure({ name, address, status: killed ? null : code, stderr: text });
  }

  signal.addEventListener("abort", end);
  if (signal.aborted) end();
  const channel = lineChannel(
    { chunks: chunks(), write: (bytes) => writer.write(bytes), close: end },
    MAX_REPLY_BYTES,
  );
  const login = await readLogin(channel.messages);
  if (login === undefined) throw await diagnose();
  const program = login.program.startsWith("/") && !hasControls(login.program) ? login.program : "acpmux";
  const ssh = { options, destination: address.destination, ...login.csh && { csh: true } };
  return {
    channel,
    received: () => received,
    route: { ssh, program: programWithHome(program, home) },
    diagnose,
  };
}

/** acpmux with the daemon's home, when that is not the shell's default. acpmux expands a `~` itself. */
export function programWithHome(program: string, home: string | undefined): string[] {
  return home === undefined ? [program] : ["env", `ACPMUX_HOME=${home}`, program];
}

/**
 * Skips what the login prints, and reads what `remoteAcpmux` reports. The link says nothing until it is spoken
 * to, so nothing follows in the last burst.
 */
async function readLogin(
  messages: AsyncIterable<string[]>,
): Promise<{ program: string; csh: boolean } | undefined> {
  const bursts = messages[Symbol.asyncIterator]();
  let csh = false;
  for (let burst = await bursts.next(); !burst.done; burst = await bursts.next()) {
    csh ||= burst.value.includes(CSH_MARK);
    const line = burst.value.find((line) => line.startsWith(PROGRAM_MARK));
    if (line !== undefined) return { program: line.slice(PROGRAM_MARK.length), csh };
  }
}

/** The failure that the host's own acpmux reported, if ssh got as far as running it. */
function refusalBy(name: string, status: number, stderr: string): Failure | undefined {
  const reported = reportedFailure(stderr);
  if (reported && !reported.reason.startsWith("cli.")) {
    const message = `acpmux on ${name} cannot serve the link: ${reported.message}`;
    return reported.withFacts({ host: name, try: acpmux("host", "doctor", name) }, message);
  }
  if (status !== USAGE_STATUS) return undefined;
  return new Failure("host.version_skew", `acpmux on ${name} is too old to serve a link`, {
    host: name,
    try: acpmux("host", "update", name),
  });
}
