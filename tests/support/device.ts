/** A paired device without a browser, for what the page itself would never send. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import WebSocket from "ws";
import { BASE64URL, DEVICE_KEY, loginText } from "../../src/protocol/page_login.ts";
import { pairingLink } from "./page.ts";

/** One HTTP request, with any headers: `{ status, headers, text }`. */
export function http(url, { body, headers } = {}) {
  return new Promise((resolve, reject) =>
    request(url, { method: body === undefined ? "GET" : "POST", headers }, async (response) => {
      const text = await new Response(ReadableStream.from(response)).text();
      resolve({ status: response.statusCode, headers: response.headers, text });
    }).on("error", reject).end(body)
  );
}

/** A new key, and the steps of a login with it. */
export async function newDevice(origin) {
  const { privateKey, publicKey } = await crypto.subtle.generateKey(DEVICE_KEY, false, ["sign"]);
  const key = new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)).toBase64(BASE64URL);
  const post = async (path, fields) =>
    JSON.parse(
      (await http(origin + path, { body: JSON.stringify({ key, ...fields }), headers: { origin } })).text,
    );
  const sign = async (challenge, signedFor = origin) =>
    `${challenge}.${
      new Uint8Array(await crypto.subtle.sign(DEVICE_KEY, privateKey, loginText(signedFor, challenge)))
        .toBase64(BASE64URL)
    }`;
  return {
    key,
    sign,
    pair: (code, name = "Test") => post("/pair", { code, name }),
    challenge: () => post("/challenge"),
    proof: async (signedFor) => sign((await post("/challenge")).challenge, signedFor),
  };
}

/** Opens the page's socket. It gives the HTTP status of a refusal, or else `{ call, closed }`. */
export async function connect(origin, proof, headers = {}) {
  const socket = new WebSocket(`${origin.replace("http", "ws")}/socket`, proof, {
    headers: { origin, ...headers },
  });
  const refused = await once(socket, "open").then(
    () => undefined,
    ({ message }) => Number(/\d{3}/.exec(message)),
  );
  if (refused !== undefined) return refused;
  const calls = [];
  socket.on("message", (data) => ((message) => calls[message.id]?.(message))(JSON.parse(data)));
  const call = (method, params) =>
    new Promise((resolve) =>
      socket.send(JSON.stringify({ jsonrpc: "2.0", id: calls.push(resolve) - 1, method, params }))
    );
  return { call, closed: once(socket, "close"), api: (method, params) => call(`_acpmux/${method}`, params) };
}

/** A connection of a newly paired device. */
export async function pairedDevice(machine, name) {
  const { url, code } = await pairingLink(machine);
  const { origin } = new URL(url);
  const device = await newDevice(origin);
  assert.ok((await device.pair(code, name)).name);
  return { ...device, origin, ...await connect(origin, await device.proof()) };
}
