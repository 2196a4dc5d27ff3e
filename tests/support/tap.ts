/**
 * A relay in front of a daemon that notes each call that the daemon did not understand, even one whose
 * caller ignores the error. The world closes it.
 *
 *     const tap = await tapSocket(laptop);         // the clients of its running daemon
 *     const tap = await tapListener(box);          // the links that dial `tap.url`
 *     tap.assertUnderstood();
 */
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A daemon's WebSocket frames are neither masked nor compressed, so its answers can be searched as text. */
const NOT_UNDERSTOOD = /"error":\{.{0,600}?"reason":"rpc\.(invalid_params|method_not_found)"/g;

/**
 * Puts a tap in the place of the socket of a machine's daemon, until that daemon stops. The daemon then takes
 * the test for the calling process, so no caller is a person.
 */
export async function tapSocket(machine) {
  const { socket } = await machine.json(["daemon", "start"]);
  const tap = await relay(machine.world, { path: `${socket}.tap` }, { path: `${socket}.real` });
  // The path is never empty, or the daemon would bind it again.
  Deno.linkSync(socket, `${socket}.real`);
  Deno.renameSync(`${socket}.tap`, socket);
  return tap;
}

/** Puts a tap in front of a machine's WebSocket listener. */
export async function tapListener(machine) {
  const host = "127.0.0.1";
  const tap = await relay(machine.world, { host, port: 0 }, { host, port: (await machine.listen()).port });
  return { ...tap, url: `ws://${host}:${tap.address.port}` };
}

async function relay(world, address, target) {
  const answers = [];
  const sockets = [];
  const server = createServer((caller) => {
    const daemon = connect(target);
    const index = answers.push("") - 1;
    daemon.on("data", (bytes) => answers[index] += bytes.toString("latin1"));
    for (const [from, to] of [[caller, daemon], [daemon, caller]]) {
      sockets.push(from);
      from.on("error", () => to.destroy()).pipe(to);
    }
  });
  await once(server.listen(address), "listening");
  world.defer(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return {
    address: server.address(),
    assertUnderstood() {
      const text = answers.join("\n");
      assert.ok(text.includes('"result"'), "no call went through the tap");
      assert.deepEqual(text.match(NOT_UNDERSTOOD) ?? [], []);
    },
  };
}
