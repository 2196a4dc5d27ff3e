/** This build's methods and reasons, beside each release's own. */
import assert from "node:assert/strict";
import * as z from "zod";
import { FEATURES } from "../../src/protocol/features.ts";
import { METHODS } from "../../src/protocol/methods.ts";
import { EXIT_STATUS, REASONS } from "../../src/protocol/reasons.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { withEachRelease } from "../support/releases.ts";
import { tapListener } from "../support/tap.ts";
import { overSocket } from "../support/wire.ts";

/** The dotted name of each field in a JSON schema, at any depth. */
function fieldsIn(schema, path) {
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
    `${path}.${name}`,
    ...fieldsIn(field, `${path}.${name}`),
  ]);
  const parts = [schema.items ?? [], schema.anyOf ?? [], schema.oneOf ?? []].flat();
  return [...own, ...parts.flatMap((part) => fieldsIn(part, path))];
}

/** The fields of the methods' `params` or `result`, as `METHOD.FIELD`. */
function fieldsOf(methods, part) {
  const options = { io: part === "params" ? "input" : "output", unrepresentable: "any" };
  return new Set(
    Object.entries(methods).flatMap(([name, method]) =>
      fieldsIn(z.toJSONSchema(method[part], options), name)
    ),
  );
}

withEachRelease("no released method, field or reason is gone", async (_world, release) => {
  const released = (await release.import("src/protocol/methods.ts")).METHODS;
  assert.deepEqual(Object.keys(released).filter((name) => !(name in METHODS)), []);
  for (const part of ["params", "result"]) {
    assert.deepEqual([...fieldsOf(released, part).difference(fieldsOf(METHODS, part))], []);
  }
  const old = await release.import("src/protocol/reasons.ts");
  assert.partialDeepStrictEqual(EXIT_STATUS, old.EXIT_STATUS);
  for (const [reason, [code]] of Object.entries(old.REASONS)) {
    assert.equal(REASONS[reason]?.[0], code, reason);
  }
});

withEachRelease("each new parameter of a released method is announced", async (_world, release) => {
  const released = (await release.import("src/protocol/methods.ts")).METHODS;
  // A released daemon drops an unknown field inside a parameter, so only whole parameters count.
  const added = [...fieldsOf(METHODS, "params").difference(fieldsOf(released, "params"))]
    .filter((field) => field.split(".").length === 2 && field.split(".")[0] in released);
  assert.deepEqual(added.filter((field) => !FEATURES.includes(field)), []);
});

withEachRelease("a new parameter is not forwarded to a released host", async (world, release) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box").use(release.binary)];
  const tap = await tapListener(box);
  await world.link(laptop, box, { url: tap.url });
  const client = await overSocket(laptop);
  assert.deepEqual((await client.initialize())._meta.acpmux.features, FEATURES);

  const start = { host: "box", name: "job", startId: crypto.randomUUID(), lease: "unanswered" };
  await client.call("_acpmux/start", start);
  const turn = { session: "box/job", promptId: "first" };
  await client.call("_acpmux/send", {
    ...turn,
    prompt: [{ type: "text", text: "hang" }],
    onPermission: "deny",
  });
  assert.equal((await client.request("_acpmux/cancel", turn)).error.data.reason, "host.version_skew");
  assert.equal((await client.call("_acpmux/cancel", { session: turn.session })).cancelled, true);
  tap.assertUnderstood();
});
