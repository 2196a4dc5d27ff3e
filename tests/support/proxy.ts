/**
 * A TCP proxy on loopback that misbehaves on demand. The world closes it.
 *
 *     const network = await proxy(world, (await box.listen()).port);
 *     await world.link(laptop, box, { url: network.url });
 *     network.cut();      // drops every connection; new ones work
 *     network.down();     // drops them, and every new one
 *     network.freeze();   // connections stay open, but nothing passes, not even a close
 *     network.thaw();     // undoes freeze and down
 *     network.throttle(1e6);   // passes that many bytes a second; without a number, all
 *
 * `connections` counts those accepted so far, `open` those that last, and `bytes` what has passed. `port` is where
 * it listens.
 */
import { once } from "node:events";
import { connect, createServer } from "node:net";

export async function proxy(world, targetPort) {
  const sockets = new Set();
  let state = "open";
  let held = [];
  let rate;
  const whenThawed = (action) => state === "frozen" ? held.push(action) : action();

  function relay(from, to) {
    sockets.add(from.setNoDelay());
    from.on("data", (data) => {
      from.pause();
      network.bytes += data.length;
      const resume = () => rate ? setTimeout(() => from.resume(), 1000 * data.length / rate) : from.resume();
      whenThawed(() => to.write(data, resume));
    });
    from.on("error", () => from.destroy()).on("close", () => {
      sockets.delete(from);
      whenThawed(() => to.end());
    });
  }

  const server = createServer((near) => {
    network.connections++;
    if (state === "down") return near.destroy();
    const far = connect(targetPort, "127.0.0.1");
    relay(near, far);
    relay(far, near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const { port } = server.address();
  const network = {
    port,
    url: `ws://127.0.0.1:${port}`,
    connections: 0,
    bytes: 0,
    get open() {
      return sockets.size / 2;
    },
    throttle(bytesPerSecond) {
      rate = bytesPerSecond;
    },
    cut() {
      held = [];
      for (const socket of sockets) socket.destroy();
    },
    down() {
      state = "down";
      network.cut();
    },
    freeze() {
      state = "frozen";
    },
    thaw() {
      state = "open";
      for (const action of held.splice(0)) action();
    },
  };
  world.defer(() => {
    network.down();
    server.close();
  });
  return network;
}
