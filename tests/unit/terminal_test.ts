import assert from "node:assert/strict";
import * as fc from "fast-check";
import { renderDiff } from "../../src/cli/render/diff.ts";
import { styleOf } from "../../src/cli/render/style.ts";
import { fit, widthOf, wrap } from "../../src/cli/render/text_width.ts";
import { KeyDecoder } from "../../src/cli/terminal/keys.ts";
import { LineEditor } from "../../src/cli/terminal/line_editor.ts";

const PLAIN = styleOf({ isTerminal: () => false }, "stdout");
const [LEFT, UP, DOWN] = ["\x1b[D", "\x1b[A", "\x1b[B"];

Deno.test("keys edit the draft, however the reads cut them", () => {
  const TABLE = [
    [`ac${LEFT}b`, "abc"],
    ["ab\x01x\x05y", "xaby"],
    ["one two  \x17three", "one three"],
    ["a😀e\u0301\x7f\x7f", "a"],
    [`abc${LEFT}${LEFT}\x1b[3~\x0b`, "a"],
    ["abc\x15d\x1b[15~\x1bOP", "d"],
    [`\x1b[200~a\r\nb\x03\x1b[201~c`, "a\nb\x03c"],
    [`a\x1b\rb${UP}!${DOWN}?`, "a!\nb?"],
    [`draft${UP}${UP}`, "first"],
    [`draft${UP}${DOWN}`, "draft"],
  ];
  for (const [typed, draft] of TABLE) {
    // A terminal sends an escape together with what follows it.
    for (
      const reads of [
        [typed],
        [...typed].join("\0").replaceAll("\x1b\0", "\x1b").replace("O\0", "O").split("\0"),
      ]
    ) {
      const [decoder, editor] = [new KeyDecoder(), new LineEditor()];
      for (const earlier of ["first", "second"]) editor.remember(earlier);
      for (const key of reads.flatMap((read) => decoder.push(read))) editor.press(key);
      assert.equal(editor.text, draft, JSON.stringify(reads));
    }
  }
});

Deno.test("wrapped and fitted text stays within its cells, and wrapping loses nothing", async () => {
  assert.deepEqual(["abc", "日本", "e\u0301", "😀"].map(widthOf), [3, 4, 1, 2]);
  const text = fc.string({ unit: fc.constantFrom("a", "bc", " ", "日", "😀", "e\u0301"), maxLength: 60 });
  await fc.assert(
    fc.asyncProperty(text, fc.integer({ min: 4, max: 30 }), (line, width) => {
      const rows = wrap(line, width);
      assert.ok([...rows, fit(line, width)].every((row) => widthOf(row) <= width));
      assert.equal(rows.join("").replaceAll(" ", ""), line.replaceAll(" ", ""));
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("a diff shows every changed line, and little else", () => {
  const numbers = (count, change = {}) => Array.from({ length: count }, (_, n) => change[n] ?? n).join("\n");
  const TABLE = [
    ["", "a\n", ["+ a"]],
    ["a\n", "a\n", []],
    ["a\nb\nc", "a\nc\nd", ["  a", "- b", "  c", "+ d"]],
    [numbers(10), numbers(10, { 0: "x", 9: "\x1b" }), [
      "- 0",
      "+ x",
      "  1",
      "  2",
      "  …",
      "  7",
      "  8",
      "- 9",
      "+ \\x1b",
    ]],
  ];
  for (const [before, after, lines] of TABLE) assert.deepEqual(renderDiff(before, after, PLAIN), lines);
  const huge = renderDiff(numbers(200_000), numbers(200_000, { 0: "first", 199_999: "last" }), PLAIN);
  assert.ok(huge.includes("+ first") && huge.includes("+ last") && huge.includes("- 0"));
});
