import type { Channel } from "../../src/protocol/channel.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { ChangeSignal } from "../../src/system/waiting.ts";

/** The daemon says something every 3 s. A long message on a slow network holds that up, so each false alarm adds time. */
const SILENCE_MS = { first: 10_000, most: 80_000 };
let silenceMs = SILENCE_MS.first;

/** Opens a WebSocket to the daemon. It closes by itself when the network has gone, which a browser is slow to notice. */
export function openSocket(proof: string, onClose: () => void): Promise<Channel> {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/socket`, proof);
  const { promise, resolve, reject } = Promise.withResolvers<Channel>();
  const [arrived, openedAt] = [new ChangeSignal(), performance.now()];
  const inbox: string[] = [];
  let isOpen = true;
  let watchdog: ReturnType<typeof setTimeout> | undefined;

  function close(): void {
    if (!isOpen) return;
    isOpen = false;
    clearTimeout(watchdog);
    removeEventListener("offline", close);
    socket.close();
    arrived.notify();
    reject(new Failure("daemon.disconnected", "the daemon cannot be reached"));
    onClose();
  }
  function expectMore(): void {
    clearTimeout(watchdog);
    if (performance.now() - openedAt > SILENCE_MS.most) silenceMs = SILENCE_MS.first;
    watchdog = setTimeout(() => {
      silenceMs = Math.min(SILENCE_MS.most, 2 * silenceMs);
      close();
    }, silenceMs);
  }
  async function* messages(): AsyncGenerator<string[]> {
    while (isOpen || inbox.length > 0) {
      if (inbox.length === 0) await arrived.wait(SILENCE_MS.most);
      yield inbox.splice(0);
    }
  }

  socket.onopen = () =>
    resolve({
      messages: messages(),
      send: (message) => socket.send(message),
      congestion: () => undefined,
      close: () => Promise.resolve(close()),
    });
  socket.onmessage = ({ data }) => {
    inbox.push(String(data));
    arrived.notify();
    if (isOpen) expectMore();
  };
  socket.onclose = close;
  addEventListener("offline", close);
  expectMore();
  return promise;
}
