import assert from "node:assert/strict";
import * as fc from "fast-check";
import { diffLines } from "../../src/transcript/diff_lines.ts";
import { table } from "../../src/cli/output/table.ts";
import { fit, widthOf, wrap } from "../../src/cli/output/text_width.ts";
import { KeyDecoder } from "../../src/cli/terminal/keys.ts";
import { TextInput } from "../../src/cli/terminal/text_input.ts";

const renderDiff = (before, after) => diffLines(before, after).map(({ text }) => text);
const FAMILY = "👩‍👩‍👧";
const [LEFT, UP, DOWN] = ["\x1b[D", "\x1b[A", "\x1b[B"];

Deno.test("keys edit the draft, however the reads cut them", () => {
  const TABLE = [
    [`ac${LEFT}b`, "abc"],
    ["ab\x01x\x05y", "xaby"],
    ["ab\x1b[1~x\x1b[4~y", "xaby"],
    ["one two  \x17three", "one three"],
    ["a😀e\u0301\x7f\x7f", "a"],
    [`a${FAMILY}\x7f`, "a"],
    ["🇩🇪🇫🇷\x7f", "🇩🇪"],
    [`${"🇩🇪".repeat(1500)}🇫🇷\x7f`, "🇩🇪".repeat(1500)],
    [`${FAMILY}🇫🇷👍🏽${LEFT}${LEFT}\x1b[3~`, `${FAMILY}👍🏽`],
    [`${FAMILY}🇫🇷\x01\x1b[Cx`, `${FAMILY}x🇫🇷`],
    [`abc${LEFT}${LEFT}\x1b[3~\x0b`, "a"],
    ["abc\x15d\x1b[15~\x1bOP", "d"],
    [`\x1b[200~a\r\nb\x03\x1b[201~c`, "a\nb\x03c"],
    [`a\x1b\rb${UP}!${DOWN}?`, "a!\nb?"],
    [`draft${UP}${UP}`, "first"],
    [`draft${UP}${DOWN}`, "draft"],
    ["one two\x17\x1f", "one two"],
    ["a\tb", "a\tb"],
    [`\x1b[200~${"\tline\n".repeat(50)}\x1b[201~!`, `${"\tline\n".repeat(50)}!`],
  ];
  for (const [typed, draft] of TABLE) {
    // A terminal sends an escape together with what follows it.
    for (
      const reads of [
        [typed],
        [...typed].join("\0").replaceAll("\x1b\0", "\x1b").replace("O\0", "O").split("\0"),
      ]
    ) {
      const [decoder, editor] = [new KeyDecoder(() => {}), new TextInput()];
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
  for (const [before, after, lines] of TABLE) assert.deepEqual(renderDiff(before, after), lines);
  const huge = renderDiff(numbers(200_000), numbers(200_000, { 0: "first", 199_999: "last" }));
  assert.ok(huge.includes("+ first") && huge.includes("+ last") && huge.includes("- 0"));
});

Deno.test("a grapheme has one width in the draft and in tables, and is never cut", () => {
  const WIDTHS = [[FAMILY, 2], ["🇫🇷", 2], ["👍🏽", 2], ["❤️", 2], ["1️⃣", 2], ["\u1112\u1161\u11ab", 2], [
    "ｱ",
    1,
  ]];
  for (const [grapheme, width] of WIDTHS) {
    assert.equal(widthOf(grapheme), width, grapheme);
    assert.equal(fit(grapheme.repeat(9), 2 * width + 1), `${grapheme.repeat(2)}…`);
    assert.deepEqual(wrap(grapheme.repeat(3), 2 * width), [grapheme.repeat(2), grapheme]);
    assert.equal(table([[grapheme, "x"], ["abc", "y"]]), `${grapheme}${" ".repeat(5 - width)}x\nabc  y`);
    const editor = new TextInput();
    editor.text = grapheme.repeat(3);
    assert.deepEqual(editor.layout(2 * width + 1, 5), {
      rows: [grapheme.repeat(2), grapheme],
      row: 1,
      column: width,
    });
  }
});

Deno.test("a diff shows a change that takes no ink", () => {
  const TABLE = [
    ["a\nb\n", "a\r\nb\n", ["- a", "+ a\\x0d", "  b"]],
    ["a\r\n", "a\n", ["- a\\x0d", "+ a"]],
    ["a\r\nb\r\n", "a\r\nc\r\n", ["  a", "- b", "+ c"]],
    ["a\n", "a", ["- a", "+ a", "\\ No newline at the end"]],
    ["a", "a\n", ["- a", "\\ No newline at the end", "+ a"]],
    ["", "\n", ["+ "]],
    ["a\n", "\ufeffa\n", ["- a", "+ \\ufeffa"]],
    ["a b\n", "a b \t\n", ["- a·b", "+ a·b·→"]],
    ["a b\n", "a b  \n", ["- a b", "+ a b··"]],
    ["a b\n", "a\u00a0b\u200b\n", ["- a b", "+ a\\u00a0b\\u200b"]],
    ["\ta\n", "      a\n", ["- →a", "+ ······a"]],
  ];
  for (const [before, after, lines] of TABLE) assert.deepEqual(renderDiff(before, after), lines);
});

Deno.test("a diff of huge texts is short when it can be, and quick when it cannot", () => {
  const lines = Array.from({ length: 50_000 }, (_, n) => `${n}\n`);
  assert.equal(renderDiff(lines.join(""), lines.with(0, "x\n").with(-1, "y\n").join("")).length, 9);
  const began = performance.now();
  assert.ok(renderDiff(lines.join(""), lines.toReversed().join("")).length >= 99_998);
  assert.ok(performance.now() - began < 10_000);
});
