/** What `log`, `send`, `ls`, `info`, `last --save` and `export` show of a conversation. */
import assert from "node:assert/strict";
import { treeOf } from "../support/callers.ts";
import { hereAndOnHost } from "../support/fleet.ts";
import { asPerson } from "../support/pty.ts";
import { update } from "../support/scripted.ts";

const numbered = (count) => Array.from({ length: count }, (_, n) => `line${n + 1}.`).join("\n");
const command = (title, exit_code) =>
  update("tool_call", {
    toolCallId: title,
    title,
    kind: "execute",
    status: "completed",
    rawOutput: { output: numbered(40), exit_code },
  });
const EDIT = update("tool_call", {
  toolCallId: "e",
  title: "Edit a",
  status: "completed",
  content: [{ type: "diff", path: "/a", oldText: "old\n", newText: "new\n" }],
});

hereAndOnHost(
  "commands show their status and last lines, and edits their diff",
  async ({ laptop, start }) => {
    const ref = await start("s");
    const sent = await laptop.run([
      "send",
      ref,
      ["think pondering", command("good", 0), command("bad", 3), EDIT, "say done"].join(" && "),
    ]);
    assert.equal(sent.stdout, "done\n");
    const withoutPrompt = async (...flags) =>
      (await laptop.ok(["log", ref, ...flags])).replace(/^> .*/gm, "");
    const [log, verbose] = [await withoutPrompt(), await withoutPrompt("-v")];
    for (const shown of [sent.stderr, log]) {
      assert.match(shown, /exit 0[^│]*│ line36\.[^]*exit 3[^│]*│ line21\.[^]*- old\n.*\+ new/);
      assert.doesNotMatch(shown, /line20\.|pondering/);
    }
    assert.match(verbose, /pondering[^]*│ line1\./);
    assert.equal((await laptop.run(["send", ref, "-q", `${command("bad", 3)} && say done`])).stderr, "");

    const markdown = await laptop.ok(["export", ref]);
    assert.match(
      markdown,
      /^# think pondering[^]*<summary>✗ <code>bad<\/code> \(exit 3\)<\/summary>[^]*```diff\n\/a\n- old/,
    );
    assert.deepEqual(await laptop.json(["export", ref]), { ref, markdown });
  },
);

hereAndOnHost(
  "a session has a title, a last line, a plan and its usage",
  async ({ laptop, owner, start }) => {
    const ref = await start("s");
    const digest = async () => {
      const { title, lastLine, plan, usage } = await laptop.json(["info", ref]);
      return { title, lastLine, plan, usage };
    };
    assert.deepEqual(await digest(), { title: null, lastLine: null, plan: null, usage: null });
    await laptop.ok(["send", ref, "say one\ntwo"]);
    assert.deepEqual(await digest(), { title: "say one", lastLine: "two", plan: null, usage: null });

    const plan = [{ content: "Read", status: "completed" }, { content: "Write", status: "in_progress" }];
    const cost = { amount: 1.5, currency: "USD" };
    await laptop.ok([
      "send",
      ref,
      [
        update("session_info_update", { title: "Tidy \x1b[2J" }),
        update("plan", { entries: plan }),
        update("usage_update", { used: 1, size: 100, cost }),
        update("usage_update", { used: 42, size: 100 }),
        update("usage_update", { used: "many" }),
        "say finished",
      ].join(" && "),
    ]);
    await owner.killDaemon();
    await owner.ok(["daemon", "start"]);
    await laptop.ok(["wait", ref]);
    assert.deepEqual(await digest(), {
      title: "Tidy \x1b[2J",
      lastLine: "finished",
      plan,
      usage: { used: 42, size: 100, cost },
    });
    assert.match(
      await laptop.ok(["info", ref]),
      /Tidy \\x1b[^]*42% of context, 1\.50 USD[^]*finished[^]*\[>\] Write/,
    );
    assert.match(
      (await asPerson(laptop, ["ls"])).output,
      /Tidy .* 1\/2 done · 42% of context, 1\.50 USD · finished/,
    );
    assert.match(
      await laptop.ok(["ls"]),
      /^SESSION +STATUS +AGENT +POLICY +QUEUE +AGE +ACTIVE +DETAIL\n.*\n$/,
    );
  },
);

hereAndOnHost(
  "a reply's files are named, and saved where they replace nothing",
  async ({ laptop, start }) => {
    const ref = await start("s");
    const chunk = (content) => update("agent_message_chunk", { content });
    const file = (uri) => chunk({ type: "resource", resource: { uri, text: "theirs" } });
    await laptop.ok([
      "send",
      ref,
      [
        chunk({ type: "image", mimeType: "image/png", data: btoa("picture") }),
        file("file:///x/..%2F..%2Fmine.txt"),
        file("file:///link.txt"),
        file("file:///.bashrc"),
        chunk({ type: "resource_link", name: "Docs", uri: "https://example.invalid/docs" }),
      ].join(" && "),
    ]);
    assert.match(
      await laptop.ok(["log", ref]),
      /\n\[image: image\/png[^]*\n\[link: Docs, https:\/\/example.invalid\/docs\]/,
    );

    laptop.write("work/out/mine.txt", "mine");
    Deno.symlinkSync(laptop.path("target"), laptop.path("work/out/link.txt"));
    const { saved, skipped } = await laptop.json(["last", ref, "--save", "out"]);
    assert.deepEqual(saved.map((path) => Deno.readTextFileSync(path)), [
      "picture",
      "theirs",
      "theirs",
      "theirs",
    ]);
    assert.deepEqual(treeOf(laptop.work), [
      "out",
      ...["bashrc", "image.png", "link-2.txt", "link.txt", "mine-2.txt", "mine.txt"].map((name) =>
        `out/${name}`
      ),
    ]);
    assert.deepEqual([Deno.readTextFileSync(laptop.path("work/out/mine.txt")), skipped.length], ["mine", 1]);
    assert.equal((await laptop.refused(["last", ref, "--save", "out/mine.txt"])).data.reason, "save.failed");
  },
);
