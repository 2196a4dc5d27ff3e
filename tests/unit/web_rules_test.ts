/** The page's rules that need no daemon. */
import assert from "node:assert/strict";
import { routeOf, sessionPath } from "../../page/paths.ts";
import { PairingCodes } from "../../src/daemon/web/pairing_codes.ts";
import { isPublicAddress, parseEndpoint } from "../../src/daemon/web/public_post.ts";
import { may, principalFor } from "../../src/guard/authority.ts";
import { METHODS } from "../../src/protocol/methods.ts";

Deno.test("a code is good for five minutes, whichever way the clock goes", () => {
  for (const [later, isGood] of [[299_000, true], [300_000, false], [-300_000, false]]) {
    let now = 1e12;
    const codes = new PairingCodes(() => now);
    const { code, expiresAt } = codes.make();
    assert.equal(Date.parse(expiresAt), now + 300_000);
    now += later;
    assert.equal(codes.take(code), isGood);
  }
});

Deno.test("only an address of the open internet is public", () => {
  const special =
    "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.0.1 192.168.1.1 224.0.0.1 255.255.255.255 " +
    ":: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fd00::1 fe80::1 ff02::1 name";
  assert.deepEqual(special.split(" ").filter(isPublicAddress), []);
  assert.ok(["172.32.0.1", "100.128.0.1", "2600::1"].every(isPublicAddress));
});

Deno.test("an endpoint for push is public https, or with the config's leave on loopback", () => {
  const TABLE = [
    ["https://push.example/a", true, true],
    ["http://push.example/a", false, false],
    ["https://user:word@push.example/", false, false],
    ["https://nas/", false, false],
    ["https://10.0.0.1/", false, false],
    ["https://[::ffff:10.0.0.1]/", false, false],
    ["https://0x7f.1/", false, true],
    ["http://localhost:1/", false, true],
    ["file:///etc/passwd", false, false],
  ];
  for (const [text, ...expected] of TABLE) {
    for (const [at, allowLoopback] of [false, true].entries()) {
      const parse = () => parseEndpoint(text, allowLoopback);
      if (expected[at]) parse();
      else assert.throws(parse, { reason: "web.push_refused" }, text);
    }
  }
});

Deno.test("a view's address leads back to it", () => {
  assert.deepEqual(routeOf(sessionPath("box/a.b", "/changes?turn=2")), {
    view: "changes",
    session: "box/a.b",
    at: undefined,
    turn: 2,
  });
  assert.equal(routeOf(sessionPath("s", "?at=7")).at, 7);
  for (const hash of ["", "#/", "#/s/", "#/%", "#pair=x"]) assert.equal(routeOf(hash).view, "inbox");
});

// A host takes a device's daemon for a peer, so whatever is added here needs a look at `device_calls.ts`.
Deno.test("the methods that a device has beyond a holder of the token", () => {
  const has = (role, name) => may(principalFor(role), METHODS[name].access);
  assert.equal(
    Object.keys(METHODS).filter((name) => has("device", name) && !has("remote", name)).join(" "),
    "rule_check rule_suggest diff undo parcel_read parcel_drop explain cached outbox_add outbox room place roots folders " +
      "health presets hosts push watch",
  );
});
