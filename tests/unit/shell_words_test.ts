import assert from "node:assert/strict";
import * as fc from "fast-check";
import { shellJoin } from "../../src/system/shell_words.ts";
import { needs, test } from "../support/world.ts";

const SHELLS = ["sh", "bash", "zsh", "fish"];

test("words cross any two shells unchanged", needs(...SHELLS), async (world) => {
  const machine = world.machine();
  const unit = fc.constantFrom(..."a '\"\\!$`~*?[]{}()<>|&;#%=^@,:-\n\té日");
  const words = [
    "",
    "~",
    "=ls",
    "%self",
    "a=b",
    ...await fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 }),
  ];
  for (const near of SHELLS) {
    for (const far of SHELLS) {
      const line = shellJoin([far, "-c", shellJoin(["/usr/bin/printf", "%s\\0", ...words])]);
      const { stdout, stderr } = await machine.shell(line, near);
      assert.deepEqual(stdout.split("\0").slice(0, -1), words, `${near} to ${far}: ${stderr}`);
    }
  }
});
