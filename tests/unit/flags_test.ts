/** The one flag scanner, on the odd command lines that a release has accepted or refused, and under Tab. */
import assert from "node:assert/strict";
import { readLine, splitWords } from "../../src/cli/completion/typed_line.ts";
import { parseInputs } from "../../src/cli/framework/parse.ts";
import { TREE } from "../../src/cli/tree.ts";

/** The flags that are set and the arguments, or else the message. */
function parse(line) {
  const [name, ...words] = splitWords(line).words;
  try {
    const { flags, args } = parseInputs(TREE.commands[name], words);
    return [
      Object.fromEntries(Object.entries(flags).filter(([, value]) => value && value.length !== 0)),
      args,
    ];
  } catch (error) {
    assert.equal(error.reason, "cli.bad_argument", line);
    return error.message;
  }
}

Deno.test("flags are accepted in every released form", () => {
  const TABLE = [
    ["ls -aw", { all: true, watch: true }, []],
    ["ls -a -a", { all: true }, []],
    ["ls --all=true --watch=No", { all: true }, []],
    ["ls -a=1 -w=off", { all: true }, []],
    ["ls --noAll", {}, []],
    ["new -n=x --cwd=a=b", { name: "x", cwd: "a=b" }, []],
    ["new --tag a=1 --tag=b=2", { tag: ["a=1", "b=2"] }, []],
    ["new --scratch=false --cwd x", { cwd: "x" }, []],
    ["send s --timeout -5", { timeout: "-5" }, ["s"]],
    ["send s -5 - --x -n5 '- item' --timeout=", {}, ["s", "-5", "-", "--x", "-n5", "- item", "--timeout="]],
    ["send s '--steer=a\nb'", {}, ["s", "--steer=a\nb"]],
    ["send -q -- s -- -q", { quiet: true }, ["s", "--", "-q"]],
  ];
  for (const [line, ...expected] of TABLE) assert.deepEqual(parse(line), expected, line);
});

Deno.test("a command line is refused for its first mistake", () => {
  const TABLE = [
    ["new -dq", "there is no flag -q; words after -- are never flags"],
    ["new -dn x", "--name needs a value"],
    ["new --cwd --scratch", "--cwd needs a value"],
    ["new --cwd -- x", "--cwd needs a value"],
    ["new --cwd", "--cwd needs a value"],
    ["new --cwd --zzz", "there is no flag --zzz"],
    ["new -n a --name b --zzz", 'too many arguments for --name, encountered "b" after "a"'],
    ["ls --all --all=no", 'too many arguments for --all, encountered "no" after "true"'],
    ["ls --all=maybe", 'failed to parse "maybe" for all: Cannot convert maybe to a boolean'],
    ["ls --noAll=1", 'cannot negate flag --noAll and pass "1" as value'],
    ["ls --no-all", 'there is no flag --no-all; did you mean "--all"?'],
    ["ls --noHost", 'there is no flag --noHost; did you mean "--host"?'],
    ["ls --constructor", "there is no flag --constructor"],
    ["send s --promptFile x", 'there is no flag --promptFile; did you mean "--prompt-file"?'],
  ];
  for (const [line, expected] of TABLE) assert.equal(parse(line), expected, line);
});

Deno.test("Tab reads a line as running it would, and goes on past a mistake", () => {
  const { new: start, send } = TREE.commands;
  const TABLE = [
    ["new --host box -m ", { host: "box" }, start.flags.harness],
    ["new --zzz --host=a --host b --cwd=~", { host: "b" }, start.flags.cwd],
    ["new --cwd --host ", {}, start.flags.host],
    ["send -q ", { quiet: "true" }, send.args[0]],
    ["send -- s -", {}, send.args[1]],
    ["send s --", {}, undefined],
  ];
  for (const [line, flags, slot] of TABLE) {
    const read = readLine(TREE, splitWords(`acpmux ${line}`).words);
    assert.deepEqual([read.flags, read.slot], [flags, slot], line);
  }
});
