import assert from "node:assert/strict";
import * as fc from "fast-check";
import { onHost } from "../../src/hint/commands.ts";
import { remoteAcpmux } from "../../src/hosts/ssh_command.ts";
import { shellJoin } from "../../src/system/shell_words.ts";
import { needs, test } from "../support/world.ts";

const SHELLS = ["sh", "bash", "zsh", "fish", "tcsh"];
const PRINT = ["/usr/bin/printf", "%s\\0"];
const unit = fc.constantFrom(..."a '\"\\!$`~*?[]{}()<>|&;#%=^@,:-\n\té日");
const WORDS = [
  ...["", "~", "=ls", "=1", "%self", "a=b", "!!", "a\n\nb\n", "\\\n"],
  ...await fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 }),
];

async function assertPrints(machine, line, shell, words, options) {
  const { stdout, stderr } = await machine.shell(line, shell, options);
  assert.deepEqual(stdout.split("\0").slice(0, -1), words, `${shell}: ${stderr}`);
}

test("words cross any two shells unchanged", needs(...SHELLS), async (world) => {
  const machine = world.machine();
  for (const near of SHELLS) {
    for (const far of SHELLS) {
      // No quoting of a newline suits both csh and the others.
      const words = [near, far].includes("tcsh") ? WORDS.filter((word) => !word.includes("\n")) : WORDS;
      await assertPrints(machine, shellJoin([far, "-c", shellJoin([...PRINT, ...words])]), near, words);
    }
  }
});

test("a command for a host keeps its words in any login shell", needs(...SHELLS), async (world) => {
  const machine = world.machine();
  machine.write(".local/bin/acpmux", `#!/bin/sh\nprintf '%s\\0' '' "$@"\n`, { mode: 0o755 });
  const mark = `\nacpmux-program ${machine.path(".local/bin/acpmux")}\n`;
  for (const shell of SHELLS) {
    await assertPrints(machine, remoteAcpmux(WORDS), shell, [mark, ...WORDS], { env: { LANG: undefined } });
    const ssh = { options: [], destination: "box", csh: shell === "tcsh" };
    for (const folder of ["~/it's {a,b} *!", "~/two\nlines"]) {
      const words = folder.includes("\n") ? WORDS : WORDS.filter((word) => !word.includes("\n"));
      const commands = [["true"], [...PRINT, folder, ...words]];
      const expected = [machine.path(folder.slice(2)), ...words];
      const lineFor = (ssh, login) => {
        const { line, steps } = onHost({ name: "box", ssh, program: [] }, commands, { folder, login });
        return ssh ? steps[0].argv.at(-1) : line;
      };
      for (const line of [lineFor(null), lineFor(ssh), lineFor(ssh, true)]) {
        await assertPrints(machine, line, shell, expected, { env: { SHELL: shell } });
      }
    }
  }
});
