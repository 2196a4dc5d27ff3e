/** Repositories as people really have them, there and back. */
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { codeTest, LISTING, read } from "../support/code.ts";
import { proxy } from "../support/proxy.ts";
import { pty } from "../support/pty.ts";
import { findProgram, until } from "../support/world.ts";

const STATUS = "git --no-optional-locks -c core.quotePath=true status -s -uall";
const ODD_FILES =
  `printf '\\0\\377' >binary; echo x >tool; chmod +x tool; ln -s src/file link; echo x >'a b'; ` +
  `echo x >"$(printf 'two\\nlines')"; echo x >café; echo x >"$(printf 'latin\\351')"; echo x >./-dash; echo x >':(top)*'; seq 50 >long`;
const AGENT = `printf '\\0\\376\\1' >binary; chmod -x tool; ln -sfn long link; mv long longer; rm 'a b'; ` +
  `echo y >"$(printf 'two\\nlines')"; echo y >café; printf '\\351\\n' >"$(printf 'latin\\351')"; echo y >':(top)*'; rm -r src; echo y >src`;

/** Each makes the repository, and returns the folder to start from if that is another. */
const KINDS = {
  "odd files, uncommitted": ODD_FILES,
  "odd files, committed": `${ODD_FILES}; git add .; git commit -qm odd`,
  "a detached HEAD": `${ODD_FILES}; git switch -qd`,
  "no commit yet": `rm -rf .git; git init -q; ${ODD_FILES}; git add tool`,
  "SHA-256": `rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm first; ${ODD_FILES}`,
  "a linked worktree": `git worktree add -q ../linked; cd ../linked; ${ODD_FILES}`,
  "a shallow clone":
    `git commit -q --allow-empty -m second; git clone -q --depth 1 "file://$PWD" ../shallow; cd ../shallow; ${ODD_FILES}`,
  "a split index and hidden changes":
    `${ODD_FILES}; git add .; git commit -qm odd; git update-index --split-index; ` +
    "git update-index --assume-unchanged café; echo hidden >café",
};

for (const [kind, make] of Object.entries(KINDS)) {
  codeTest(`${kind}: all arrives, and all comes back`, async ({ laptop, here, there, start, json }) => {
    const cwd = await here(`${make}; pwd`);
    const session = await start("fix", "--cwd", cwd);
    assert.equal(await there(session, LISTING), await here(LISTING, cwd));
    if (!kind.includes("hidden")) assert.equal(await there(session, STATUS), await here(STATUS, cwd));
    const log = "git log --format=%H 2>/dev/null; git fsck --no-dangling >/dev/null 2>&1 && echo sound";
    assert.equal(await there(session, log), await here(log, cwd));

    await there(session, AGENT);
    const copy = laptop.path("patched");
    await here(
      `cp -a . ${copy} && cd ${copy} && rm -rf .git && git init -q --object-format=$(git -C ${cwd} rev-parse --show-object-format) && acpmux diff ${session.ref} | git apply`,
      cwd,
    );
    assert.equal(await here(LISTING, copy), await there(session, LISTING));
    const diff = await json(["diff", session.ref]);
    assert.deepEqual(diff.files.find(({ path }) => path === "longer"), {
      path: "longer",
      from: "long",
      status: "renamed",
      added: 0,
      removed: 0,
    });
    assert.equal(diff.files.find(({ path }) => path === "binary").binary, true);
    assert.ok(atob(diff.patchBase64).includes("+\xe9\n"));
    await json(["apply", session.ref], { cwd });
    assert.equal(await here(LISTING, cwd), await there(session, LISTING));
    const { commit } = await json(["pull", session.ref], { cwd });
    assert.equal(await here(`git show ${commit}:café`, cwd), "y");
  });
}

codeTest(
  "CRLF with autocrlf shows as no change on either side",
  async ({ repo, box, here, there, start, turn, json }) => {
    box.write(".gitconfig", "[core]\n\tautocrlf = input\n\texcludesFile = ~/ignore\n");
    box.write("ignore", "notes\n");
    await here(
      "git config core.autocrlf true && rm src/file && git checkout -q src/file && printf 'a\\r\\n' >notes",
    );
    const session = await start("fix");
    assert.equal(await there(session, STATUS), "?? notes");
    assert.equal(read(`${session.cwd}/src/file`), "one\r\n");
    await turn(session, "printf 'two\\r\\n' >>src/file");
    assert.deepEqual((await json(["apply", session.ref])).files, [{
      path: "src/file",
      status: "modified",
      added: 1,
      removed: 0,
    }]);
    assert.equal(read(`${repo}/src/file`), "one\r\ntwo\r\n");
  },
);

for (const partial of [false, true]) {
  codeTest(
    `a sparse ${partial ? "and partial " : ""}clone arrives whole, and stays sparse`,
    async ({ here, there, start, json }) => {
      const filter = partial ? "--filter=blob:none" : "";
      const cwd = await here(
        "mkdir far; echo a >far/a; echo b >far/b; echo c >far/c; git add .; git commit -qm far; git config uploadpack.allowFilter true; " +
          `git clone -q --sparse ${filter} "file://$PWD" ../sparse; cd ../sparse; git sparse-checkout set --sparse-index src; echo two >src/file; pwd`,
      );
      const session = await start("fix", "--cwd", cwd);
      assert.equal(await there(session, `${STATUS}; cat far/a`), "M src/file\na");
      await there(session, "echo three >src/file; echo changed >far/a; rm far/b");
      const { warnings } = await json(["apply", session.ref], { cwd });
      assert.deepEqual(warnings, ["left out, as deletions outside your sparse checkout: far/b"]);
      assert.equal(await here("cat src/file far/*", cwd), "three\nchanged");
    },
  );
}

codeTest("submodules come from this machine's copies, and changes in them come back", async (t) => {
  const { laptop, repo, here, there, start, turn, json } = t;
  await here(
    "git init -q ../deep; git -C ../deep commit -q --allow-empty -m deep; git init -q ../lib; cd ../lib; echo lib >code; git add .; " +
      "git submodule -q add ../deep; git commit -qm lib; cd ../app; git submodule -q add ../lib; git submodule -q add ../deep unused; " +
      "git submodule -q update --init --recursive; git commit -qm modules; git submodule -q deinit unused; rm -rf ../lib ../deep; " +
      "echo dirty >>lib/code; git init -q loose; echo x >loose/x",
  );
  const session = await start("fix");
  assert.deepEqual(session.warnings, ["left out, as submodules that are not checked out: unused"]);
  const state = `${LISTING}; ${STATUS}; git submodule status --recursive | cut -d' ' -f1-3`;
  assert.equal(await there(session, state), await here(state));
  await turn(session, "echo agent >>lib/code; echo agent >lib/deep/new; git init -q made; touch made/x");
  await here(`acpmux diff ${session.ref} | git apply --check`);
  await there(
    session,
    "git -C lib/deep add . && git -C lib/deep commit -qm inner && git -C lib commit -qm bump deep",
  );
  const pulled = await json(["pull", session.ref]);
  assert.match(pulled.warnings.join(), /the work in lib, lib\/deep is on a branch of the same name there/);
  assert.equal(await here(`git -C lib/deep show $(git -C lib rev-parse ${pulled.branch}:deep):new`), "agent");
  assert.equal((await laptop.json(["kill", session.ref, "--purge"])).purged, false);
  const { files, warnings } = await json(["apply", session.ref]);
  assert.deepEqual(files.map(({ path }) => path), ["lib/code", "lib/deep/new"]);
  assert.match(
    warnings.join(),
    /made in the session's folder: made,.*point at, which pull brings: lib\/deep$/,
  );
  assert.equal(read(`${repo}/lib/code`), "lib\ndirty\nagent\n");
});

for (const hostHasLfs of [true, false]) {
  codeTest(`LFS files arrive and come back, ${hostHasLfs ? "with" : "without"} git-lfs on the host`, {
    programs: ["git-lfs"],
    link: false,
  }, async (t) => {
    const { world, laptop, box, repo, here, there, start, turn, json } = t;
    if (!hostHasLfs) {
      const folder = box.mkdir("tools");
      for (const name of readdirSync("/usr/bin").filter((name) => name !== "git-lfs")) {
        Deno.symlinkSync(`/usr/bin/${name}`, `${folder}/${name}`);
      }
      box.env.PATH = `${box.bin}:${folder}`;
      box.env.GIT_CONFIG_NOSYSTEM = "1";
      box.write(".profile", `PATH=${box.env.PATH}; export GIT_CONFIG_NOSYSTEM=1\n`);
      Deno.symlinkSync(findProgram("sh"), `${box.bin}/sh`);
    }
    await world.link(laptop, box);
    await here(
      "git lfs install --local >/dev/null; git lfs track '*.bin' >/dev/null; printf '[lfs]\\nurl = http://127.0.0.1:9/\\n' >.lfsconfig; " +
        "seq 5000 >old.bin; seq 6000 >pruned.bin; git add .; git commit -qm lfs; seq 7000 >new.bin; sleep 1; git status -s; " +
        "find .git/lfs/objects -name $(sha256sum <pruned.bin | cut -c1-64) -delete",
    );
    const session = await start("fix");
    assert.equal(session.warnings, undefined);
    assert.equal(await there(session, `${LISTING}; ${STATUS}`), await here(`${LISTING}; ${STATUS}`));
    assert.equal(
      read(
        `${session.cwd}/../../projects/${
          readdirSync(`${box.acpmuxHome}/projects`)[0]
        }/worktrees/${session.sessionId}-0/config.worktree`,
      ).includes("git-lfs"),
      hostHasLfs,
    );
    await turn(session, "seq 8000 >old.bin");
    await json(["apply", session.ref]);
    assert.equal(await here(LISTING), await there(session, LISTING));
    assert.equal(read(`${repo}/old.bin`).split("\n").length, 8001);
  });
}

codeTest(
  "what cannot be sent is refused with the way out, and nothing is made",
  async ({ laptop, box, here, start, refused }) => {
    const sync = ["new", "--host", "box", "--sync"];
    await here(
      "git switch -qc side; echo a >src/file; git commit -qam a; git switch -q -; echo b >src/file; git commit -qam b",
    );
    for (const operation of ["merge", "rebase", "cherry-pick"]) {
      await here(`git ${operation} side || true`);
      const { data, message } = await refused(sync);
      assert.equal(data.reason, "code.unfinished");
      await here(data.try);
      await here(/give it up with (.*)/.exec(message)[1]);
    }
    await here("truncate -s 5G huge");
    const large = await refused(sync);
    assert.deepEqual([large.data.reason, large.data.files], ["code.too_large", ["huge"]]);
    assert.match(large.message, /--depth 1/);
    await here("rm huge");
    assert.deepEqual((await laptop.json(["ls"])).sessions, []);
    assert.deepEqual(readdirSync(box.acpmuxHome).filter((name) => /^(work|projects)$/.test(name)), []);

    const atHome = await refused(sync, { cwd: laptop.home });
    assert.match(atHome.message, /is not in a git checkout; run this in one, or name one with --cwd$/);
    assert.equal(atHome.data.try, undefined);

    const plain = laptop.mkdir("work/plain");
    const { data } = await refused(sync, { cwd: plain });
    assert.equal(data.reason, "code.not_repository");
    await here(`${data.try} && ${data.then}`, plain);
    laptop.write("bin/git", "#!/bin/sh\necho broken >&2; exit 127\n", { mode: 0o755 });
    assert.equal((await refused(sync)).data.reason, "git.failed");
    Deno.removeSync(`${laptop.bin}/git`);
    await start("fine");
  },
);

codeTest(
  "a second start sends only what is new, and --depth only the last commits",
  { link: false },
  async (t) => {
    const { world, laptop, box, here, there, start, turn, json } = t;
    const network = await proxy(world, (await box.listen()).port);
    await world.link(laptop, box, { url: network.url });
    const cost = async (work) => {
      const before = network.bytes;
      await work();
      return network.bytes - before;
    };
    await here(
      "head -c 2M /dev/urandom >old; git add .; git commit -qm old; git rm -q old; git commit -qm gone; head -c 2M /dev/urandom >loose",
    );
    let first, shallow;
    assert.ok(await cost(async () => first = await start("first")) > 4e6);
    await turn(first, "echo agent >made");
    assert.ok(await cost(() => json(["apply", first.ref])) < 1e5);
    await json(["kill", first.ref, "--purge"]);
    await here("echo two >src/file; git commit -qam later; echo three >src/file");
    assert.ok(await cost(() => start("second")) < 1e5);
    assert.equal(readdirSync(`${box.acpmuxHome}/projects`).length, 1);

    assert.ok(await cost(async () => shallow = await start("shallow", "--depth", "1")) < 3.5e6);
    assert.equal(await there(shallow, "git log --format=%s; git fsck --no-dangling 2>/dev/null"), "later");
    await here("git commit -qam latest");
    assert.ok(await cost(() => json(["sync", shallow.ref])) < 1e5);
    assert.ok(await cost(() => start("shallow2", "--depth", "1")) < 1e5);
    await turn(shallow, "git commit -q --allow-empty -m agent");
    assert.equal(
      await here(`git log --format=%s -4 ${(await json(["pull", shallow.ref])).commit}~1`),
      "agent\nlatest\nlater\ngone",
    );
  },
);

codeTest("a transfer shows its progress, holds nobody up, and leaves nothing when it is cut", {
  link: false,
  programs: ["script"],
}, async (t) => {
  const { world, laptop, box, inRepo, here, start } = t;
  const network = await proxy(world, (await box.listen()).port);
  await world.link(laptop, box, { url: network.url });
  await laptop.ok(["new", "--host", "box", "-n", "other"]);
  await here("head -c 30M /dev/urandom >large");
  const left = () => [laptop, box].flatMap(({ acpmuxHome }) => readdirSync(`${acpmuxHome}/transfers`));
  network.throttle(2e6);
  for (
    const cut of [
      () => network.cut(),
      (terminal) => terminal.type("\x03"),
      () => laptop.killDaemon().then(() => laptop.ok(["ls"])),
    ]
  ) {
    const terminal = pty(laptop, ["acpmux", "new", "--host", "box", "--sync", "-d"], inRepo);
    await terminal.waitFor(/sending to box: [1-9]\d?% of 30\.\d MiB/);
    await laptop.ok(["send", "box/other", "hello"]);
    assert.doesNotMatch(terminal.output, /100%/);
    await cut(terminal);
    assert.notEqual((await terminal.done()).code, 0);
    await until(() => left().length === 0);
  }
  assert.deepEqual((await box.json(["ls"])).sessions.map(({ name }) => name), ["other"]);
  network.throttle();
  assert.equal(Deno.statSync(`${(await start("whole")).cwd}/large`).size, 30 << 20);
});
