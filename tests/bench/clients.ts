/** The leanest clients that will do, so that the figures are the servers'. */
const encoder = new TextEncoder();

async function* textFrom(connection) {
  const [buffer, decoder] = [new Uint8Array(1 << 18), new TextDecoder()];
  for (let size; (size = await connection.read(buffer).catch(() => null)) !== null;) {
    yield decoder.decode(buffer.subarray(0, size), { stream: true });
  }
}

/** Calls `onLine` for each line of some text that arrives in pieces. */
export async function eachLine(pieces, onLine) {
  let partial = "";
  for await (const piece of pieces) {
    const lines = (partial + piece).split("\n");
    partial = lines.pop();
    lines.forEach(onLine);
  }
}

/** A JSON-RPC client over lines. `chunks` counts the reply chunks that it has been sent. */
function rpcClient(pieces, write) {
  const waiting = new Map();
  let lastId = 0;
  const client = {
    chunks: 0,
    call(method, params = {}) {
      write(encoder.encode(`${JSON.stringify({ jsonrpc: "2.0", id: ++lastId, method, params })}\n`));
      return new Promise((resolve, reject) => waiting.set(lastId, { resolve, reject }));
    },
    prompt: (sessionId, text) =>
      client.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
  };
  eachLine(pieces, (line) => {
    const { id, result, error, params } = JSON.parse(line);
    if (params?.update?.sessionUpdate === "agent_message_chunk") client.chunks++;
    if (error) waiting.get(id)?.reject(new Error(error.message));
    else waiting.get(id)?.resolve(result);
    waiting.delete(id);
  });
  return client;
}

/** An open connection to a machine's daemon. */
export async function toDaemon(machine) {
  const connection = await Deno.connect({
    transport: "unix",
    path: (await machine.json(["daemon", "start"])).socket,
  });
  return rpcClient(textFrom(connection), (bytes) => connection.write(bytes));
}

/** A connection over a program's stdin and stdout. */
export function toProgram(machine, [program, ...args]) {
  const pipes = { stdin: "piped", stdout: "piped" };
  const child = new Deno.Command(program, { args, env: machine.env, clearEnv: true, ...pipes }).spawn();
  const writer = child.stdin.getWriter();
  machine.world.defer(() => writer.close());
  return rpcClient(child.stdout.pipeThrough(new TextDecoderStream()), (bytes) => writer.write(bytes));
}

/** A function that POSTs JSON on one kept-alive connection, and returns the answer's JSON. */
export async function poster(port) {
  const connection = await Deno.connect({ hostname: "127.0.0.1", port });
  connection.setNoDelay(true);
  const pieces = textFrom(connection);
  return async (path, value) => {
    const body = JSON.stringify(value);
    const head =
      `POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: ${body.length}`;
    await connection.write(encoder.encode(`${head}\r\n\r\n${body}`));
    for (let text = "";;) {
      text += (await pieces.next()).value;
      const [headers, answer] = text.split("\r\n\r\n");
      if (answer?.length >= Number(/content-length: (\d+)/i.exec(headers)?.[1])) return JSON.parse(answer);
    }
  };
}
