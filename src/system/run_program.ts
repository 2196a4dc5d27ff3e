import { within } from "./waiting.ts";

/** How a finished program went. */
export interface ProgramResult {
  code: number;
  stdout: string;
  stderr: string;
  timedOut: boolean;
}

/** How long output may keep coming after the exit: a child that it left may hold its pipes for ever. */
const PIPE_GRACE_MS = 200;

/** Runs a program with no terminal, and no input but `input`, and collects what it prints. */
export async function runProgram(
  [program, ...args]: readonly string[],
  options: {
    timeoutMs: number;
    env?: Record<string, string>;
    cwd?: string;
    input?: ReadableStream<Uint8Array>;
  },
): Promise<ProgramResult> {
  const { timeoutMs, env, cwd, input } = options;
  const child = new Deno.Command(program!, {
    args,
    env,
    cwd,
    clearEnv: env !== undefined,
    stdin: input ? "piped" : "null",
    stdout: "piped",
    stderr: "piped",
    detached: true,
  }).spawn();
  input?.pipeTo(child.stdin).catch(() => {}); // A program that stops reading says why as it ends.
  const [stdout, stderr] = [collectText(child.stdout), collectText(child.stderr)];
  const timedOut = await within(timeoutMs, child.status) === undefined;
  if (timedOut) Deno.kill(-child.pid, "SIGKILL");
  const { code } = await child.status;
  const [out, err] = await Promise.all([stdout.finish(), stderr.finish()]);
  return { code, stdout: out, stderr: err, timedOut };
}

/** Gathers the last `keep` characters of a child's output; call `finish` once the child has exited. */
export function collectText(
  stream: ReadableStream<Uint8Array>,
  keep = Infinity,
): { finish(): Promise<string> } {
  const reader = stream.getReader();
  const decoder = new TextDecoder();
  let text = "";
  const ended = (async () => {
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      text += decoder.decode(part.value, { stream: true });
      if (text.length > keep) text = text.slice(-keep);
    }
  })();
  return {
    async finish() {
      await within(PIPE_GRACE_MS, ended);
      await reader.cancel();
      return text;
    },
  };
}
