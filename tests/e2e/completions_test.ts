/** Tab, pressed in real shells with the checked-in scripts. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { scriptedMachine } from "../support/fleet.ts";
import { proxy } from "../support/proxy.ts";
import { tmux } from "../support/tmux.ts";
import { needs, ROOT, test, until } from "../support/world.ts";

const AWKWARD = `it's $(a) "b"!`;

async function fleet(world) {
  const [laptop, box] = [
    scriptedMachine(world, "laptop"),
    scriptedMachine(world, "box", { peerPolicies: ["approve-reads"] }),
  ];
  await world.link(laptop, box);
  await world.link(laptop, box, { name: "web", as: "remote" });
  box.mkdir(`work/${AWKWARD}/inner`);
  laptop.write("work/task list.md", "");
  await laptop.ok(["new", "-n", "review", "--tag", "team=core"]);
  await laptop.ok(["run", "--host", "box", "-n", "api", "--no-wait", "ask execute deploy it"]);
  await laptop.refused(["wait", "box/api"]);
  return { laptop, box };
}

/** What Tab offers at the end of a line. */
async function offered(machine, line) {
  const { code, stdout, stderr } = await machine.run(["__complete", "fish", `acpmux ${line}`]);
  assert.deepEqual([code, stderr], [0, ""]);
  return stdout.split("\n").map((row) => row.split("\t")).flatMap(([kind, value]) =>
    /word|part/.test(kind) ? value : []
  );
}

const SHELLS = {
  bash: (machine) =>
    `bash --rcfile ${machine.write("rc", `PS1='% '; source ${ROOT}completions/acpmux.bash`)}`,
  zsh: (machine) =>
    machine.write(".zshrc", `PS1='%% '; fpath=(${ROOT}completions $fpath); autoload compinit; compinit -u`) &&
    "zsh",
  fish: (machine) => {
    machine.mkdir(".local/share/fish/generated_completions");
    const setUp =
      `function fish_prompt; echo '% '; end; set fish_autosuggestion_enabled 0; set -p fish_complete_path ${ROOT}completions`;
    return machine.write(".config/fish/config.fish", setUp) && "fish";
  },
};

for (const [shell, launch] of Object.entries(SHELLS)) {
  test(`Tab in ${shell}`, needs("tmux", shell), async (world) => {
    const { laptop, box } = await fleet(world);
    // It completes as the real one does, and otherwise writes down the words that the shell gave it.
    laptop.write(
      "spy/acpmux",
      `#!/bin/sh\n[ "$1" = __complete ] && exec ${laptop.binary} "$@"\nprintf '%s|' "$@" >~/w; mv ~/w ~/words\n`,
      { mode: 0o755 },
    );
    const terminal = await tmux(laptop, `PATH=${laptop.path("spy")}:$PATH ${launch(laptop)}`, {
      columns: 200,
      rows: 50,
    });
    await terminal.shows(/^%/m);

    const TABLE = [
      ["atta\trev\t", "attach|review|"],
      ["--json host setu\tx --bin\ttask\t", "--json|host|setup|x|--binary|task list.md|"],
      ["allow \t--id \t", "allow|box/api|--id|3|"],
      ["send bo\thi", "send|box/api|hi|"],
      ["new --host b\t--policy app\t", "new|--host|box|--policy|approve-reads|"],
      ["new --host=box --policy=de\t", "new|--host=box|--policy=deny-all|"],
      ["new -m scripted/la\t-e h\t--tag te\t", "new|-m|scripted/large|-e|high|--tag|team=core|"],
      ["set review pol\tde\t", "set|review|policy=deny-all|"],
      ["new --host box --cwd \tit\t\t", `new|--host|box|--cwd|${box.work}/${AWKWARD}/inner/|`],
    ];
    for (const [keys, words] of TABLE) {
      // A busy machine can miss Tab's deadline, and then a person presses it again.
      let got;
      await until(async () => {
        await terminal.type(`acpmux ${keys}\r`);
        got = await until(() => Deno.readTextFileSync(laptop.path("words")));
        Deno.removeSync(laptop.path("words"));
        return got === words;
      }, 10_000).catch(async () => assert.equal(got, words, `${keys}: ${got}\n${await terminal.text()}`));
    }

    await terminal.type("acpmux new --host box --policy \t");
    if (shell === "bash") await terminal.press("Tab");
    const screen = await terminal.shows(/start(ed)? on box itself/);
    assert.equal(screen.includes("Denies every request"), shell !== "bash");
    await terminal.press("C-u");
    await terminal.type("acpmux new --host box --cwd ~/w\t\t");
    if (shell !== "fish") assert.match(await terminal.shows(/quote the ~/), /--cwd ~\/w$/m);
    assert.doesNotMatch(screen, /error|not found|parse/i);
  });
}

test("Tab knows the remote rules", async (world) => {
  const { laptop, box } = await fleet(world);
  const TABLE = [
    ["new --policy ", ["deny-all", "ask", "approve-reads", "approve-edits", "approve-all"]],
    ["new --host box --policy ", ["deny-all", "ask", "approve-reads"]],
    ["ensure box/x --policy ", ["deny-all", "ask", "approve-reads"]],
    ["new --host web --policy ", ["deny-all", "ask"]],
    ["new --mo", ["--mode"]],
    ["new --mode ", ["normal", "plan", "yolo"]],
    ["new --host box --mo", []],
    ["new --host box --mode ", []],
    ["new --host box --cwd ", [`${box.work}/`]],
    ["new --host box --cwd '~/work/i", [`~/work/${AWKWARD}/`]],
    ["new --host box --cwd ~/work/i", []],
    [`new --host box --cwd ${box.home}/.`, []],
    ["new --host web --cwd ", []],
    ["new --scratch --c", []],
    ["allow ", ["box/api"]],
    ["wait review ", ["box/api"]],
    ["set box/api policy=", ["policy=deny-all", "policy=ask"]],
    ["ls --host ", ["box", "web"]],
    ["help re", ["remote", "retry", "rename"]],
    ["help daemon sto", ["stop"]],
    ["li", []],
    ["nosuch --x ", []],
  ];
  for (const [line, values] of TABLE) {
    await until(async () => !assert.deepEqual(await offered(laptop, line), values, line), 5000);
  }
});

test("Tab starts no daemon, and does not wait for a host that is silent", async (world) => {
  const [laptop, box] = [world.machine("laptop"), scriptedMachine(world, "box")];
  assert.deepEqual([await offered(laptop, "attach "), await offered(laptop, "new -m cl")], [[], ["claude"]]);
  assert.ok(!existsSync(laptop.acpmuxHome));

  const network = await proxy(world, (await box.listen()).port);
  await world.link(laptop, box, { url: network.url });
  network.freeze();
  assert.deepEqual(await offered(laptop, "new --host box --cwd "), []);
  assert.ok(
    (await laptop.json(["host", "ls"])).hosts[0].connected,
    "it returned before the link was given up",
  );
  await laptop.ok(["daemon", "stop"]);
  assert.deepEqual(await offered(laptop, "new --host "), ["box"]);
  laptop.writeConfig("{broken");
  assert.deepEqual(await offered(laptop, "new --host "), []);
  assert.equal((await laptop.json(["daemon", "status"])).running, false);
});
