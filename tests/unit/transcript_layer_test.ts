/** The boundaries of `src/transcript/`: what it may use, and what only it may know. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../../scripts/build/project.ts";

const FILES = readdirSync(join(ROOT, "src"), { recursive: true }).filter((file) => file.endsWith(".ts"))
  .sort();
const textOf = (file) => readFileSync(join(ROOT, "src", file), "utf8");

Deno.test("transcript/ and all that it loads use no Deno API, Node module or package but diff", () => {
  const loaded = new Set(FILES.filter((file) => file.startsWith("transcript/")));
  for (const file of loaded) {
    const text = textOf(file);
    assert.doesNotMatch(text, /\b(Deno|process|Buffer)\.\w|\bimport\(/, file);
    for (const [, to] of text.matchAll(/^(?:import|export) (?!type )(?:[^;]*? from )?"(.+)";$/gm)) {
      if (to === "diff") continue; // It runs in a browser too.
      assert.match(to, /^\./, `${file} imports ${to}`);
      loaded.add(join(dirname(file), to));
    }
  }
  assert.ok(loaded.has("system/shell_words.ts"), "imports are followed");
});

Deno.test("only transcript/ and agents/ know ACP's update shapes", () => {
  const shapes = /sessionUpdate|_(message|thought)_chunk|"tool_call_update"/;
  const others = FILES.filter((file) => !/^(transcript|agents)\//.test(file));
  assert.deepEqual(others.filter((file) => shapes.test(textOf(file))), []);
});
