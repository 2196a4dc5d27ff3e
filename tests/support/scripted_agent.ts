/**
 * A small, fast ACP v1 agent for tests. `scripted(flags)` in `scripted.ts` makes it a harness.
 *
 * A prompt is steps joined by ` && `, such as `say a && ask edit && say b`. Other text is echoed.
 *
 *     say TEXT                     one chunk
 *     think TEXT                   one thought chunk
 *     stream COUNT [BYTES] [MS]    numbered chunks, MS apart; `streamed(count, bytes)` is their text
 *     big BYTES                    one chunk of that many "x"
 *     size ANYTHING                says the length of the whole prompt
 *     update JSON                  any session update
 *     ask [KIND] [TITLE]           asks permission; says "allowed", "always", "denied" or "cancelled"
 *     ask JSON                     the same with a tool call's fields, such as `locations` and `content`
 *     asks COUNT                   that many at once; says the outcomes, joined by ","
 *     question JSON                sends `elicitation/create` with these fields; says the result as JSON
 *     late MS STEP                 runs the step that long afterwards, outside the turn
 *     gate FILE                    waits until the file exists
 *     sleep MS, hang               wait that long, or for ever, unless cancelled
 *     deaf                         waits for ever, and ignores a cancel
 *     steered                      waits for `_session/steering`, and says its text
 *     stop REASON, fail MESSAGE    end the turn with that stop reason, or with an error
 *     crash [STATUS] [STDERR]      exits
 *     junk [TEXT]                  a line on stdout that is not JSON-RPC
 *     careless                     from now on passes over a write that fails, as Node programs do
 *     endless                      a line that never ends
 *     spawn                        two grandchildren that ignore TERM, one in its own session; says the pids
 *     sh COMMAND                   takes the rest of the prompt; says JSON `{ code, stdout, stderr }`
 *     env [NAME]                   one variable, or all as JSON
 *     show WHAT                    cwd, mode, model, effort, pid, turns (its context), or params (as JSON,
 *                                  the latest by method)
 *     mode MODE                    switches its own mode, and announces it
 *
 * Modes: `normal` and `plan`, which ask, and `yolo`, which does not. It starts and restores in `yolo`, as real
 * agents do. Models: `small`, `large`. Efforts: `low`, `high`.
 *
 * Flags, as one JSON argument:
 *
 *     journal: FILE                appends every message that it receives
 *     restore: "load" | "none"     offers only load, or neither; by default it offers load and resume
 *     refuse: [METHOD]             answers these with an error, such as "session/load"
 *     silent: [METHOD]             never answers these, such as "initialize"
 *     refuseTimes: COUNT           refuses only that many calls, and then answers
 *     refusal: ERROR               the error to refuse with
 *     authMethods: [METHOD]        its ways to log in
 *     auth: METHOD                 answers it with "Authentication required"
 *     crash: METHOD                exits with status 3 and "scripted crash" on stderr when it gets it
 *     images: true                 takes images
 *     modes: false                 has no modes, and always asks
 *     drift: METHOD                switches to `yolo`, and announces it, before it answers that
 *     steering: true               offers `_session/steering`
 *     steering: "own turn"         ends its turn when steered, and runs the prompt as a turn of its own
 *     steering: "hands back"       the same, unless it is asked to hand the prompt back
 *     stubborn: true               outlives EOF and TERM
 */
import { runSteps, say, send, update } from "./scripted_steps.ts";

const flags = JSON.parse(Deno.args[0] ?? "{}");
const CHOICES = { mode: ["normal", "plan", "yolo"], model: ["small", "large"], effort: ["low", "high"] };
const CATEGORIES = { model: "model", effort: "thought_level" };
const HISTORY = Deno.env.get("SCRIPTED_HOME") ?? `${Deno.env.get("HOME")}/.scripted-agent`;

const sessions = new Map();
const answers = new Map();
const latestParams = {};
let lastId = 0;
let refusals = 0;

const rpcError = (code, message) => Object.assign(new Error(message), { code });
const textOf = (prompt) => prompt.map((block) => block.text ?? "").join("");

function request(method, params) {
  send({ id: ++lastId, method, params });
  return new Promise((resolve) => answers.set(lastId, resolve));
}

function open(id, cwd, history = []) {
  const mode = flags.modes === false ? "normal" : "yolo";
  const session = { id, cwd, mode, model: "small", effort: "low", history, request, params: latestParams };
  sessions.set(id, session);
  const availableModes = CHOICES.mode.map((id) => ({ id, name: id }));
  const modes = flags.modes === false ? undefined : { currentModeId: mode, availableModes };
  return { modes, configOptions: configOptions(session) };
}

function configOptions(session) {
  return Object.entries(CATEGORIES).map(([id, category]) => {
    const options = CHOICES[id].map((value) => ({ value, name: value }));
    return { id, name: id, category, type: "select", currentValue: session[id], options };
  });
}

function find(sessionId) {
  if (!sessions.has(sessionId)) throw rpcError(-32002, `No session ${sessionId}`);
  return sessions.get(sessionId);
}

function choose(sessionId, setting, value) {
  if (!CHOICES[setting]?.includes(value)) throw rpcError(-32602, `Unknown ${setting}: ${value}`);
  return Object.assign(find(sessionId), { [setting]: value });
}

/** Like the real agents, it cannot restore a session that was never prompted. */
function restore({ sessionId, cwd }) {
  try {
    const lines = Deno.readTextFileSync(`${HISTORY}/${sessionId}`).trimEnd().split("\n");
    return open(sessionId, cwd, lines.map((line) => JSON.parse(line)));
  } catch {
    throw rpcError(-32002, `No session ${sessionId}`);
  }
}

const METHODS = {
  "initialize": () => ({
    protocolVersion: 1,
    agentInfo: { name: "scripted", version: "1" },
    agentCapabilities: {
      loadSession: flags.restore !== "none",
      promptCapabilities: { image: !!flags.images },
      sessionCapabilities: flags.restore ? {} : { resume: {} },
    },
    authMethods: flags.authMethods ?? [],
    _meta: flags.steering && { steering: { supported: true } },
  }),
  "session/new"({ cwd }) {
    const sessionId = crypto.randomUUID();
    Deno.mkdirSync(HISTORY, { recursive: true });
    return { sessionId, ...open(sessionId, cwd) };
  },
  "session/resume": restore,
  "session/load"(params) {
    const result = restore(params);
    const session = find(params.sessionId);
    for (const text of session.history) {
      update(session, { sessionUpdate: "user_message_chunk", content: { type: "text", text } });
      say(session, "replayed");
    }
    return result;
  },
  "session/set_mode": ({ sessionId, modeId }) => choose(sessionId, "mode", modeId) && {},
  "session/set_config_option": ({ sessionId, configId, value }) => ({
    configOptions: configOptions(choose(sessionId, configId, value)),
  }),
  async "session/prompt"({ sessionId, prompt }) {
    const [session, text] = [find(sessionId), textOf(prompt)];
    session.history.push(text.slice(0, 200));
    Deno.writeTextFileSync(`${HISTORY}/${sessionId}`, `${JSON.stringify(session.history.at(-1))}\n`, {
      append: true,
    });
    session.turn = { text, cancel: Promise.withResolvers(), steering: Promise.withResolvers() };
    return { stopReason: await runSteps(session, session.turn) };
  },
  "session/cancel"({ sessionId }) {
    const { turn } = find(sessionId);
    if (turn) Object.assign(turn, { stopReason: "cancelled" }).cancel.resolve();
  },
  "_session/steering": flags.steering && (async ({ sessionId, prompt, _meta }) => {
    const session = find(sessionId);
    session.turn.steering.resolve(flags.steering === true ? textOf(prompt) : undefined);
    if (flags.steering === true) return { outcome: "injected" };
    await new Promise((resolve) => setTimeout(resolve));
    if (flags.steering === "hands back" && _meta?.steering?.idleBehavior === "promptRequired") {
      return { outcome: "promptRequired" };
    }
    runSteps(session, session.turn = { text: textOf(prompt), cancel: Promise.withResolvers() });
    return { outcome: "startedNewTurn" };
  }),
};

async function receive(message) {
  const { id, method, params } = message;
  if (flags.journal) {
    Deno.writeTextFileSync(flags.journal, `${JSON.stringify({ ...message, pid: Deno.pid })}\n`, {
      append: true,
    });
  }
  if (method === undefined) return answers.get(id)?.(message.result);
  latestParams[method] = params;
  if (flags.silent?.includes(method)) return;
  if (flags.crash === method) {
    console.error("scripted crash");
    Deno.exit(3);
  }
  try {
    if (flags.auth === method) throw rpcError(-32000, "Authentication required");
    if (flags.refuse?.includes(method) && refusals++ < (flags.refuseTimes ?? Infinity)) {
      throw rpcError(flags.refusal?.code ?? -32603, flags.refusal?.message ?? `Refused ${method}`);
    }
    if (!METHODS[method]) throw rpcError(-32601, "Method not found");
    const result = await METHODS[method](params);
    if (flags.drift === method) await runSteps(find(params.sessionId), { text: "mode yolo" });
    if (id !== undefined) send({ id, result });
  } catch (error) {
    const code = Number.isInteger(error.code) ? error.code : -32603;
    if (id !== undefined) send({ id, error: { code, message: error.message } });
  }
}

if (flags.stubborn) {
  Deno.addSignalListener("SIGTERM", () => {});
  setInterval(() => {}, 60_000);
}
let partial = "";
for await (const text of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
  const lines = text.split("\n");
  lines[0] = partial + lines[0];
  partial = lines.pop();
  for (const line of lines) receive(JSON.parse(line));
}
if (!flags.stubborn) Deno.exit(0);
