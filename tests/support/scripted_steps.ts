/** What each prompt word of `scripted_agent.ts` does. Its header lists them. */

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, Number(ms)));
const OUTCOMES = { allow_always: "always", reject_once: "denied", allow_once: "allowed" };
// The option that must never be picked automatically comes first, as it does for Gemini.
const OPTIONS = Object.entries(OUTCOMES).map(([kind, name]) => ({ optionId: `is-${name}`, name, kind }));

let careless = false;

function write(text) {
  try {
    let bytes = encoder.encode(text);
    while (bytes.length > 0) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
  } catch (error) {
    if (!careless) throw error;
  }
}

export function send(message) {
  write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

export function update(session, update) {
  send({ method: "session/update", params: { sessionId: session.id, update } });
}

export function say(session, text, sessionUpdate = "agent_message_chunk") {
  update(session, { sessionUpdate, content: { type: "text", text } });
}

function firstWord(text) {
  const end = text.search(/\s|$/);
  return [text.slice(0, end), text.slice(end + 1)];
}

async function ask(session, fields) {
  const toolCall = { toolCallId: crypto.randomUUID(), ...fields };
  update(session, { sessionUpdate: "tool_call", status: "pending", ...toolCall });
  let outcome = "allowed";
  if (session.mode !== "yolo") {
    const params = { sessionId: session.id, toolCall, options: OPTIONS };
    const answer = await session.request("session/request_permission", params);
    outcome = answer?.outcome?.optionId?.slice("is-".length) ?? answer?.outcome?.outcome ?? "error";
  }
  const status = ["allowed", "always"].includes(outcome) ? "completed" : "failed";
  update(session, { sessionUpdate: "tool_call_update", toolCallId: toolCall.toolCallId, status });
  return outcome;
}

/** Prints the pid of a grandchild that ignores TERM and HUP. */
const STUBBORN = 'trap "" TERM HUP; sleep 600 </dev/null >/dev/null 2>&1 & echo $!';

/** Each gets the rest of its step, the session and the turn. A string that it returns is said. */
const STEPS = {
  say: (text) => text,
  think: (text, session) => say(session, text, "agent_thought_chunk"),
  async stream(rest, session, turn) {
    const [count, bytes = 10, pause = 0] = rest.split(" ").map(Number);
    for (let index = 0; index < count && !turn.stopReason; index++) {
      say(session, `${index} `.padStart(bytes, "."));
      // Even at full speed it must look up now and then, to hear a cancel.
      if (pause > 0 || index % 5000 === 4999) await sleep(pause);
    }
  },
  big: (bytes) => "x".repeat(Number(bytes)),
  size: (_rest, _session, turn) => `${turn.text.length}`,
  update: (json, session) => update(session, JSON.parse(json)),
  ask(rest, session) {
    if (rest.startsWith("{")) return ask(session, { kind: "edit", title: "A request", ...JSON.parse(rest) });
    const [kind, title] = firstWord(rest || "execute");
    return ask(session, { kind, title: title || `A request to ${kind}` });
  },
  async asks(count, session) {
    const askOne = (_, index) => ask(session, { kind: "execute", title: `Request ${index + 1}` });
    return (await Promise.all(Array.from({ length: Number(count) }, askOne))).join(",");
  },
  async question(json, session) {
    const params = { sessionId: session.id, mode: "form", message: "Which?", ...JSON.parse(json) };
    return JSON.stringify(await session.request("elicitation/create", params) ?? "refused");
  },
  late(rest, session, turn) {
    const [ms, text] = firstWord(rest);
    sleep(ms).then(() => runSteps(session, { ...turn, text, stopReason: undefined }));
  },
  async gate(file, _session, turn) {
    while (!turn.stopReason && !await Deno.stat(file).catch(() => false)) await sleep(5);
  },
  sleep: (ms, _session, turn) => Promise.race([sleep(ms), turn.cancel.promise]),
  hang: (_rest, _session, turn) => turn.cancel.promise,
  deaf: () => new Promise(() => {}),
  steered: (_rest, _session, turn) => Promise.race([turn.steering.promise, turn.cancel.promise]),
  stop(reason, _session, turn) {
    turn.stopReason = reason;
  },
  fail(message) {
    throw new Error(message);
  },
  crash(rest) {
    const [status, stderr] = firstWord(rest || "1");
    console.error(stderr);
    Deno.exit(Number(status));
  },
  junk: (text) => write(`${text || "this is not JSON"}\n`),
  careless: () => void (careless = true),
  async endless() {
    // Paced, so that a reader that fails to stop it is caught before the disk fills.
    for (const mebibyte = "x".repeat(1 << 20);; await sleep(10)) write(mebibyte);
  },
  async spawn() {
    const start = (detached) => new Deno.Command("/bin/sh", { args: ["-c", STUBBORN], detached }).output();
    return (await Promise.all([false, true].map(start))).map(({ stdout }) => decoder.decode(stdout).trim())
      .join(" ");
  },
  async sh(command, { cwd }) {
    const { code, stdout, stderr } = await new Deno.Command("/bin/sh", { args: ["-c", command], cwd })
      .output();
    return JSON.stringify({ code, stdout: decoder.decode(stdout), stderr: decoder.decode(stderr) });
  },
  env: (name) => name ? Deno.env.get(name) ?? "(unset)" : JSON.stringify(Deno.env.toObject()),
  show(what, session) {
    const value = { ...session, pid: Deno.pid, cwd: Deno.cwd(), turns: session.history.length }[what];
    return typeof value === "string" ? value : JSON.stringify(value);
  },
  mode(mode, session) {
    session.mode = mode;
    update(session, { sessionUpdate: "current_mode_update", currentModeId: mode });
  },
};

/** Runs a turn's prompt, and returns its stop reason. */
export async function runSteps(session, turn) {
  const steps = turn.text.trim().split(" && ");
  while (steps.length > 0 && !turn.stopReason) {
    const step = steps[0].startsWith("sh ") ? steps.splice(0).join(" && ") : steps.shift();
    const [word, rest] = firstWord(step);
    const said = Object.hasOwn(STEPS, word) ? await STEPS[word](rest, session, turn) : step;
    if (typeof said === "string") say(session, said);
  }
  return turn.stopReason ?? "end_turn";
}
