/**
 * A WebSocket relay in front of a machine's listener that sees each call, and can change or drop it. The world closes it.
 *
 *     const relay = await interceptor(box);
 *     await world.link(laptop, box, { url: relay.url });
 *     relay.on = async ({ method, message, isAnswer }) => { … };   // may change `message`; `false` cuts the link instead
 *     relay.down = true;                                           // new connections are dropped
 */
import { once } from "node:events";
import { WebSocket, WebSocketServer } from "ws";

export async function interceptor(machine) {
  const { url } = await machine.listen();
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const relay = { url: `ws://127.0.0.1:${server.address().port}`, on() {}, down: false };
  server.on("connection", (near, { headers }) => {
    if (relay.down) return near.terminate();
    const proof = Object.entries(headers).filter(([name]) => /authorization|acpmux/.test(name));
    const far = new WebSocket(url, { headers: Object.fromEntries(proof) });
    const methods = new Map();
    const cut = () => [near, far].forEach((socket) => socket.terminate());
    function forward(from, to, isAnswer, ready) {
      let last = ready;
      from.on("message", (data) => {
        last = last.then(async () => {
          const message = JSON.parse(data);
          if (!isAnswer) methods.set(message.id, message.method);
          const method = methods.get(message.id)?.replace("_acpmux/", "");
          if (await relay.on({ method, message, isAnswer }) === false) cut();
          else to.send(JSON.stringify(message));
        }).catch(cut);
      }).on("close", cut).on("error", cut);
    }
    forward(near, far, false, once(far, "open").catch(cut));
    forward(far, near, true, Promise.resolve());
  });
  machine.world.defer(() => {
    server.clients.forEach((socket) => socket.terminate());
    server.close();
  });
  return relay;
}
