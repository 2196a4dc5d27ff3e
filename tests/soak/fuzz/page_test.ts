/** Changed HTTP requests and WebSocket frames for the page's listener. Its methods are in `methods_test.ts`. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { connect } from "node:net";
import { newDevice, pairedDevice } from "../../support/device.ts";
import { pairingLink } from "../../support/page.ts";
import { needs, test, within } from "../../support/world.ts";
import { reasonOf, show, Tally, watchDaemon } from "./checks.ts";
import { mutateBytes, mutateJson } from "./mutate.ts";
import { Random, runs } from "./random.ts";

/** How long a request that may be incomplete is given, before the test hangs up. */
const PATIENCE_MS = 100;

/**
 * Sends `first`, and `then` once something has come back, and gives all that came until the server closed or fell
 * silent. Each call comes from another loopback address, since one address is soon slowed down.
 */
function exchange(port, random, first, then) {
  const localAddress = Deno.build.os === "linux" ? `127.0.1.${1 + random.below(250)}` : undefined;
  const socket = connect({ host: "127.0.0.1", port, localAddress }, () => socket.write(first));
  let text = "";
  socket.setTimeout(PATIENCE_MS, () => socket.destroy()).on("error", () => {}).on("data", (bytes) => {
    if (text === "" && then) socket.write(then);
    text += bytes.toString("latin1");
  });
  return within(new Promise((resolve) => socket.on("close", () => resolve(text))), () => show(String(first)));
}

const spelled = (value) => typeof value === "string" ? value : JSON.stringify(value);

function requestBytes({ method, path, headers, body }) {
  const text = body === undefined ? "" : JSON.stringify(body);
  const all = { ...body !== undefined && { "content-length": Buffer.byteLength(text) }, ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${spelled(value)}\r\n`);
  return Buffer.from(`${spelled(method)} ${spelled(path)} HTTP/1.1\r\n${lines.join("")}\r\n${text}`);
}

function upgrade(origin, proof) {
  const headers = {
    "host": new URL(origin).host,
    origin,
    "connection": "Upgrade",
    "upgrade": "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": btoa("sixteen letters."),
    "sec-websocket-protocol": proof,
  };
  return { method: "GET", path: "/socket", headers };
}

/** A client's frame, with a mask that changes nothing. */
function frame(head, payload) {
  const { length } = payload;
  const size = length < 126 ? [0x80 | length] : [0x80 | 126, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([head, ...size, 0, 0, 0, 0]), payload]);
}

/** A machine with a session and a paired device, and a check that both are as they were. */
async function pageWorld(world) {
  const laptop = world.machine("laptop", { config: { defaultHarness: "demo" } });
  await laptop.ok(["new", "-n", "classified"]);
  const unharmed = await watchDaemon(laptop);
  const device = await pairedDevice(laptop, "phone");
  async function assertUnharmed() {
    assert.deepEqual((await laptop.json(["web", "ls"])).devices.map(({ name }) => name), ["phone"]);
    assert.equal((await device.api("list", {})).result.sessions[0].name, "classified");
    await unharmed();
  }
  return { laptop, device, origin: device.origin, port: Number(new URL(device.origin).port), assertUnharmed };
}

test(
  "no request without a paired key's signature gets more than the page's files",
  needs("script"),
  async (world) => {
    const { laptop, device, origin, port, assertUnharmed } = await pageWorld(world);
    const [random, tally, stranger] = [new Random(), new Tally(), await newDevice(origin)];
    await pairingLink(laptop);
    const { host } = new URL(origin);
    const headers = { host, origin, "accept-encoding": "gzip", "if-none-match": "x" };
    const paths = [
      "/",
      "/index.html",
      "/?a",
      "//",
      "/..",
      "/../config.json",
      "/%2e%2e/tokens.json",
      "*",
      origin,
    ];
    const requests = [
      () => ({
        method: random.pick(["GET", "HEAD", "OPTIONS", "CONNECT"]),
        path: random.pick(paths),
        headers,
      }),
      () => ({
        method: "POST",
        path: "/pair",
        headers,
        body: { key: stranger.key, code: "AAAA-AAAA", name: "x" },
      }),
      () => ({
        method: "POST",
        path: "/challenge",
        headers,
        body: { key: random.pick([device, stranger]).key },
      }),
      async () => upgrade(origin, await stranger.sign((await device.challenge()).challenge)),
      async () => upgrade(origin, await device.proof(`${origin}0`)),
    ];
    const text = (key) =>
      random.pick([
        random.text(),
        `${{ host, origin, path: "/" }[key] ?? ""}${random.text()}`,
        "A".repeat(87),
      ]);

    for (let run = 0; run < runs(300); run++) {
      const request = await random.pick(requests)();
      const bytes = random.chance(0.3)
        ? mutateBytes(random, requestBytes(request))
        : requestBytes(mutateJson(random, request, text));
      const answer = await exchange(port, random, bytes);
      const status = tally.add(/^HTTP\/1.1 (\d+)/.exec(answer)?.[1] ?? "silence");
      assert.match(status, /^(200|304|4\d\d|silence)$/, show(String(bytes)));
      assert.ok(!answer.includes("classified") && !answer.includes(laptop.home), show(String(bytes)));
      const error = /^\{"error":.*\}/m.exec(answer)?.[0];
      if (error) tally.add(reasonOf(JSON.parse(error).error, String(bytes)));
    }
    tally.assertReached("200", "400", "401", "403", "404", "web.code_invalid", "web.device_unknown");
    await assertUnharmed();
  },
);

test(
  "no frame on a device's socket harms the daemon or its other connections",
  needs("script"),
  async (world) => {
    const { device, origin, port, assertUnharmed } = await pageWorld(world);
    const [random, tally] = [new Random(), new Tally()];
    const messages = [
      { jsonrpc: "2.0", id: 1, method: "_acpmux/info", params: { session: "classified" } },
      {
        jsonrpc: "2.0",
        id: 2,
        method: "initialize",
        params: { _meta: { acpmux: { understands: ["a.b"] } } },
      },
      { jsonrpc: "2.0", method: "$/cancel_request", params: { requestId: 1 } },
      { jsonrpc: "2.0", id: 1, error: { code: 1, message: "a", data: {} } },
    ];
    function oddFrame() {
      const message = random.pick(messages);
      const payload = Buffer.from(JSON.stringify(message));
      return random.pick([
        () => frame(0x81, Buffer.from(JSON.stringify(mutateJson(random, message))).subarray(0, 65_535)),
        () => frame(0x81, mutateBytes(random, payload).subarray(0, 65_535)),
        () => frame(random.pick([0x01, 0x80, 0x82, 0x88, 0x89, 0x8a, random.below(256)]), payload),
        () => mutateBytes(random, frame(0x81, payload)),
      ])();
    }

    const goodbye = frame(0x88, Buffer.from([3, 232]));
    for (let run = 0; run < runs(150); run++) {
      const frames = Buffer.concat([oddFrame(), ...random.some(3, oddFrame), goodbye]);
      const answer = await exchange(
        port,
        random,
        requestBytes(upgrade(origin, await device.proof())),
        frames,
      );
      for (const [, reason] of answer.matchAll(/"reason":"([^"]*)"/g)) {
        tally.add(reasonOf({ data: { reason } }, String(frames)));
      }
      // The status in a closing frame: 1002 is for a broken frame, and 1007 for text that is not UTF-8.
      const ending = Buffer.from(answer.slice(-4), "latin1");
      if (ending[0] === 0x88) tally.add(ending.readUInt16BE(2));
    }
    tally.assertReached("rpc.parse_error", "rpc.invalid_request", 1000, 1002, 1007);
    await assertUnharmed();
  },
);
