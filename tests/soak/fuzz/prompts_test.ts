/** Questions with changed forms and answers, and prompts with odd attachments. */
import assert from "node:assert/strict";
import { scriptedMachine } from "../../support/fleet.ts";
import { readJournal, scripted } from "../../support/scripted.ts";
import { overSocket } from "../../support/wire.ts";
import { needs, test } from "../../support/world.ts";
import { CALLERS } from "./callers.ts";
import { namesIn, reasonOf, show, Tally, watchDaemon } from "./checks.ts";
import { mutateBytes, mutateJson } from "./mutate.ts";
import { Random, runs } from "./random.ts";

/** Each kind of field, with a value that fits it. */
const FIELDS = [
  [{ type: "string", enum: ["red", "blue"], enumNames: ["Red", "Blue"], default: "red" }, "Blue"],
  [{ type: "string", oneOf: [{ const: "a", title: "A", description: "d" }] }, "a"],
  [{ type: "string", minLength: 1, maxLength: 40, pattern: "^(a+)+$", title: "T" }, "aaa"],
  [{ type: "string", format: "date", _meta: { codex: { isSecret: true } } }, "2026-01-01"],
  [{ type: "integer", minimum: 0, maximum: 9 }, "3"],
  [{ type: "number", default: 1 }, 0.5],
  [{ type: "boolean", description: "d" }, "yes"],
  [{ type: "array", items: { anyOf: [{ const: "a" }, { const: "b" }] }, minItems: 1, maxItems: 2 }, [
    "a",
    "b",
  ]],
];

test("whatever its form, a question is shown inert, and is settled once", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s", "--questions", "--share"]);
  const unharmed = await watchDaemon(laptop);
  const callers = [await overSocket(laptop), await CALLERS.remote[1](laptop)];
  const api = (method, params) => callers[0].call(`_acpmux/${method}`, { session: "s", ...params });
  const [random, tally, count] = [new Random(), new Tally(), runs(100)];

  for (let run = 0; run < count; run++) {
    const fields = [0, ...random.some(2, () => 0)].map(() => [random.text(), ...random.pick(FIELDS)]);
    const properties = Object.fromEntries(fields.map(([name, field]) => [name, field]));
    const requestedSchema = { type: "object", properties, required: [fields[0][0]] };
    const form = mutateJson(random, { message: random.text(), requestedSchema });
    await api("send", { prompt: [{ type: "text", text: `question ${JSON.stringify(form)}` }] });
    const [waiting] = (await api("wait")).session.pending;
    tally.add(waiting?.type ?? "refused");
    if (!waiting) continue;
    if (run % 20 === 0) {
      assert.doesNotMatch(await laptop.ok(["pending"]), /[^\P{Cc}\n\t]|\u202e/u, show(form));
    }

    const fitting = Object.fromEntries(fields.map(([name, , value]) => [name, value]));
    let isAnswered = false;
    for (const values of [mutateJson(random, fitting), mutateJson(random, fitting), fitting]) {
      const { error } = await random.pick(callers).request("_acpmux/answer", {
        session: "s",
        id: waiting.id,
        values,
      });
      tally.add(reasonOf(error, [form, values]));
      assert.ok(error || waiting.type === "question" && !isAnswered, show([form, values]));
      isAnswered ||= !error;
    }
    if (!isAnswered) await api("deny", { id: waiting.id });
    assert.equal((await api("wait")).session.status, "ready", show(form));
  }

  tally.assertReached("question", "refused", "ok", "question.invalid_answer", "permission.not_pending");
  assert.equal(readJournal(laptop.path("journal")).filter(({ method }) => !method).length, count);
  assert.doesNotMatch(await laptop.ok(["log", "s", "-v"]), /[^\P{Cc}\n\t]|\u202e/u);
  await laptop.ok(["export", "s"]);
  await unharmed();
});

test(
  "an attachment arrives whole in its folder, or its prompt is refused",
  needs("script"),
  async (world) => {
    const laptop = world.machine("laptop");
    const journal = laptop.path("journal");
    laptop.writeConfig({
      harnesses: { seeing: scripted({ journal, images: true }), blind: scripted({ journal }) },
    });
    for (const name of ["seeing", "blind"]) await laptop.ok(["new", "-n", name, "-m", name, "--share"]);
    const unharmed = await watchDaemon(laptop);
    const callers = { local: await overSocket(laptop) };
    for (const who of ["remote", "peer", "device"]) callers[who] = await CALLERS[who][1](laptop);
    const [random, tally, home] = [new Random(), new Tally(), namesIn(laptop.home)];
    const { pick, chance } = random;
    const heads = ["\x89PNG\r\n\x1a\n", "GIF89a", "\xff\xd8\xff", "RIFF....WEBP", "plain"];
    const name = () =>
      pick(["", "", "", "../", "../../", "a/", `${laptop.home}/`]) +
      pick([random.text(), "a.txt", "..", ".gitignore"]);
    const kept = [];

    for (let run = 0; run < runs(100); run++) {
      const [who, session] = [pick(Object.keys(callers)), pick(["seeing", "blind"])];
      const input = [who, session];
      const call = async (method, params) => {
        input.push(params);
        const { result, error } = await callers[who].request(`_acpmux/${method}`, { session, ...params });
        tally.add(`${method} ${reasonOf(error, input)}`);
        return result;
      };
      const files = [0, ...random.some(2, () => 0)].map(() => {
        const whole = Uint8Array.from(
          [...pick(heads)].map((letter) => letter.charCodeAt(0)).concat(...random.bytes(30)),
        );
        return { uploadId: crypto.randomUUID(), bytes: chance(0.3) ? mutateBytes(random, whole) : whole };
      });
      for (const { uploadId, bytes } of files) {
        // Chunks overlap, repeat and leave gaps, and the last one mostly makes up for that.
        for (
          const offset of [...random.some(3, () => random.below(bytes.length)), ...chance(0.9) ? [0] : []]
        ) {
          const end = offset === 0 ? bytes.length : offset + random.below(20);
          await call("upload", { uploadId, offset, data: bytes.subarray(offset, end).toBase64() });
        }
      }
      const attachments = files.map(({ uploadId, bytes }) => ({
        uploadId,
        name: name(),
        size: bytes.length,
      }));
      if (!await call("send", { prompt: [{ type: "text", text: "say" }], attachments })) continue;
      await call("wait", {});
      const blocks = readJournal(journal).at(-1).params.prompt.slice(1);
      const arrived = blocks.map(({ type, data, uri }) => {
        tally.add(`${who} ${type}`);
        if (type === "image") return data;
        kept.push(decodeURIComponent(uri.slice("file://".length)));
        assert.match(kept.at(-1), /\/work\/\.acpmux-files-\w{8}\/[^./][^/]*$/, show(input));
        return Deno.readFileSync(kept.at(-1)).toBase64();
      });
      assert.deepEqual(arrived, files.map(({ bytes }) => bytes.toBase64()), show(input));
    }

    tally.assertReached(
      "remote image",
      "device resource_link",
      "send attachment.incomplete",
      "send remote.field_refused",
    );
    assert.ok(!tally.has("remote resource_link"));
    const written = namesIn(laptop.work).flatMap((folder) =>
      namesIn(`${laptop.work}/${folder}`).map((name) => `${laptop.work}/${folder}/${name}`)
    );
    assert.deepEqual(written.filter((path) => !path.endsWith("/.gitignore")).sort(), kept.sort());
    assert.deepEqual(namesIn(laptop.home), home);
    await unharmed();
  },
);
