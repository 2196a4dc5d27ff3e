import { connect } from "node:net";
import { createInterface } from "node:readline";

const OUTAGES = ["host.link_lost", "host.unreachable"];
const GIVE_UP_MS = 120_000;

/** A client that repeats a call, which must be safe to repeat, until a daemon has answered it. */
export class PersistentClient {
  #connection;
  #lastId = 0;

  constructor(path) {
    this.path = path;
  }

  /** Returns the result. An error with the reason `tolerated` gives undefined. */
  async call(method, params, tolerated) {
    for (
      const end = Date.now() + GIVE_UP_MS;
      Date.now() < end;
      await new Promise((again) => setTimeout(again, 50))
    ) {
      const { socket, calls } = this.#connection ??= this.#open();
      const id = ++this.#lastId;
      socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: `_acpmux/${method}`, params })}\n`);
      const answer = await new Promise((resolve) => calls.set(id, resolve));
      calls.delete(id);
      if (!answer || OUTAGES.includes(answer.error?.data.reason)) continue;
      if (!answer.error || answer.error.data.reason === tolerated) return answer.result;
      throw new Error(`${method} ${JSON.stringify(params)} failed: ${JSON.stringify(answer.error)}`);
    }
    throw new Error(`${method} was not answered in ${GIVE_UP_MS} ms`);
  }

  close() {
    this.#connection?.socket.destroy();
  }

  #open() {
    const [socket, calls] = [connect(this.path), new Map()];
    socket.on("error", () => socket.destroy()).on("close", () => {
      this.#connection = undefined;
      for (const resolve of calls.values()) resolve(undefined);
    });
    createInterface({ input: socket }).on("error", () => {}).on("line", (line) => {
      try {
        const message = JSON.parse(line);
        calls.get(message.id)?.(message);
      } catch {
        socket.destroy(); // Half a line, from a daemon that was killed as it wrote.
      }
    });
    return { socket, calls };
  }
}
