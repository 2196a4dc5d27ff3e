/**
 * The chaos run's ACP agent. It writes down all that reaches it, in `JOURNALS/SESSION`, before it acts on it.
 *
 * A prompt's last text block is a plan in JSON: `{ id, session, chunks, command, question, append, spawn }`. Earlier
 * blocks are ignored, since after a move they quote earlier plans. Like real agents, it starts in a mode that does not
 * ask.
 */
const [journals] = Deno.args;
const encoder = new TextEncoder();
const MODES = { currentModeId: "yolo", availableModes: ["normal", "yolo"].map((id) => ({ id, name: id })) };
const OPTIONS = Object.entries({ always: "allow_always", denied: "reject_once", allowed: "allow_once" })
  .map(([optionId, kind]) => ({ optionId, name: optionId, kind }));
const FORM = { type: "object", properties: { word: { type: "string" } }, required: ["word"] };

/** Never emptied, so that a second answer is written down too. */
const requests = new Map();
let mode = "yolo";

function send(message) {
  let bytes = encoder.encode(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  try {
    while (bytes.length > 0) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
  } catch {
    // Node programs pass over a failed write too.
  }
}

function note({ id, session }, facts) {
  Deno.writeTextFileSync(`${journals}/${session}`, `${JSON.stringify({ id, ...facts })}\n`, { append: true });
}

function request(plan, method, params) {
  const id = requests.size + 1;
  send({ id, method, params });
  return new Promise((resolve) =>
    requests.set(id, ({ result, error }) => {
      const answer = result?.outcome?.optionId ?? result?.content?.word ?? JSON.stringify(result ?? error);
      note(plan, { answer });
      resolve(answer);
    })
  );
}

function contentOf({ uri }) {
  try {
    return Deno.readTextFileSync(new URL(uri));
  } catch (error) {
    return `${error}`;
  }
}

async function runTurn({ sessionId, prompt }) {
  const plan = JSON.parse(prompt.findLast(({ type }) => type === "text").text);
  const say = (text) => {
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: `${text} ` } };
    send({ method: "session/update", params: { sessionId, update } });
  };
  note(plan, { files: prompt.filter(({ type }) => type === "resource_link").map(contentOf) });
  if (plan.spawn) {
    const detached = { detached: true, stdin: "null", stdout: "null", stderr: "null" };
    new Deno.Command("sleep", { args: ["600"], ...detached }).spawn().unref();
  }
  say(plan.id);
  for (let n = 0; n < plan.chunks; n++) {
    say(n);
    if (n % 4 === 3) await new Promise((resolve) => setTimeout(resolve, 200));
  }
  if (plan.command && mode === "yolo") note(plan, { answer: "allowed", unasked: true });
  else if (plan.command) {
    const toolCall = {
      toolCallId: plan.id,
      kind: "execute",
      title: "Run",
      rawInput: { command: plan.command },
    };
    say(await request(plan, "session/request_permission", { sessionId, toolCall, options: OPTIONS }));
  }
  if (plan.question) {
    const form = { sessionId, mode: "form", message: "Which?", requestedSchema: FORM };
    say(await request(plan, "elicitation/create", form));
  }
  if (plan.append) {
    try {
      Deno.writeTextFileSync(plan.append, `${plan.id}\n`, { append: true });
      note(plan, { appended: true });
    } catch {
      // The disk is full. The journal tells whether the line is to be expected.
    }
  }
  say("done");
  return { stopReason: "end_turn" };
}

const METHODS = {
  "initialize": () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/new": () => ({ sessionId: crypto.randomUUID(), modes: MODES }),
  "session/load": () => ({ modes: MODES }),
  "session/set_mode": ({ modeId }) => (mode = modeId, {}),
  "session/prompt": runTurn,
};

async function receive({ id, method, params, ...response }) {
  if (method === undefined) return requests.get(id)?.(response);
  if (id !== undefined) send({ id, result: await METHODS[method](params) });
}

let partial = "";
const decoder = new TextDecoder();
for await (const bytes of Deno.stdin.readable) {
  const lines = (partial + decoder.decode(bytes, { stream: true })).split("\n");
  partial = lines.pop();
  for (const line of lines) receive(JSON.parse(line));
}
Deno.exit(0);
