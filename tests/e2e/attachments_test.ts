/** `--attach`, and `retry`, which sends attachments again. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { callersOf, paste, treeOf } from "../support/callers.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { repository, sh } from "../support/git.ts";
import { png } from "../support/png.ts";
import { latestCall, promptsIn, scripted, scriptedAfter } from "../support/scripted.ts";
import { filesWith } from "../support/store.ts";
import { needs, test, until } from "../support/world.ts";

function withImages(machine) {
  const journal = machine.path("journal");
  machine.updateConfig({
    harnesses: { scripted: scripted({ journal }), seeing: scripted({ journal, images: true }) },
  });
  return () => latestCall(journal, "session/prompt").prompt;
}

function file(machine, name, bytes) {
  Deno.writeFileSync(machine.path(name), bytes);
  return machine.path(name);
}

hereAndOnHost(
  "an image goes in the prompt, and anything else as a copy that a purge removes",
  async ({ laptop, owner, where }) => {
    const lastPrompt = withImages(owner);
    const [image, large] = [png(), png(24 << 20)];
    const files = [
      file(laptop, "shot", image),
      laptop.write("zq notes #1.txt", "zqsecret"),
      file(laptop, "large.png", large),
      laptop.write("empty", ""),
    ];
    await laptop.ok([
      "run",
      ...where,
      "--cwd",
      owner.work,
      "-m",
      "seeing",
      "-n",
      "s",
      ...files.flatMap((path) => ["--attach", path]),
      "say hi",
    ]);
    const [, inline, ...links] = lastPrompt();
    assert.deepEqual(inline, { type: "image", mimeType: "image/png", data: image.toString("base64") });
    assert.deepEqual(
      links.map(({ type, name }) => [type, name]),
      ["zq notes #1.txt", "large.png", "empty"].map((name) => ["resource_link", name]),
    );
    const copies = links.map(({ uri }) => fileURLToPath(uri));
    assert.ok(
      copies.every((path, n) =>
        path.startsWith(`${owner.work}/`) && readFileSync(path).equals(readFileSync(files[n + 1]))
      ),
    );
    assert.deepEqual(await filesWith(owner, "zqsecret"), []);

    const { ref } = await laptop.json([
      "run",
      ...where,
      "--cwd",
      owner.work,
      "-n",
      "blind",
      "--attach",
      files[0],
      "say hi",
    ]);
    assert.partialDeepStrictEqual(lastPrompt()[1], { type: "resource_link", mimeType: "image/png" });
    await laptop.ok(["kill", ref, "--purge"]);
    assert.ok(existsSync(copies[0]), "another session's copies stay");
    await owner.ok(["kill", "s", "--purge"]);
    assert.deepEqual(treeOf(owner.work), []);
  },
);

test("copies are not work, and are never written through a link", needs("git"), async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const [repo, notes] = [await repository(laptop, "work/repo"), laptop.write("notes.txt", "text")];
  for (const flags of [["--worktree", "--cwd", repo], ["--scratch"]]) {
    const { cwd, name } = await laptop.json(["new", ...flags, "--attach", notes, "say hi"]);
    if (flags[0] === "--worktree") assert.equal(await sh(laptop, cwd, "git status --porcelain"), "");
    assert.deepEqual([(await laptop.json(["kill", name, "--purge"])).kept, existsSync(cwd)], [null, false]);
  }

  const { sessionId } = await laptop.json(["new", "-n", "s"]);
  const [folder, outside] = [
    `${laptop.work}/.acpmux-files-${sessionId.slice(0, 8)}`,
    laptop.mkdir("outside"),
  ];
  Deno.mkdirSync(folder);
  for (const name of ["notes.txt", ".gitignore"]) Deno.symlinkSync(`${outside}/${name}`, `${folder}/${name}`);
  await laptop.ok(["send", "s", "--attach", notes, "say hi"]);
  Deno.removeSync(folder, { recursive: true });
  Deno.symlinkSync(outside, folder);
  assert.equal(
    (await laptop.refused(["send", "s", "--attach", notes, "say hi"])).data.reason,
    "attachment.unwritable",
  );
  laptop.write("outside/mine", "");
  await laptop.ok(["kill", "s", "--purge"]);
  assert.deepEqual(treeOf(outside), ["mine"]);
});

test("files that cannot be attached are refused before anything is started", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const half = laptop.write("half", "");
  Deno.truncateSync(half, (50 << 20) + 1);
  const TABLE = [
    [[half, half], "attachment.too_large"],
    [["missing"], "attachment.unreadable"],
    [[laptop.work], "attachment.unreadable"],
    [["/dev/zero"], "attachment.unreadable"],
  ];
  for (const [files, reason] of TABLE) {
    assert.equal(
      (await laptop.refused(["run", ...files.flatMap((path) => ["--attach", path]), "hi"])).data.reason,
      reason,
    );
  }
  assert.equal((await laptop.refused(["new", "--attach", half])).data.reason, "prompt.empty");
  assert.deepEqual((await laptop.json(["ls", "--all"])).sessions, []);
});

test("an upload goes on from what the daemon has, and a prompt takes only a whole one", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const uploadId = crypto.randomUUID();
  let { local } = await callersOf(laptop);
  const put = async (offset, text) =>
    (await local.call("_acpmux/upload", { session: "s", uploadId, offset, data: btoa(text) })).size;
  assert.deepEqual([await put(0, "abc"), await put(0, "abc"), await put(9, "x")], [3, 3, 3]);
  await laptop.killDaemon();
  ({ local } = await callersOf(laptop));
  assert.equal(await put(2, "cde"), 5);
  const send = (promptId, size) => ({
    session: "s",
    promptId,
    prompt: [{ type: "text", text: "hi" }],
    attachments: [{ uploadId, name: "../../up", size }],
  });
  await local.call("_acpmux/send", send("p", 5));
  assert.equal((await local.call("_acpmux/send", send("p", 5))).repeated, true);
  assert.equal((await local.refused("_acpmux/send", send("q", 5))).data.reason, "attachment.incomplete");
  await laptop.ok(["wait", "s"]);
  assert.equal(
    readFileSync(fileURLToPath(latestCall(laptop.path("journal"), "session/prompt").prompt[1].uri), "utf8"),
    "abcde",
  );
  assert.deepEqual(treeOf(laptop.work).map((path) => path.split("/")[1]), [undefined, ".gitignore", "up"]);
});

test("a token-only caller attaches images, and nothing reaches the host's folder", async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  const lastPrompt = withImages(box);
  await world.link(laptop, box, { as: "remote" });
  const [image, notes] = [file(laptop, "shot.png", png()), laptop.write("notes.txt", "text")];
  for (const name of ["seeing", "scripted"]) await box.ok(["new", "-m", name, "-n", name, "--share"]);
  await laptop.ok(["send", "box/seeing", "--attach", image, "say hi"]);
  assert.equal(lastPrompt()[1].type, "image");
  assert.equal(
    (await laptop.refused(["send", "box/scripted", "--attach", image, "say hi"])).data.reason,
    "remote.field_refused",
  );
  const refusal = await laptop.refused(["send", "box/seeing", "--attach", notes, "say there"]);
  assert.deepEqual([refusal.data.reason, treeOf(box.work)], ["remote.field_refused", []]);
  box.write("work/notes.txt", "text");
  assert.equal(await paste(refusal, laptop, box), "there\n");
  const removed = await laptop.refused([
    "run",
    "--host",
    "box",
    "--cwd",
    box.work,
    "--rm",
    "--attach",
    notes,
    "say once",
  ]);
  assert.equal(await paste(removed, laptop, box), "once\n");
});

hereAndOnHost(
  "retry sends the last failed prompt again, with its files, and once",
  async ({ laptop, owner, start }) => {
    const lastPrompt = withImages(owner);
    const ref = await start("s", "-m", "seeing");
    assert.equal((await laptop.refused(["retry", ref])).data.reason, "prompt.not_found");
    const gate = owner.path("gate");
    const turn = laptop.refused([
      "send",
      ref,
      "--attach",
      file(laptop, "shot.png", png()),
      `gate ${gate} && say through`,
    ]);
    await until(() => promptsIn(owner.path("journal")).length === 1);
    const first = lastPrompt();
    await laptop.ok(["cancel", ref]);
    await laptop.ok(["send", ref, "say in between"]);
    owner.write("gate", "");
    assert.equal(await paste(await turn, laptop, owner), "through\n");
    assert.deepEqual(lastPrompt(), first);
    assert.equal((await laptop.refused(["retry", ref])).data.reason, "prompt.not_found");

    for (const step of ["crash", "fail no"]) {
      assert.equal((await laptop.refused(["send", ref, step])).data.try, `acpmux retry ${ref}`);
      await laptop.refused(["retry", ref]);
      assert.deepEqual(promptsIn(owner.path("journal")).slice(-2), [step, step]);
    }
  },
);

test("retry takes a prompt that was cancelled before it began, and refuses one whose copy is gone", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.refused(["run", "-n", "s", "--attach", laptop.write("notes.txt", "text"), "crash"]);
  Deno.removeSync(`${laptop.work}/${treeOf(laptop.work)[0]}`, { recursive: true });
  assert.equal((await laptop.refused(["retry", "s"])).data.reason, "attachment.unreadable");

  laptop.updateConfig({ harnesses: { scripted: scriptedAfter("until [ -e ~/gate ]; do sleep 0.05; done") } });
  const turn = laptop.refused(["send", "s", "say new"]);
  await until(async () => (await laptop.json(["info", "s"])).queued === 1);
  await laptop.ok(["cancel", "s"]);
  laptop.write("gate", "");
  assert.equal(await paste(await turn, laptop), "new\n");
});
