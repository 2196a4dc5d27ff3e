/** Putting a binary on an ssh host and making its daemon run it, for `host setup` and `host update`. */
import * as z from "zod";
import { Failure, messageOf } from "../protocol/failure.ts";
import { word } from "../protocol/shapes.ts";
import { clip, inertLine } from "../system/inert_text.ts";
import type { ProgramResult } from "../system/run_program.ts";
import { selfBinary } from "../system/self.ts";
import { acpmux, inSh } from "../system/shell_words.ts";
import { TARGETS } from "../system/targets.ts";
import type { HostShell } from "./host_shell.ts";
import { installScript, MARK, OUTCOME, PROBE_SCRIPT } from "./install_script.ts";
import { reportedFailure } from "./ssh_failure.ts";

const CHUNK_BYTES = 256 << 10;

/** What to install, and who hears how it goes. */
export interface InstallOptions {
  /** The file to copy, instead of this program. */
  binary?: string;
  /** The arguments of the command that asked, for a suggestion that adds `--binary`. */
  typed: string[];
  onProgress(sent: number, total: number): void;
}

/** What the host runs now, and what that took. */
export interface Installed {
  version: string;
  build: string;
  copied: boolean;
  restarted: boolean;
  /** The home folder of the login there. */
  userHome: string;
}

const versionReport = z.object({ version: word, build: word });

/** Installs the binary unless the host has it, and restarts a daemon of another build. Agents keep running. */
export async function installOn(shell: HostShell, options: InstallOptions): Promise<Installed> {
  const probed = readReport(await shell.run(inSh(PROBE_SCRIPT)));
  const bytes = await readBinary(
    options.binary ?? ownBinaryFor(shell.name, probed.platform ?? "", options.typed),
  );
  const checksum = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
  const copied = probed.sum !== checksum;
  const result = await shell.attempt(
    inSh(installScript(checksum, copied, shell.home)),
    copied ? ReadableStream.from(chunksOf(bytes, options.onProgress)) : undefined,
  );
  if (result.code !== 0) throw installFailure(shell, result, options.typed);
  const { version = "{}", restarted } = readReport(result.stdout);
  return {
    ...versionReport.parse(JSON.parse(version)),
    copied,
    restarted: restarted === "yes",
    userHome: probed.home ?? "",
  };
}

function readReport(stdout: string): Record<string, string | undefined> {
  const lines = stdout.split("\n").filter((line) => line.startsWith(MARK));
  return Object.fromEntries(lines.map((line) => line.slice(MARK.length).split(/ (.*)/s)));
}

function ownBinaryFor(name: string, uname: string, typed: string[]): string {
  const target = TARGETS.find(({ unames }) => unames.includes(uname));
  const own = selfBinary();
  if (own !== null && target?.triple === Deno.build.target) return own;
  if (!target) {
    const known = TARGETS.map((known) => known.name).join(", ");
    throw new Failure(
      "host.other_platform",
      `${name} is ${inertLine(uname)}, and acpmux runs only on ${known}`,
    );
  }
  const output = `dist/acpmux-${target.name}`;
  const build = `npx -y deno@2.9.6 task build --target ${target.name} --output ${output}`;
  throw new Failure(
    "host.other_platform",
    `${name} needs a binary for ${target.name}: give a released one with --binary, or build one in acpmux's source folder`,
    { target: target.name, try: `${build} && ${acpmux(...typed, "--binary", output)}` },
  );
}

function readBinary(file: string): Promise<Uint8Array<ArrayBuffer>> {
  return Deno.readFile(file).catch((cause) => {
    throw new Failure("cli.bad_argument", `cannot read ${file}: ${messageOf(cause)}`, {}, { cause });
  });
}

function* chunksOf(bytes: Uint8Array, onProgress: InstallOptions["onProgress"]): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
    yield bytes.subarray(at, at + CHUNK_BYTES);
    onProgress(Math.min(at + CHUNK_BYTES, bytes.length), bytes.length);
  }
}

function installFailure(shell: HostShell, result: ProgramResult, typed: string[]): Failure {
  const { name: host } = shell;
  const said = reportedFailure(result.stderr)?.message ?? clip(inertLine(result.stderr.trim()), 1000);
  const doctor = { host, try: acpmux("host", "doctor", host) };
  const unchanged = (why: string, facts = {}) =>
    new Failure("host.install_failed", `nothing was changed on ${host}, because ${why}`, { host, ...facts });
  switch (result.code) {
    case OUTCOME.unwritable:
      return unchanged(`~/.local/bin cannot be written there: ${said}`);
    case OUTCOME.damaged:
      return unchanged("the copy's checksum is not the file's (it takes sha256sum or shasum there)", {
        try: acpmux(...typed),
      });
    case OUTCOME.doesNotRun:
      return unchanged(`the new binary does not run there as acpmux: ${said}`);
    case OUTCOME.rolledBack:
      return new Failure(
        "host.rolled_back",
        `${host} is back on its old binary, with its agents, because the new daemon did not answer: ${said}`,
        doctor,
      );
    case OUTCOME.down:
      return new Failure("host.install_failed", `the daemon on ${host} does not start: ${said}`, { host });
  }
  return shell.failure(result);
}
