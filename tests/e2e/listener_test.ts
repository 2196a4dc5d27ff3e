import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { paste } from "../support/callers.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { overWebSocket } from "../support/wire.ts";
import { needs, test, within } from "../support/world.ts";

test("the listener is off until it is configured, and turns strangers away before any data", async (world) => {
  const box = world.machine("box", { config: { websocket: { allowedHosts: ["box.example"] } } });
  assert.equal((await box.json(["daemon", "start"])).listen, null);
  const { url, port, token, peerToken } = await box.listen();
  const silent = connect(port, "127.0.0.1").resume();
  const silenceEnded = once(silent, "close");

  const TABLE = [
    [{}, 401],
    [{ token: "wrong" }, 401],
    [{ token: peerToken }, 401],
    [{ peerToken }, 401],
    [{ token, headers: { origin: "https://page.example" } }, 403],
    [{ token, headers: { origin: "null" } }, 403],
    [{ token, headers: { origin: "http://127.0.0.1:1" } }, 403],
    [{ token, headers: { host: "rebound.example" } }, 403],
    [{ token, headers: { host: "box.example" } }, "remote"],
    [{ token }, "remote"],
    [{ token, peerToken: "wrong" }, "remote"],
    [{ token, peerToken }, "peer"],
  ];
  for (const [options, expected] of TABLE) {
    const got = await overWebSocket(world, url, options)
      .then(async (wire) => (await wire.initialize())._meta.acpmux.servedAs, (error) => error.status);
    assert.equal(got, expected, JSON.stringify(options));
  }
  await assert.rejects(overWebSocket(world, url, { token, headers: { padding: "x".repeat(17 << 10) } }));
  await within(silenceEnded, () => "a silent connection to be closed", 15_000);

  const stored = ["tokens.json", "config.json", "daemon.log"].map((file) =>
    Deno.readTextFileSync(`${box.acpmuxHome}/${file}`)
  );
  assert.deepEqual(stored.map((text) => [text.includes(token), text.includes(peerToken)]), [[true, false], [
    false,
    false,
  ], [false, false]]);
  const modeOf = (file) => Deno.statSync(`${box.acpmuxHome}/${file}`).mode & 0o777;
  assert.deepEqual([".", "daemon.sock", "tokens.json"].map(modeOf), [0o700, 0o600, 0o600]);
});

test("replacing a token closes the connections that used it", async (world) => {
  const [laptop, box] = [world.machine("laptop"), world.machine("box")];
  const { url, token, peerToken } = await world.link(laptop, box);
  assert.ok(!(await laptop.ok(["host", "ls", "--json"])).includes(token));
  const [peer, remote] = [
    await overWebSocket(world, url, { token, peerToken }),
    await overWebSocket(world, url, { token }),
  ];
  await box.ok(["token", "--peer"]);
  await peer.closed();
  await remote.initialize();
  await box.ok(["token", "--rotate"]);
  await remote.closed();

  const error = await laptop.refused(["new", "--host", "box"]);
  assert.equal(error.data.reason, "host.unauthorized");
  const file = laptop.write(
    "token",
    `\ufeff${(await paste({ data: { ...error.data, then: undefined } }, laptop, box)).trim()}\r\n`,
  );
  assert.equal((await laptop.json(["host", "add", "box", url, "--token-file", file])).connected, true);
});

test("an address that does not work is not saved, and costs no connection", async (world) => {
  const box = world.machine("box");
  const { url, token } = await box.listen();
  const wire = await overWebSocket(world, url, { token });
  using busy = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const TABLE = [["0.0.0.0:47811", "listen.insecure"], ["nonsense", "listen.address_invalid"], [
    `127.0.0.1:${busy.addr.port}`,
    "listen.failed",
  ]];
  for (const [address, reason] of TABLE) {
    assert.equal((await box.refused(["daemon", "listen", address])).data.reason, reason);
  }
  await wire.initialize();
  assert.equal(`ws://${(await box.json(["daemon", "restart"])).listen}`, url);
  assert.equal((await box.json(["daemon", "listen", "off"])).listen, null);
});

test("wss:// works with the host's certificate, and not without", needs("openssl"), async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  const [cert, key] = [box.path("cert.pem"), box.path("key.pem")];
  const made = await box.shell(
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=box ` +
      `-addext subjectAltName=IP:127.0.0.1 -keyout ${key} -out ${cert}`,
  );
  assert.equal(made.code, 0, made.stderr);
  box.updateConfig({ websocket: { tls: { cert, key } } });
  const { port, token, peerToken } = await box.listen();
  const add = ["host", "add", "box", `wss://127.0.0.1:${port}`, "--token", token, "--peer-token", peerToken];
  assert.equal((await laptop.json(add)).error.reason, "host.tls");
  await laptop.shell("mkfifo fifo");
  assert.match(
    (await laptop.json([...add, "--ca", `${laptop.work}/fifo`])).error.message,
    /not a plain file/,
  );
  assert.equal((await laptop.json([...add, "--ca", cert])).servedAs, "peer");
  assert.equal((await laptop.json(["run", "--host", "box", "say sealed"])).reply, "sealed");
});
