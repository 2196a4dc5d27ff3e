/** Real archives and parcels with something changed, through each way by which one comes in. */
import assert from "node:assert/strict";
import { TRANSFER_CHUNK_BYTES } from "../../../src/protocol/limits.ts";
import { codeTest, GIT_STATE } from "../../support/code.ts";
import { interceptor } from "../../support/interceptor.ts";
import { overSocket } from "../../support/wire.ts";
import { until } from "../../support/world.ts";
import { CALLERS } from "./callers.ts";
import { filesIn, namesIn, reasonOf, show, Tally, watchDaemon } from "./checks.ts";
import { mutateJson } from "./mutate.ts";
import { mutateParcel, tailOf } from "./parcels.ts";
import { Random, runs } from "./random.ts";

const apiOf = (wire) => (method, params) => wire.call(`_acpmux/${method}`, params);

/** Sends a parcel as a peer does, and returns its id. */
async function upload(wire, bytes) {
  const id = crypto.randomUUID();
  for (let offset = 0; offset <= bytes.length; offset += TRANSFER_CHUNK_BYTES) {
    const data = bytes.subarray(offset, offset + TRANSFER_CHUNK_BYTES).toBase64();
    await wire.call("_acpmux/parcel_write", { id, offset, data });
  }
  return id;
}

/** A folder that the parcels' paths and links aim at, and a check that they have not reached it or anything else. */
async function bait(machine) {
  machine.write("outside/file", "untouched");
  const look = async () => [await filesIn(machine, machine.path("outside")), namesIn(machine.home)];
  const before = await look();
  return [machine.path("outside"), async () => assert.deepEqual(await look(), before)];
}

codeTest(
  "a changed archive is refused and leaves nothing, or gives a session that works",
  { remote: false },
  async (
    { laptop, repo, here, start, turn, json },
  ) => {
    await here(`echo A=1 >.env && ln -s ${laptop.path("outside")} link && echo staged >a && git add a`);
    await turn(
      await start("real", "--copy", ".env", "--deny", "Bash(rm *)"),
      "echo x >b && git add b && git commit -qm b",
    );
    await json(["send", "real", "draw"]);
    await json(["send", "real", "--no-wait", "sleep 600"]);
    await json(["send", "real", "--no-wait", "--attach", `${repo}/a`, "left waiting"]);
    const file = laptop.path("archive");
    await json(["export", "real", "--archive", file]);
    const archive = Deno.readFileSync(file);
    const unharmed = await watchDaemon(laptop);
    const [local, peer] = [await overSocket(laptop), await CALLERS.peer[1](laptop)];
    const api = apiOf(local);
    const [outside, assertConfined] = await bait(laptop);
    const kept = () =>
      ["work", "checkpoints", "transfers"].map((name) => namesIn(`${laptop.acpmuxHome}/${name}`));
    const [random, tally, before] = [new Random(), new Tally(), kept()];

    const ways = {
      import(bytes) {
        Deno.writeFileSync(file, bytes);
        return local.request("_acpmux/import", { file, name: "odd" });
      },
      async start(bytes) {
        const arrival = random.pick([undefined, { foreign: true }]);
        return await peer.request("_acpmux/start", {
          name: "odd",
          staged: await upload(peer, bytes),
          arrival,
        });
      },
    };
    for (let run = 0; run < runs(60); run++) {
      const [kind, bytes] = mutateParcel(random, archive, outside);
      const way = random.pick(["import", "import", "start"]);
      const input = [run, way, kind, tailOf(bytes)];
      const { result, error } = await ways[way](bytes);
      tally.add(`${kind} ${reasonOf(error, input)}`);
      if (result) {
        assert.equal(result.session.status, "ready", `a prompt may run unasked: ${show(input)}`);
        for (const method of ["events", "reply", "queue", "diff"]) {
          reasonOf((await local.request(`_acpmux/${method}`, { session: "odd" })).error, [method, ...input]);
        }
        if (kind === "records") await laptop.ok(["log", "odd", "-v"]);
        await api("kill", { session: "odd", purge: true, discard: true });
      }
      await until(() => show(kept()) === show(before), 10_000).catch(() =>
        assert.deepEqual(kept(), before, show(input))
      );
    }

    tally.assertReached(
      "manifest archive.invalid",
      "records ok",
      "tree ok",
      "paths ok",
      "tree code.unsafe",
      "bytes archive.invalid",
    );
    // The real session shares its project's repository with all of those.
    assert.equal((await api("diff", { session: "real" })).files[0].path, "b");
    assert.ok((await ways.import(archive)).result);
    await assertConfined();
    await unharmed();
  },
);

codeTest("a changed parcel is merged whole or not at all, in either direction", { link: false }, async (
  { world, laptop, box, repo, here, there, start, turn },
) => {
  const relay = await interceptor(box);
  await world.link(laptop, box, { url: relay.url });
  const session = await start("far");
  await turn(session, "echo x >b && git add b && git commit -qm b && echo y >c");
  const unharmed = [await watchDaemon(laptop), await watchDaemon(box)];
  const [local, peer] = [await overSocket(laptop), await CALLERS.peer[1](box)];
  const [outside, assertConfined] = await bait(laptop);
  const [random, tally] = [new Random(), new Tally()];
  const params = { session: "box/far", cwd: repo };

  // The host's answers are changed on their way. It never hears that its work has come back.
  let input, bytes, offset;
  relay.on = async ({ method, message, isAnswer }) => {
    if (!isAnswer) {
      if (method === "code_returned") message.params.checkouts = [];
      return void (offset = message.params?.offset ?? offset);
    }
    if (method === "code_state" && random.chance(0.15)) {
      const { session, ...state } = message.result;
      message.result = { session, ...input[2] = mutateJson(random, state) };
    } else if (method === "code_pack" && message.result) {
      const { data } = await peer.call("_acpmux/parcel_read", { id: message.result.parcel.id, offset: 0 });
      [input[1], bytes] = mutateParcel(random, Uint8Array.fromBase64(data), outside);
      input.push(tailOf(bytes));
      message.result.parcel.size = bytes.length;
    } else if (method === "parcel_read") {
      message.result = { data: bytes.subarray(offset, offset + TRANSFER_CHUNK_BYTES).toBase64() };
    }
  };
  await here("echo mine >own");
  const checkout = async () => [await filesIn(laptop, repo), await here(GIT_STATE)];
  const clean = await checkout();
  await here("cp -a . ../../clean");
  for (let run = 0; run < runs(30); run++) {
    const method = random.pick(["apply", "apply", "pull"]);
    input = [`${run} ${method}`];
    const { error } = await local.request(`_acpmux/${method}`, params);
    tally.add(`return ${reasonOf(error, input)}`);
    if (error) assert.deepEqual(await checkout(), clean, show([error, input]));
    else {assert.equal(
        await here(
          "cat own; ls .git/hooks | grep -v sample; git fsck --no-dangling 2>&1 >/dev/null | grep ^error; true",
        ),
        "mine",
        show(input),
      );}
    if (!error) await here("rm -rf work/app && cp -a clean work/app", laptop.home);
  }
  await here("rm -rf clean", laptop.home);

  // A real sync is held up on its way, and changed copies of it are merged instead.
  let sent, key;
  relay.on = ({ method, message, isAnswer }) => {
    if (!isAnswer && method === "parcel_write") sent = Uint8Array.fromBase64(message.params.data);
    if (!isAnswer && method === "code_merge") {
      [key, message.params.parcel] = [message.params.with, crypto.randomUUID()];
    }
  };
  await here("echo A=1 >.env && echo two >src/file && git commit -qam two");
  assert.equal(
    (await local.refused("_acpmux/sync", { ...params, copy: [".env"] })).data.reason,
    "archive.invalid",
  );
  let files = await filesIn(box, session.cwd);
  for (let run = 0; run < runs(30); run++) {
    const [kind, bytes] = mutateParcel(random, sent, outside);
    const input = [run, kind, tailOf(bytes)];
    const merge = {
      session: "far",
      with: key,
      parcel: await upload(peer, bytes),
      markers: random.chance(0.5),
    };
    const { error } = await peer.request("_acpmux/code_merge", merge);
    tally.add(`merge ${reasonOf(error, input)}`);
    const now = await filesIn(box, session.cwd);
    if (error) assert.equal(now, files, show([error, input]));
    assert.equal(await there(session, "cat c"), "y");
    files = now;
  }

  tally.assertReached("return ok", "return archive.invalid", "merge ok", "merge archive.invalid");
  await assertConfined();
  for (const check of unharmed) await check();
});
