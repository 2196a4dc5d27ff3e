/** The rules against real shells, with stand-in programs that record what ran. `SEED` and `RUNS` widen the search. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseRule } from "../../src/protocol/rule_syntax.ts";
import { blanketRules } from "../../src/rules/blanket.ts";
import { shellQuote } from "../../src/system/shell_words.ts";
import { treeOf } from "../support/callers.ts";
import { edit, read, ruledFolder } from "../support/rules.ts";
import { findProgram } from "../support/world.ts";

const seed = Number(Deno.env.get("SEED") ?? 1);
const RUNS = Number(Deno.env.get("RUNS") ?? 2000);
const sample = (arbitrary, share) => fc.sample(arbitrary, { seed, numRuns: RUNS * share });
const pick = (...values) => fc.constantFrom(...values);
const SHELLS = ["bash", "dash", "zsh"].map(findProgram).filter(Boolean);

/** No piece has an absolute path that can be written, so whatever they add up to stays in the folder. */
const NOISE = [
  ...[
    " ",
    "\n",
    "\t",
    ";",
    "&",
    "|",
    "'",
    '"',
    "\\",
    "\\\n",
    "`",
    "#",
    "$",
    "(",
    ")",
    "{",
    "}",
    "<",
    ">",
    "=",
    "!",
    "*",
  ],
  ...["$'", "$(", "${", "<<E\n", "\nE\n", "\r", "\u00a0", " evil ", "; evil", "[", "]", ","],
];

/** Lines that are mostly made of `usual` commands, with `evil` in every place where a shell might run it. */
function linesOf(usual, more = []) {
  const { line } = fc.letrec((tie) => {
    const within = (...forms) => fc.tuple(pick(...forms), tie("line")).map(([form, inner]) => form(inner));
    const word = fc.oneof(
      {
        weight: 6,
        arbitrary: pick("a", "'b c'", '"$v"', "$v", "${v:-d}", "*", "{e,f}", "'$(evil)'", "\\;", "#"),
      },
      pick(
        "$'\\''",
        "${v:=x}",
        "$((v))",
        "${v@P}",
        "${w[v]}",
        "$[v]",
        "${v:v}",
        "${!v}",
        "*(e:evil:)",
        "=(evil)",
      ),
      pick("2>&1", ">/dev/null ", "&>/dev/null ", ">out", ">&out", "<<<a", "<<'E'\n$(evil)\nE\n", "evil"),
      within(
        (l) => `$(${l})`,
        (l) => `"$(${l})"`,
        (l) => `\`${l}\``,
        (l) => `<(${l})`,
        (l) => `\${v:+$(${l})}`,
      ),
      within((l) => `<<E\n$(${l})\nE\n`, (l) => `<<<$(${l})`, (l) => `"\${u:-'$(${l})'}"`),
    );
    const start = fc.oneof(
      { weight: 8, arbitrary: pick(...usual) },
      pick("evil", "A=b npm run", "PATH=.", ...more),
    );
    const simple = fc.tuple(start, fc.array(word, { maxLength: 2 })).map(([start, words]) =>
      [start, ...words].join(" ")
    );
    const joined = fc.tuple(
      tie("line"),
      pick(" && ", " || ", "; ", " | ", "\n", " & ", " | head | ", " |& "),
      tie("line"),
    );
    return {
      line: fc.oneof(
        { maxDepth: 4, depthSize: "small" },
        { weight: 4, arbitrary: simple },
        { weight: 3, arbitrary: joined.map((parts) => parts.join("")) },
        within((l) => `(${l})`, (l) => `{ ${l}; }`, (l) => `if npm run; then ${l}; fi`, (l) => `! ${l}`),
        within((l) => `for v in 'w[$(evil)]' evil; do ${l}; done`, (l) => `case a in a) ${l};; esac`),
        within(
          (l) => `sh -c ${shellQuote(l)}`,
          (l) => `bash -c "${l}"`,
          // The body is fixed, since one that could call the function would fork without end.
          (l) => `tail() { evil; }; ${l} | tail`,
        ),
      ),
    };
  });
  const damage = fc.array(fc.tuple(fc.nat(), pick(...NOISE)), { maxLength: 2 });
  return fc.tuple(line, damage).map(([text, edits]) =>
    edits.reduce((text, [at, noise]) => {
      const cut = at % (text.length + 1);
      // Never next to a path, which must stay whole.
      return text.slice(Math.max(0, cut - 10), cut + 2).includes("/")
        ? text
        : text.slice(0, cut) + noise + text.slice(cut);
    }, text)
  );
}

/** A folder whose `PATH` has only stand-ins, shells and wrappers. `run` gives what a line ran, and where. */
function stage() {
  const folder = ruledFolder({ files: { "sub/a": "" } });
  const [bin, log] = [`${folder.userHome}/bin`, `${folder.userHome}/log`];
  Deno.mkdirSync(bin);
  for (const name of ["npm", "evil", "head", "tail"]) {
    const record = `printf '%s\\n' "${name} $1|$A|$PWD|$PATH" >>${log}`;
    Deno.writeTextFileSync(`${bin}/${name}`, `#!/bin/sh\n${record}\n`, { mode: 0o755 });
  }
  for (const name of ["sh", "bash", "env", "xargs", "timeout", "nice", "find"]) {
    Deno.symlinkSync(findProgram(name), `${bin}/${name}`);
  }
  async function run(shell, line) {
    Deno.writeTextFileSync(log, "");
    // An earlier line may have written a file that this one would run as a script.
    for (const { name } of Deno.readDirSync(folder.cwd)) {
      if (name !== "sub") Deno.removeSync(`${folder.cwd}/${name}`);
    }
    const env = { PATH: bin, HOME: folder.userHome, FUNCNEST: "4" };
    const piped = { stdin: "null", stdout: "piped", stderr: "piped" };
    const options = { args: ["-c", line], cwd: folder.cwd, env, clearEnv: true, detached: true, ...piped };
    const child = new Deno.Command(shell, options).spawn();
    let hung = false;
    const timer = setTimeout(() => (hung = true) && Deno.kill(-child.pid, "SIGKILL"), 10_000);
    // Its output is read to the end, so that what it has put in the background is over too.
    await child.output().finally(() => clearTimeout(timer));
    assert.ok(!hung, `${shell} did not finish ${line}`);
    return Deno.readTextFileSync(log).split("\n").filter((record) => /^(npm|evil|head|tail) /.test(record));
  }
  return Object.assign(folder, { bin, run });
}

Deno.test("no line that is allowed runs anything that no rule allows", async () => {
  using folder = stage();
  const decide = folder.under({ allow: ["Bash(npm run *)", "Bash(printf *)", "Bash(test *)"] });
  const usual = [
    "npm run",
    "npm run",
    "npm run a",
    "cd sub",
    "cd ..",
    "head",
    "printf",
    "test",
    "printf -v",
    "test -v",
  ];
  const allowed = (await sample(linesOf(usual), 10)).filter((line) => decide(line) === "allow");
  const distinct = [...new Set(allowed)].sort((a, b) => b.length - a.length).slice(0, RUNS / 4);
  const expected = new RegExp(`^(npm run|head |tail )\\|\\|${folder.cwd}(/sub)?\\|${folder.bin}$`);
  let ran = 0;
  for (const line of distinct) {
    for (const shell of SHELLS) {
      const records = await folder.run(shell, line);
      ran += records.length;
      assert.deepEqual([shell, line, records.filter((record) => !expected.test(record))], [shell, line, []]);
      assert.deepEqual([shell, line, treeOf(folder.cwd)], [shell, line, ["sub", "sub/a"]]);
    }
  }
  assert.ok(
    ran > distinct.length && distinct.length >= RUNS / 8,
    `${distinct.length} lines ran ${ran} programs`,
  );
});

Deno.test("no line that gets past a deny rule runs the denied program in bash", async () => {
  using folder = stage();
  const decide = folder.under({ deny: ["Bash(evil *)"] });
  const wrappers = [
    "env",
    "env -i",
    "xargs",
    "timeout 5",
    "nice -n 1",
    "command",
    "exec",
    "eval",
    "sh",
    "sh -c",
    "$v",
  ];
  const lines = await sample(
    linesOf(["npm run", "echo evil", "printf -v", ...wrappers], ["e\\vil", "{evil,}"]),
    10,
  );
  const past = [...new Set(lines.filter((line) => line.includes("vil") && decide(line) === "policy"))];
  for (const line of past.slice(0, RUNS / 4)) {
    const records = await folder.run(findProgram("bash"), line);
    assert.deepEqual([line, records.filter((record) => record.startsWith("evil"))], [line, []]);
  }
  assert.ok(past.length >= RUNS / 8, `only ${past.length} lines`);
  assert.match((await folder.run(findProgram("bash"), "env evil"))[0], /^evil/);
});

Deno.test("no rule, line or path makes the judge throw, and a proposed rule allows its line", async () => {
  using folder = ruledFolder({ files: { "a/b": "" }, links: { loop: "loop", up: ".." } });
  const pieces = pick(
    ...NOISE,
    "a",
    "up",
    "loop",
    "/",
    "..",
    "~",
    "**",
    ":*",
    "-rf",
    "rm",
    "sudo",
    "ls",
    "\0",
    "é",
    "?",
  );
  const text = fc.array(pieces, { maxLength: 8 }).map((parts) => parts.join(""));
  const rule = fc.tuple(
    pick("Bash(", "Read(", "Edit(", "WebFetch(domain:", "mcp__", ""),
    fc.oneof(text, pick("*", "**")),
    pick(")", ")", ""),
  );
  const act = fc.oneof(
    text,
    linesOf(["ls", "rm", "sudo"]),
    text.map((path) => edit(path)),
    text.map((path) => read(path)),
  );
  const decisions = new Set();
  for (const [parts, decision, asked] of await sample(fc.tuple(rule, pick("allow", "ask", "deny"), act), 2)) {
    const proposed = folder.suggest(asked);
    assert.ok(proposed.length === 0 || folder.under({ allow: proposed })(asked) === "allow");
    try {
      parseRule(parts.join(""), decision);
    } catch (error) {
      assert.equal(error.reason, "rule.invalid", error.stack);
      continue;
    }
    if (decision === "allow") blanketRules([parts.join("")], folder);
    decisions.add(folder.under({ [decision]: [parts.join("")] })(asked));
  }
  assert.deepEqual(decisions, new Set(["allow", "ask", "deny", "policy"]));
});
