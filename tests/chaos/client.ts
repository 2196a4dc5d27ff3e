import { connect } from "node:net";
import { createInterface } from "node:readline";

/** It is an editor, which may allow the requests of the sessions that it starts. */
const HELLO = {
  protocolVersion: 1,
  clientCapabilities: {},
  _meta: { acpmux: { human: "editor", cursors: true, understands: ["event.question", "answer.answered"] } },
};
const DISCONNECTED = { error: { message: "no daemon answered", data: { reason: "daemon.disconnected" } } };

/** A client of one daemon's socket that shares no code with the product, and connects again for the next call. */
export class Client {
  #connection;
  #lastId = 0;

  constructor(path) {
    this.path = path;
  }

  /** Returns the result, or throws an error that has the failure's `reason`. */
  async call(method, params = {}) {
    const { result, error } = await this.#request(
      this.#connection ??= this.#open(),
      `_acpmux/${method}`,
      params,
    );
    if (!error) return result;
    const { reason } = error.data;
    throw Object.assign(new Error(`${method} ${params.session ?? ""}: ${reason}: ${error.message}`), {
      reason,
    });
  }

  close() {
    this.#connection?.socket.destroy();
  }

  #request({ socket, calls }, method, params) {
    const id = ++this.#lastId;
    socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return new Promise((resolve) => calls.set(id, resolve)).finally(() => calls.delete(id));
  }

  #open() {
    const [socket, calls] = [connect(this.path), new Map()];
    socket.on("error", () => socket.destroy()).on("close", () => {
      this.#connection = undefined;
      for (const resolve of calls.values()) resolve(DISCONNECTED);
    });
    createInterface({ input: socket }).on("error", () => {}).on("line", (line) => {
      try {
        const message = JSON.parse(line);
        calls.get(message.id)?.(message);
      } catch {
        socket.destroy(); // Half a line, from a daemon that was killed as it wrote.
      }
    });
    this.#request({ socket, calls }, "initialize", HELLO);
    return { socket, calls };
  }
}
