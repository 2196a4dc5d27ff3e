/** Whom the listener lets in, and as what. */
import assert from "node:assert/strict";
import { admit } from "../../src/daemon/admission.ts";

const tokens = { isToken: (token) => token === "t", isPeerToken: (token) => token === "p" };
const settings = { bound: "Box.lan", allowedHosts: ["proxy.example", "https://app.example"] };
const usual = { host: "127.0.0.1:7000", authorization: "Bearer t", confidential: true };

Deno.test("a request's headers and transport decide its role or its status", () => {
  const TABLE = [
    [{}, "remote"],
    [{ authorization: "bearer t" }, "remote"],
    [{ peerToken: "p" }, "peer"],
    [{ peerToken: "wrong" }, "remote"],
    [{ peerToken: "p", confidential: false }, "remote"],
    [{ peerToken: "p", authorization: undefined }, 401],
    [{ authorization: "Bearer p" }, 401],
    [{ authorization: "t" }, 401],
    [{ host: "localhost:7000" }, "remote"],
    [{ host: "[::1]:7000" }, "remote"],
    [{ host: "box.lan:7000" }, "remote"],
    [{ host: "proxy.example" }, "remote"],
    [{ host: "other.example" }, 403],
    [{ host: "other.example", authorization: undefined }, 403],
    [{ host: "other.example@127.0.0.1" }, 403],
    [{ host: undefined }, 403],
    [{ origin: "http://127.0.0.1:7000" }, "remote"],
    [{ origin: "https://app.example" }, "remote"],
    [{ origin: "http://app.example" }, 403],
    [{ origin: "http://127.0.0.1:7001" }, 403],
    [{ origin: "null" }, 403],
  ];
  for (const [change, expected] of TABLE) {
    assert.equal(admit({ ...usual, ...change }, settings, tokens), expected, JSON.stringify(change));
  }
});
