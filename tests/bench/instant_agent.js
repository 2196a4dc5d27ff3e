/** An ACP agent that costs as little as one can. It knows `say TEXT` and `stream COUNT BYTES`. */
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const PIPE_BYTES = 1 << 16;
let unwritten = "";

function flush() {
  for (let bytes = encoder.encode(unwritten); bytes.length > 0;) {
    bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
  }
  unwritten = "";
}

function say(text) {
  const update = `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"${text}"}}`;
  unwritten +=
    `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"instant","update":${update}}}\n`;
  if (unwritten.length >= PIPE_BYTES) flush();
}

function answer({ method, params }) {
  if (method === "initialize") return { protocolVersion: 1, agentCapabilities: { loadSession: true } };
  if (method !== "session/prompt") return { sessionId: "instant" };
  const [verb, ...words] = params.prompt[0].text.split(" ");
  if (verb !== "stream") say(words.join(" "));
  else for (let n = 0; n < words[0]; n++) say(`${n} `.padStart(words[1], "."));
  return { stopReason: "end_turn" };
}

const buffer = new Uint8Array(PIPE_BYTES);
for (let size, partial = ""; (size = Deno.stdin.readSync(buffer)) !== null;) {
  const lines = (partial + decoder.decode(buffer.subarray(0, size))).split("\n");
  partial = lines.pop();
  for (const request of lines.map((line) => JSON.parse(line)).filter(({ id }) => id !== undefined)) {
    const result = answer(request);
    unwritten += `${JSON.stringify({ jsonrpc: "2.0", id: request.id, result })}\n`;
    flush();
  }
}
