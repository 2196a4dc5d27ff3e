/** Raw connections to one daemon, one of each class, and what is needed to paste a suggestion. */
import { overSocket, overStdio, overWebSocket } from "./wire.ts";

export { paste } from "./paste.ts";
export { treeOf } from "./tree.ts";

/** `{ local, peer, bridged, remote }`. `bridged` is a peer by way of `acpmux link`, as ssh makes one. */
export async function callersOf(machine) {
  const { url, token, peerToken } = await machine.listen();
  const callers = {
    local: await overSocket(machine),
    peer: await overWebSocket(machine.world, url, { token, peerToken }),
    bridged: overStdio(machine.spawn(["link"])),
    remote: await overWebSocket(machine.world, url, { token }),
  };
  for (const wire of Object.values(callers)) await wire.initialize({ _meta: { acpmux: { cursors: true } } });
  return callers;
}

/** Sends `session/new`: `{ session }` or `{ error }`. `fields` go in `_meta.acpmux`, and `params` beside `cwd`. */
export async function startOver(wire, cwd, fields = {}, params = {}) {
  const { result, error } = await wire.request("session/new", {
    cwd,
    mcpServers: [],
    ...params,
    _meta: { ...params._meta, acpmux: fields },
  });
  return { session: result?._meta.acpmux.session, error };
}

/** What Tab offers at the end of a command line, without the descriptions. */
export async function tab(machine, line) {
  const lines = (await machine.ok(["__complete", "fish", `acpmux ${line}`])).split("\n");
  return lines.filter(Boolean).map((line) => line.split("\t")[1]);
}
