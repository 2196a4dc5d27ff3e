/**
 * A raw JSON-RPC client that shares no code with the product. The world closes it.
 *
 *     const local = await overSocket(box);                                   // starts the daemon
 *     const remote = await overWebSocket(world, url, { token });             // also peerToken, headers, ca
 *     const peer = overStdio(box.spawn(["link"]));                           // skips lines that are not JSON
 *
 *     await peer.initialize();
 *     const result = await peer.call("session/new", params);                 // throws on an error
 *     const { code, message, data } = await peer.refused("session/new", params);
 *     peer.notify("session/cancel", params);
 *     const ask = await peer.next("session/request_permission");             // a method, or a predicate
 *     peer.respond(ask.id, result);
 *     peer.send("{not json");                                                // raw text, or any object
 *     await peer.closed();                                                   // the close code, on a WebSocket
 *
 * `next` gives each message once; `received` keeps them all. A refused upgrade throws, with its `status`.
 */
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { WebSocket } from "ws";
import { Feed } from "./until.ts";

class Wire {
  received = [];
  feed = new Feed();
  #unread = [];
  #lastId = 0;
  #partial = "";

  /** `transport` is the socket, WebSocket or program, for tests that pause it or write half a frame. */
  constructor(transport, write, close) {
    this.transport = transport;
    this.send = (message) => write(typeof message === "string" ? message : JSON.stringify(message));
    this.close = close;
  }

  takeLines(text) {
    const lines = text.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop();
    for (const line of lines) this.take(line);
  }

  take(text) {
    let message;
    try {
      message = JSON.parse(text);
    } catch {
      return;
    }
    if (typeof message !== "object" || message === null) return;
    this.received.push(message);
    this.#unread.push(message);
    this.feed.changed();
  }

  next(wanted = () => true, deadline) {
    const matches = typeof wanted === "string" ? (message) => message.method === wanted : wanted;
    const find = () => {
      const index = this.#unread.findIndex(matches);
      return index >= 0 && this.#unread.splice(index, 1)[0];
    };
    const describe = () => `${wanted}; last came ${JSON.stringify(this.received.slice(-3)).slice(0, 2000)}`;
    return this.feed.first(find, describe, deadline);
  }

  /** Sends a request, and returns the whole response. */
  request(method, params = {}, deadline) {
    const id = ++this.#lastId;
    this.send({ jsonrpc: "2.0", id, method, params });
    return this.next((message) => message.id === id && !("method" in message), deadline);
  }

  /** The same, but the request is cancelled if `ms` is given and it takes longer. */
  cancelledAfter(ms, method, params) {
    const response = this.request(method, params);
    const requestId = this.#lastId;
    const timer = ms && setTimeout(() => this.notify("$/cancel_request", { requestId }), ms);
    return response.finally(() => clearTimeout(timer));
  }

  async call(method, params, deadline) {
    const { result, error } = await this.request(method, params, deadline);
    if (error) throw Object.assign(new Error(`${method} failed: ${JSON.stringify(error)}`), { error });
    return result;
  }

  async refused(method, params) {
    const { result, error } = await this.request(method, params);
    assert.ok(error, `${method} succeeded: ${JSON.stringify(result)}`);
    return error;
  }

  initialize(params) {
    return this.call("initialize", { protocolVersion: 1, clientCapabilities: {}, ...params });
  }

  notify(method, params = {}) {
    this.send({ jsonrpc: "2.0", method, params });
  }

  respond(id, result) {
    this.send({ jsonrpc: "2.0", id, result });
  }

  async closed(deadline) {
    await this.feed.first(() => this.feed.ended, () => "the connection to close", deadline);
    return this.closeCode;
  }
}

export async function overSocket(machine, root = "") {
  await machine.ok(["daemon", "start"]);
  const socket = connect(root + (await machine.json(["daemon", "status"])).socket);
  const wire = overStream(machine.world, socket);
  await once(socket, "connect");
  return wire;
}

export function overStream(world, socket) {
  const wire = new Wire(socket, (text) => socket.write(`${text}\n`), () => socket.destroy());
  world.defer(wire.close);
  socket.setEncoding("utf8").on("data", (text) => wire.takeLines(text));
  socket.on("close", () => wire.feed.end()).on("error", wire.close);
  return wire;
}

export async function overWebSocket(world, url, { token, peerToken, headers, protocol, ...options } = {}) {
  const proof = {
    ...token && { authorization: `Bearer ${token}` },
    ...peerToken && { "x-acpmux-peer-token": peerToken },
  };
  const socket = new WebSocket(url, protocol, {
    headers: { ...proof, ...headers },
    handshakeTimeout: 10_000,
    ...options,
  });
  const wire = new Wire(socket, (text) => socket.send(text), () => socket.terminate());
  world.defer(wire.close);
  socket.on("message", (data) => wire.take(data.toString())).on("close", (code) => {
    wire.closeCode = code;
    wire.feed.end();
  });
  await new Promise((resolve, reject) => {
    socket.on("open", resolve).on("error", reject).on("unexpected-response", (_, { statusCode: status }) => {
      reject(Object.assign(new Error(`The upgrade was refused with ${status}`), { status }));
    });
  });
  return wire;
}

export function overStdio(program) {
  const wire = new Wire(program, (text) => program.write(`${text}\n`), () => program.end());
  wire.takeLines(program.stdout);
  program.onStdout = (text) => wire.takeLines(text);
  program.finished.then(() => wire.feed.end());
  return wire;
}
