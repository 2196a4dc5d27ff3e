/** `acpmux ui`: the list, requests, the form and the palette, by what is on the screen. */
import assert from "node:assert/strict";
import { codeTestTwice } from "../support/code.ts";
import { hereAndOnHost, scriptedMachine } from "../support/fleet.ts";
import { proxy } from "../support/proxy.ts";
import { asPerson } from "../support/pty.ts";
import { promptsIn, question } from "../support/scripted.ts";
import { ANSWER, ui } from "../support/ui.ts";
import { needs, test, until } from "../support/world.ts";

const TMUX = needs("tmux");

test("without a terminal it fails, and with no session it shows how to start one", TMUX, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  const { data } = await laptop.refused(["ui"]);
  assert.equal(data.reason, "cli.terminal_required");
  await laptop.start(["sh", "-c", `exec ${data.try}`]).waitFor("sessions");
  const screen = await ui(laptop, "", { columns: 60, rows: 15 });
  await screen.shows("No sessions yet");
  await screen.press("n");
  await screen.shows(/Agent +scripted/);
  await screen.press("Up", "Up");
  await screen.type("first");
  await screen.press("Down");
  await screen.enter("say hello there");
  await screen.shows(/^ hello there\n[^]*Write to first/m);
  await screen.escape("q leave");
  await screen.press("q");
  await screen.shows("ended with 0");
  assert.match((await asPerson(laptop, [])).output, /first[^]*acpmux ui/);
  assert.doesNotMatch(await laptop.ok([]), /acpmux ui/);
});

test(
  "the list has who needs me first, holds still under the cursor, and screens agree on unread",
  TMUX,
  async (world) => {
    const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    const { sessionId } = await laptop.json(["new", "-n", "idle"]);
    await laptop.ok(["new", "-n", "helper"], { env: { ACPMUX_SESSION: sessionId } });
    await laptop.ok(["run", "-n", "busy", "--no-wait", "hang"]);
    await laptop.ok(["run", "--host", "box", "-n", "done", "say all is well"]);
    await laptop.ok(["run", "--host", "box", "-n", "asks", "--no-wait", "ask execute deploy"]);
    await laptop.refused(["wait", "box/asks"]);
    const [one, two] = [await ui(laptop), await ui(box)];
    await one.lists("box/asks", "box/done", "busy", "idle", "helper");
    await one.shows(/1 needs you · 1 unread · 1 running[^]*asks: deploy[^]*all is well[^]*└ · helper/);
    await two.shows("1 unread");
    assert.equal(await one.format("#{pane_title}"), "(1) box/asks needs you - acpmux");

    await one.press("j");
    await two.hides("unread");
    assert.equal((await laptop.json(["info", "box/done"])).unread, undefined);
    await laptop.ok(["send", "helper", "--no-wait", "ask"]);
    await one.lists("box/asks", "idle", "helper", "box/done", "busy");
    await one.shows(/^▌· box\/done/m);
    assert.equal(await one.format("#{window_bell_flag}"), "1");
    await one.click("busy");
    await one.shows(/^▌▸ busy/m);
  },
);

hereAndOnHost("a key answers only the request that has the focus", async ({ laptop, start }) => {
  const [a, b] = [await start("a"), await start("b")];
  const pending = async () => (await laptop.json(["pending"])).pending.map(({ title }) => title).sort();
  for (const [ref, title] of [[a, "First"], [b, "Second"]]) {
    await laptop.ok([
      "send",
      ref,
      "--no-wait",
      `ask ${JSON.stringify({ kind: "execute", title, rawInput: { command: `make ${title}` } })}`,
    ]);
    await laptop.refused(["wait", ref]);
  }
  const screen = await ui(laptop);
  await screen.shows(/\$ make First[^]*Enter to answer/);
  // In the list `y` does nothing. It is too early for the request that Tab goes to.
  await screen.press("y", "Tab", "y");
  await screen.shows(/> y\n.*Tab answer the request/);
  await screen.press("BSpace");
  await screen.shows(ANSWER);
  await screen.paste("y");
  await screen.press("q");
  await screen.shows("> yq");
  await screen.press("Tab");
  await screen.shows(ANSWER);
  await screen.press("y", "PageUp");
  await screen.hides(ANSWER);
  await screen.shows(ANSWER);
  await screen.press("Tab", "y");
  await screen.shows(/\$ make Second[^]*Tab answer the request/);
  await screen.press("Tab");
  await screen.shows(ANSWER);
  assert.deepEqual(await pending(), ["First", "Second"]);

  await screen.press("r");
  await screen.shows("Esc back");
  await screen.enter("say not today");
  await screen.shows(/denied by [^]*not today/);
  assert.deepEqual(await pending(), ["First"]);
  await screen.press("Tab");
  await screen.shows("Tab stays with a draft");
  await screen.press("BSpace", "Tab");
  await screen.shows(/\$ make First[^]*\[y\] allow/);
  await screen.press("a");
  await screen.shows("Bash(make First");
  // An Enter that comes at once is passed over.
  await until(
    async () => (await screen.press("Enter"), /allowed by|Write to|Enter send/.test(await screen.text())),
  );
  assert.match(await laptop.ok(["rule", "ls", "--session", a]), /Bash\(make First/);
});

test("a question is answered with a picker", TMUX, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s", "--questions"]);
  const screen = await ui(laptop, "s");
  await screen.enter(
    question({ db: { type: "string", enum: ["sqlite", "postgres"] } }, { message: "Which one?" }),
  );
  await screen.shows("> 1. sqlite");
  await screen.press("Down", "Enter");
  await screen.shows('"db":"postgres"');
});

test("the form offers what a host accepts, and a refusal's fix is one key away", TMUX, async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  const screen = await ui(laptop);
  await screen.press("n");
  await screen.shows(/Agent +scripted/);
  await screen.press("Right", "Down", "Down", "Down", "Down", "Down");
  await screen.shows(/Host +box[^]*Policy +‹ default › +1 of 3/);
  await screen.press("Down");
  await screen.type("/etc/api");
  await screen.press("Down");
  await screen.enter("api");
  await screen.shows(/box refused the start[^]*acpmux new [^]*f run that command/);
  assert.deepEqual((await box.json(["ls"])).sessions, []);
  await screen.press("f");
  await screen.shows("Enter goes back");
  await screen.press("Enter");
  await screen.shows("Write to box/api");
  assert.ok((await box.json(["info", "api"])).cwd.startsWith(box.work));
});

hereAndOnHost("the palette runs commands, and asks before it destroys", async ({ laptop, start }) => {
  const ref = await start("old");
  const renamed = ref.replace("old", "fresh");
  const screen = await ui(laptop, "", { env: { SHELL: "/bin/sh" } });
  await screen.enter(":rename fresh");
  await screen.lists(renamed);
  await screen.enter(":model");
  await screen.shows("large");
  await screen.enter("lar");
  await screen.shows("scripted/large");
  await screen.enter(":sleep");
  await screen.shows("asleep");
  await screen.enter(":rename --bogus");
  await screen.shows(/╭.*\n.*--bogus/);
  await screen.escape("q leave");
  await screen.press(":kill --purge", "Enter", "y");
  await screen.shows("y kill");
  await screen.type("yes");
  await screen.hides("y kill");
  await screen.shows("y kill");
  await screen.press("Enter");
  await screen.hides("transcript is deleted");
  assert.equal((await laptop.json(["info", renamed])).status, "ready");
  await screen.enter(":kill --purge");
  await screen.shows("y kill");
  await screen.press("y");
  await screen.shows("No sessions yet");
});

test("the palette lends the terminal to a shell, and follows a fork", TMUX, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "s", "-m", "demo", "hello"]);
  const screen = await ui(laptop, "", { env: { SHELL: "/bin/sh" } });
  await screen.enter(":shell");
  await screen.hides("q leave");
  await screen.enter("echo made >from-shell; exit");
  await screen.shows("q leave");
  assert.equal(Deno.readTextFileSync(laptop.path("work/from-shell")), "made\n");
  await screen.enter(":fork -n twin");
  await screen.shows("Write to twin");
});

test("/ filters the list, and opens a transcript where the words are", TMUX, async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["run", "-n", "other", "say nothing here"]);
  await laptop.ok(["run", "-n", "long", "say begin"]);
  await laptop.ok(["send", "long", "say the café has a needle"]);
  await laptop.ok(["send", "long", "stream 5000 40"]);
  const screen = await ui(laptop);
  await screen.shows(".4999");
  await screen.type("/oth");
  await screen.lists("other");
  await screen.press("C-u");
  await screen.type("needle");
  await screen.lists("long");
  await screen.shows(/│ the café has a needle[^]*End goes to the latest/);
  await screen.escape(".4999");
  assert.equal((await screen.listed()).length, 2);
});

test("it rides out a dropped link and a killed daemon, and says so", TMUX, async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  const network = await proxy(world, (await box.listen()).port);
  await world.link(laptop, box, { url: network.url });
  await laptop.ok(["run", "--host", "box", "-n", "s", "say before"]);
  const screen = await ui(laptop, "box/s");
  await screen.shows("│ before");
  network.down();
  await screen.shows(/box is down: cannot reach box[^]*try on box: acpmux daemon start/);
  await screen.enter("say meanwhile");
  await screen.shows("reconnecting, 1 to send");
  network.thaw();
  await screen.shows("│ meanwhile");
  await screen.hides(/reconnecting|is down/);
  await laptop.killDaemon();
  await screen.enter("say after");
  await screen.shows("│ after");
  await screen.hides("reconnecting");
  assert.deepEqual(promptsIn(box.path("journal")), ["say before", "say meanwhile", "say after"]);
});

codeTestTwice(
  "changes are shown by turn, commented on and applied",
  async ({ laptop, repo, start, turn, here }) => {
    const session = await start("fix");
    await turn(session, "printf 'one\\ntwo\\n' >a.txt");
    await turn(session, "echo three >b.txt");
    const screen = await ui(laptop, "", { cwd: repo });
    await screen.shows("+3 -0");
    await screen.press("d");
    await screen.shows(/a\.txt +\+2[^]*b\.txt +\+1[^]*2 \+ two/);
    await screen.press("Down", "c");
    await screen.enter("Spell it out");
    await screen.press("t");
    assert.doesNotMatch(await screen.shows(/turn 2 of 2[^]*1 \+ three/), /a\.txt/);
    await screen.press("c");
    await screen.enter("Why?");
    await screen.press("a");
    await screen.shows(/are merged into[^]*y apply/);
    await screen.press("y");
    await until(async () => (await here("ls")).includes("b.txt"));
    assert.equal((await here("cat a.txt")).trim(), "one\ntwo");
    await screen.hides("are merged into");
    await screen.shows(/apply .*: done/);
    await screen.press("s");
    await until(async () =>
      (await laptop.json(["last", session.ref])).reply.includes(
        "a.txt:2\n> two\nSpell it out\n\nb.txt:1\n> three\nWhy?",
      )
    );
  },
);
