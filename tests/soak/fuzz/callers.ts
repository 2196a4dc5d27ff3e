/** A raw connection to a machine's daemon as each kind of caller. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { pairedDevice } from "../../support/device.ts";
import { pty } from "../../support/pty.ts";
import { within } from "../../support/until.ts";
import { overSocket, overStream, overWebSocket } from "../../support/wire.ts";

const BRIDGE = `
  const [a, b] = await Promise.all(Deno.args.map((path) => Deno.connect({ transport: "unix", path })));
  await Promise.any([a.readable.pipeTo(b.writable), b.readable.pipeTo(a.writable)]);`;

/** The daemon judges a local caller by its process, so this one is a relay that runs in a terminal. */
async function fromTerminal(machine, env) {
  const path = `${machine.world.root}/${crypto.randomUUID()}.sock`;
  const server = createServer().listen(path);
  machine.world.defer(() => server.close());
  const { socket } = await machine.json(["daemon", "status"]);
  pty(machine, [Deno.execPath(), "eval", "--no-config", BRIDGE, path, socket], {
    env: { DENO_DIR: `${machine.world.root}/deno`, DENO_NO_UPDATE_CHECK: "1", ...env },
  });
  const [stream] = await within(once(server, "connection"), () => "the relay to connect");
  return overStream(machine.world, stream);
}

async function claiming(human, wire, believed) {
  const { _meta } = await wire.initialize({ _meta: { acpmux: { human, cursors: true } } });
  assert.equal(_meta.acpmux.human, believed ? human : undefined);
  return wire;
}

/** By name: the role that the daemon must give a caller, and how it connects. */
export const CALLERS = {
  remote: ["remote", async (machine) => {
    const { url, token } = await machine.listen();
    return await claiming("person", await overWebSocket(machine.world, url, { token }));
  }],
  peer: ["peer", async (machine) => {
    const { url, token, peerToken } = await machine.listen();
    return await claiming("person", await overWebSocket(machine.world, url, { token, peerToken }));
  }],
  device: ["device", async (machine) => {
    const { origin, proof } = await pairedDevice(machine);
    const options = { headers: { origin }, protocol: await proof() };
    const url = `${origin.replace("http", "ws")}/socket`;
    return await claiming("person", await overWebSocket(machine.world, url, options));
  }],
  agent: [
    "local",
    async (machine, sessionId) =>
      await claiming("person", await fromTerminal(machine, { ACPMUX_SESSION: sessionId })),
  ],
  editor: ["editor", async (machine) => await claiming("editor", await overSocket(machine), true)],
  person: ["person", async (machine) => await claiming("person", await fromTerminal(machine), true)],
};
