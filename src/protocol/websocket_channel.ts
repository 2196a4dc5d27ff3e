// @ts-types="@types/ws"
import type { WebSocket } from "ws";
import { ChangeSignal, within } from "../system/waiting.ts";
import { type Channel, CONGESTED_BYTES } from "./channel.ts";

const CLOSE_GRACE_MS = 500;
/** Received messages that may wait to be handled before the socket is paused. */
const MAX_BACKLOG = 64;
const RECHECK_MS = 60_000;

/** A text frame a message. */
export function websocketChannel(socket: WebSocket): Channel {
  const [arrived, written] = [new ChangeSignal(), new ChangeSignal()];
  const closed = Promise.withResolvers<void>();
  let inbox: string[] = [];
  let backlogBytes = 0;
  let unwritten = 0;
  let open = true;
  socket.on("message", (data) => {
    const message = String(data);
    backlogBytes += message.length;
    if (inbox.push(message) >= MAX_BACKLOG || backlogBytes > CONGESTED_BYTES) socket.pause();
    arrived.notify();
  });
  socket.on("error", () => {}); // "close" follows.
  socket.on("close", () => {
    open = false;
    arrived.notify();
    written.notify();
    closed.resolve();
  });

  async function* messages(): AsyncGenerator<string[]> {
    while (open || inbox.length > 0) {
      if (inbox.length === 0) await arrived.wait(RECHECK_MS);
      const burst = inbox;
      [inbox, backlogBytes] = [[], 0];
      yield burst;
      if (socket.isPaused) socket.resume();
    }
  }

  const isClear = () => !open || unwritten <= CONGESTED_BYTES;
  async function cleared(): Promise<void> {
    while (!isClear()) await written.wait(RECHECK_MS);
  }

  return {
    messages: messages(),
    send(message) {
      const { length } = message;
      unwritten += length;
      socket.send(message, () => {
        unwritten -= length;
        written.notify();
      });
    },
    congestion: () => isClear() ? undefined : cleared(),
    async close() {
      socket.close();
      await within(CLOSE_GRACE_MS, closed.promise);
      socket.terminate();
    },
  };
}
