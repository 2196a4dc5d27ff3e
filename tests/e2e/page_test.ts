/** The page in Chromium, at a phone's size and a desktop's, with two daemons. */
import assert from "node:assert/strict";
import { codeWorld } from "../support/code.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { audit, browserPage, CHROMIUM, DESKTOP, paired, pairingLink, PHONE } from "../support/page.ts";
import { png } from "../support/png.ts";
import { latestCall, promptsIn, question, scripted, update } from "../support/scripted.ts";
import { test, until } from "../support/world.ts";

const ask = (command) => `ask ${JSON.stringify({ kind: "execute", title: command, rawInput: { command } })}`;
const chunk = (content) => update("agent_message_chunk", { content });

async function twoMachines(world) {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  return { laptop, box };
}

test("a phone pairs by a typed code, and answers each kind of request", CHROMIUM, async (world) => {
  const { laptop } = await twoMachines(world);
  const [page, { url, code }] = [await browserPage(world, PHONE), await pairingLink(laptop)];
  await page.goto(new URL(url).origin);
  await page.getByLabel("Code").fill("2222-2222");
  await page.button("Pair").click();
  await page.shows("That code is wrong");
  await audit(page, "pair");
  await page.getByLabel("Code").fill(code);
  await page.getByLabel("A name").fill("Pocket");
  await page.button("Pair").click();
  await page.shows("No sessions yet");
  await audit(page, "empty");

  const card = (ref) => page.getByRole("article", { name: `${ref}:` });
  const press = (ref, name) => card(ref).getByRole("button", { name, exact: true }).click();
  const prompts = {
    other: ask("make other"),
    once: ask(`make ${"a-long-word".repeat(9)}\nmake install`),
    always: ask("npm test"),
    no: ask("rm -rf data"),
    which: question({ db: { type: "string", enum: ["sqlite", "postgres"] }, size: { type: "integer" } }, {
      message: "Which one?",
    }),
  };
  for (const [name, prompt] of Object.entries(prompts)) {
    await laptop.ok(["new", "--host", "box", "-n", name, "--questions", prompt]);
    await card(`box/${name}`).waitFor();
  }
  await audit(page, "inbox");
  assert.equal(await page.title(), "(5) acpmux");
  const places = () =>
    page.locator(".card").evaluateAll((cards) => cards.map((it) => [it.offsetTop, it.offsetHeight]));
  const before = await places();
  await laptop.ok(["deny", "box/other"]);
  await card("box/other").getByText("Answered elsewhere: denied").waitFor();
  await press("box/once", "Allow");
  await press("box/always", "Always…");
  await page.shows("Bash(npm test");
  await audit(page, "always");
  await page.button("Allow and add the rule").click();
  await press("box/no", "Deny, and say why…");
  await page.getByLabel("What the agent is told").fill("Keep the data");
  await page.getByRole("dialog").getByRole("button", { name: "Deny" }).click();
  await page.getByLabel("postgres").check();
  await page.getByLabel("size").fill("3");
  await press("box/which", "Answer");
  await card("box/which").getByText("Answered").waitFor();
  assert.deepEqual(await places(), before);
  await audit(page, "answered");

  await until(async () => (await laptop.json(["ls"])).sessions.every(({ status }) => status === "ready"));
  assert.match(await laptop.ok(["log", "box/once"]), /allowed by person/);
  assert.match(await laptop.ok(["rule", "ls", "--session", "box/always"]), /allow +session +Bash\(npm test/);
  assert.match(await laptop.ok(["log", "box/no"]), /Keep the data/);
  assert.match(await laptop.ok(["log", "box/which"]), /"db":"postgres","size":3/);

  await page.reload();
  await page.shows("Nobody is waiting");
  await laptop.ok(["web", "rm", "pocket"]);
  await page.shows("Pair this device");
});

test(
  "a conversation streams, and nothing that an agent says is HTML or loads anything",
  CHROMIUM,
  async (world) => {
    const { laptop } = await twoMachines(world);
    await laptop.ok(["new", "--host", "box", "-n", "s"]);
    const page = await paired(laptop, PHONE);
    const requested = [];
    page.on("request", (request) => requested.push(request.url()));
    await page.open("box/s");
    await page.shows("Nothing has been said yet");
    const svg = btoa('<svg xmlns="http://www.w3.org/2000/svg" onload="window.owned=1"/>');
    const text =
      "**Bold** <img src=x onerror=window.owned=1> [run](javascript:window.owned=1) [docs](https://docs.test/a) " +
      "![pixel](https://pixel.test/p.png)\n\n<script>window.owned=1</script>\n\n| A | B |\n| - | - |\n| one | two |\n\n```ts\nconst x";
    const gate = laptop.path("go");
    await laptop.ok([
      "send",
      "box/s",
      "--no-wait",
      [
        update("plan", {
          entries: [{ content: "Edit", status: "completed" }, { content: "Test", status: "in_progress" }],
        }),
        update("tool_call", {
          toolCallId: "1",
          title: "Edit a.txt",
          status: "completed",
          content: [{ type: "diff", path: "/a.txt", oldText: "old\n", newText: "new\n" }],
        }),
        chunk({ type: "image", mimeType: "image/png", data: png().toBase64() }),
        chunk({ type: "image", mimeType: "image/svg+xml", data: svg }),
        chunk({ type: "text", text }),
        `gate ${gate}`,
        "say  = 1;",
      ].join(" && "),
    ]);
    await page.locator("pre", { hasText: "const x" }).waitFor();
    await page.locator("summary", { hasText: /^Edit a.txt/ }).click();
    await page.locator(".lines .added", { hasText: "+ new" }).waitFor();
    laptop.write("go", "");
    await page.locator("pre", { hasText: "const x = 1;" }).waitFor();
    const transcript = page.getByRole("region", { name: "Transcript" });
    const all = (selector, name) =>
      transcript.locator(selector).evaluateAll(
        (found, name) => found.map((it) => it[name].slice(0, 22)),
        name,
      );
    assert.deepEqual(await all("a", "href"), ["https://docs.test/a", "https://pixel.test/p.p"]);
    assert.deepEqual(await all("img", "src"), ["data:image/png;base64,"]);
    assert.deepEqual(await all("strong, td, .keyword, script", "textContent"), [
      "Bold",
      "one",
      "two",
      "const",
    ]);
    assert.deepEqual([
      await page.evaluate("window.owned"),
      requested.filter((url) => !/^data:|^http:\/\/127\.0\.0\.1:/.test(url)),
    ], [undefined, []]);
    await until(async () => !(await laptop.json(["info", "box/s"])).unread);
    await audit(page, "conversation");
  },
);

test("a phone queues, steers, cancels, retries, attaches and changes a session", CHROMIUM, async (world) => {
  const { laptop, box } = await twoMachines(world);
  const journal = box.path("journal");
  box.updateConfig({ harnesses: { scripted: scripted({ journal, steering: true, images: true }) } });
  await laptop.ok(["new", "--host", "box", "-n", "s"]);
  const page = await paired(laptop, PHONE);
  await page.open("box/s");
  await page.getByLabel("Prompt", { exact: true }).fill("steered && hang");
  await page.reload();
  await page.button("Send").click();
  await page.prompt("say never", "Queue");
  await page.shows("Queued");
  await audit(page, "queued");
  await page.button("Remove from the queue").click();
  await page.prompt("turn left", "Steer");
  await page.locator(".markdown", { hasText: "turn left" }).waitFor();
  await page.button("Cancel the turn").click();
  await page.button("Retry").click();
  await until(() => promptsIn(journal).length === 2);
  await page.prompt("again", "Steer");
  await page.locator(".markdown", { hasText: "again" }).waitFor();
  await page.button("Cancel the turn").click();
  assert.deepEqual(promptsIn(journal), ["steered && hang", "steered && hang"]);

  const notes = "x".repeat(2_500_000);
  Deno.writeFileSync(laptop.path("shot.png"), png());
  await page.locator("[type=file]").setInputFiles([
    laptop.path("shot.png"),
    laptop.write("café notes.txt", notes),
  ]);
  await page.prompt("say got them");
  await page.locator(".prompt img").waitFor();
  await page.locator(".markdown", { hasText: "got them" }).waitFor();
  const [, image, file] = latestCall(journal, "session/prompt").prompt;
  assert.deepEqual([image.data, Deno.readTextFileSync(new URL(file.uri))], [png().toBase64(), notes]);

  await page.button("Session settings").click();
  await page.getByLabel("Model").selectOption("large");
  await page.shows("scripted/large");
  assert.deepEqual(await page.getByLabel("Mode", { exact: true }).locator("option").allTextContents(), [
    "normal",
    "plan",
  ]);
  await page.getByLabel("Tag", { exact: true }).fill("job=7");
  await page.button("Add").click();
  await page.button("Remove the tag job").waitFor();
  await page.getByLabel("Name").fill("fresh");
  await page.button("Rename").click();
  await page.getByRole("dialog", { name: "box/fresh" }).waitFor();
  await audit(page, "settings");
  await page.button("Kill…").click();
  await page.button("Kill it").click();
  await page.shows("It has been killed");
  const { status, model, tags } = await laptop.json(["info", "box/fresh"]);
  assert.deepEqual([status, model, tags], ["closed", "large", { job: "7" }]);
  await page.button("Open again").click();
  await page.button("Send").waitFor();
});

test("a desktop has keys, search, Back, and older history that holds still", CHROMIUM, async (world) => {
  const { laptop } = await twoMachines(world);
  await laptop.ok(["run", "-n", "other", "say nothing here"]);
  await laptop.ok(["run", "--host", "box", "-n", "long", "say the café has a needle"]);
  await laptop.ok(["send", "box/long", "stream 4000 20"]);
  const page = await paired(laptop, DESKTOP);
  const transcript = page.getByRole("region", { name: "Transcript" });
  await page.keyboard.press("j");
  await transcript.getByText(".3999").waitFor();
  await until(async () => {
    await transcript.evaluate((it) => it.scrollTop = -it.scrollHeight);
    return await transcript.getByText("stream 4000 20").count() > 0;
  });
  const topOf = async () => (await transcript.getByText("stream 4000 20").boundingBox()).y;
  const before = await topOf();
  await laptop.ok(["send", "box/long", "say news"]);
  await page.locator("a.session", { hasText: "news" }).waitFor();
  assert.equal(await topOf(), before);
  await page.button("Latest").click();
  await transcript.locator(".markdown", { hasText: "news" }).waitFor();

  await page.keyboard.press("j");
  await transcript.getByText("nothing here", { exact: true }).waitFor();
  await page.keyboard.press("Enter");
  await page.keyboard.type("say by keys\n");
  await transcript.getByText("by keys", { exact: true }).waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.type("/needle");
  await page.locator("a.session", { hasText: "café" }).filter({ hasText: "box/long" }).and(
    page.locator("[href*='at=']"),
  ).click();
  await until(async () => (await transcript.locator(".found").first().boundingBox()).y > 0);
  assert.equal(await page.locator("aside a.session").count(), 1);
  await audit(page, "search");
  await page.goBack();
  await transcript.getByText("by keys", { exact: true }).waitFor();
});

test("a desktop comments on changes beside the conversation, and undoes them", CHROMIUM, async (world) => {
  const { laptop, start, turn, there } = await codeWorld(world);
  const session = await start("fix");
  await turn(session, "printf 'one\\ntwo\\n' >a.txt");
  await turn(session, "echo three >b.txt");
  const page = await paired(laptop, DESKTOP);
  await page.open("box/fix");
  await page.locator(".line", { hasText: "two" }).click();
  await page.getByLabel("Comment", { exact: true }).fill("Spell it out");
  await page.button("Done").click();
  await page.reload();
  await page.shows("Spell it out");
  await audit(page, "changes");
  await page.button("Undo…").click();
  await page.button("Undo it").click();
  await page.locator(".path", { hasText: "b.txt" }).waitFor({ state: "detached" });
  assert.doesNotMatch(await there(session, "ls"), /b\.txt/);
  await page.button("Take that back").click();
  await page.locator(".path", { hasText: "b.txt" }).waitFor();
  await page.setViewportSize(PHONE.viewport);
  await page.getByRole("link", { name: "Changes" }).click();
  await page.locator(".line", { hasText: "three" }).waitFor();
  await audit(page, "changes");
  await page.button("Send 1 comment").click();
  await until(async () =>
    (await laptop.json(["last", "box/fix"])).reply.includes("a.txt:2\n> two\nSpell it out")
  );
});

test(
  "the form offers what is accepted, a refusal has its fix, and a host that is down says why",
  CHROMIUM,
  async (world) => {
    const { laptop, box } = await twoMachines(world);
    const page = await paired(laptop, PHONE);
    await page.getByRole("link", { name: "New" }).click();
    await page.getByLabel("Host", { exact: true }).selectOption("box");
    await page.getByLabel("Prompt").fill("say begun");
    await page.getByLabel("Folder").fill(box.path("outside/api"));
    await page.button("Start").click();
    await page.shows("outside the host's roots");
    assert.deepEqual(await page.getByLabel("Policy").locator("option").allTextContents(), [
      "ask",
      "deny-all",
    ]);
    await page.locator(".command").scrollIntoViewIfNeeded();
    await audit(page, "refused");
    await page.getByRole("button", { name: /^Start in .* instead/ }).click();
    await page.locator(".markdown", { hasText: "begun" }).waitFor();
    assert.equal((await box.json(["ls"])).sessions[0].cwd, `${box.work}/api`);

    await box.ok(["daemon", "stop"]);
    await page.getByRole("link", { name: "box is down" }).click();
    await page.getByRole("alert").getByText("acpmux").waitFor();
    await audit(page, "hosts");
    await page.evaluate(() => location.hash = "#/s/gone");
    await page.shows("This session cannot be opened");
    await audit(page, "missing");
  },
);

test(
  "Allow waits until a long request has been seen, and whenever it has moved or been uncovered",
  CHROMIUM,
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    await laptop.ok(["new", "-n", "s", ask(`${"echo step\n".repeat(40)}rm -rf important`)]);
    const page = await paired(laptop, PHONE);
    await page.open("s");
    await page.button("Show the rest ↓").waitFor();
    await audit(page, "long");
    while (await page.button("Allow").count() === 0) {
      await page.button("Show the rest ↓").click({
        timeout: 1000,
      }).catch(() => {});
    }
    for (
      const disturb of [
        () => laptop.ok(["send", "s", "--no-wait", "say queued"]),
        () => page.button("Always…").click().then(() => page.button("Close").click()),
      ]
    ) {
      await page.button("Allow").click({ trial: true });
      await page.button("Allow").evaluate((button) => {
        globalThis.wasDisarmed = false;
        new MutationObserver(() => globalThis.wasDisarmed ||= button.disabled).observe(button, {
          attributes: true,
        });
      });
      await disturb();
      await page.waitForFunction(() => globalThis.wasDisarmed);
    }
  },
);
