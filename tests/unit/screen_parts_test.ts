/** The pure parts of the screens. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { styleOf } from "../../src/cli/output/style.ts";
import { markdownRows } from "../../src/cli/terminal/chat/markdown_rows.ts";
import { cut, folded, rowWidth, spread, unpainted } from "../../src/cli/terminal/layout.ts";
import { splitPatch } from "../../src/client/patch.ts";
import { highlight } from "../../src/transcript/highlight.ts";
import { MarkdownPieces } from "../../src/transcript/markdown_pieces.ts";
import { bestMatches } from "../../src/workspace/file_search.ts";

const COLOUR = styleOf({ isTerminal: () => true, env() {} }, "stdout");
const SEEDED = { seed: 1, numRuns: 300 };
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 80, size: "max" });
const MARKDOWN = textOf(
  ..."a|日|😀|*|`|```|ts|# |- |> |[|](x)|<!--|&#27;|\t| |\n|\n\n|\r\n|\x1b[2J|\x9b|\x07".split("|"),
  "| a | b |\n| - | - |\n",
);

function piecesOf(chunks) {
  const pieces = new MarkdownPieces();
  for (const chunk of chunks) pieces.add(chunk);
  pieces.end();
  return pieces.finished;
}

Deno.test("a reply has the same pieces however it streams", () => {
  assert.deepEqual(
    piecesOf(["One\n\nTwo\n```py\nx\n\ny\n```\nThree"]).map(({ text, language }) => [text, language]),
    [
      ["One\n\n", undefined],
      ["Two\n", undefined],
      ["x\n\ny\n", "py"],
      ["Three\n", undefined],
    ],
  );
  fc.assert(fc.property(MARKDOWN, (text) => assert.deepEqual(piecesOf([...text]), piecesOf([text]))), SEEDED);
});

Deno.test("Markdown's rows fit, and hold no control but their own colours", () => {
  fc.assert(
    fc.property(MARKDOWN, fc.integer({ min: 20, max: 60 }), (text, width) => {
      for (const row of piecesOf([text]).flatMap((piece) => markdownRows(piece, width, COLOUR))) {
        assert.doesNotMatch(unpainted(row), /\p{Cc}/u);
        assert.ok(rowWidth(row) <= width, row);
      }
    }),
    SEEDED,
  );
});

Deno.test("Markdown hides nothing that an agent has written", () => {
  for (const text of ["*a* <!-- secret -->", "[x]: secret", "![a](secret)", "[a](secret)", "*a* <secret>"]) {
    assert.match(markdownRows({ text }, 40, COLOUR).join(""), /secret/, text);
  }
});

Deno.test("code is highlighted by its family, and stays what it was", () => {
  const TABLE = [
    ["ts", 'const a = "if" // 1', ["keyword const", 'string "if"', "comment // 1"]],
    ["sh", "echo a#b 2 # no", ["number 2", "comment # no"]],
    ["SQL", "SELECT 1 -- x", ["keyword SELECT", "number 1", "comment -- x"]],
    ["diff", "-a\n+b\n c", ["removed -a", "added +b"]],
    ["unknown", "const 1", []],
  ];
  for (const [language, code, expected] of TABLE) {
    const tokens = highlight(code, language);
    assert.deepEqual(tokens.filter(({ kind }) => kind).map(({ kind, text }) => `${kind} ${text}`), expected);
    assert.equal(tokens.map(({ text }) => text).join(""), code);
  }
});

Deno.test("a painted row is folded, cut and spread by its cells", () => {
  const row = textOf("a", " ", "日", "😀", "e\u0301", COLOUR.red("red"));
  fc.assert(
    fc.property(row, row, fc.integer({ min: 4, max: 30 }), (left, right, width) => {
      const rows = [...folded(left, width)];
      assert.equal(unpainted(rows.join("")), unpainted(left));
      assert.ok([...rows, cut(left, width)].every((part) => rowWidth(part) <= width));
      assert.equal(rowWidth(spread(left, right, width)), width);
    }),
    SEEDED,
  );
});

Deno.test("a patch's lines get their numbers, whatever they begin with", () => {
  const patch =
    "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ f()\n same\r\n--- old\n+++ new\n\\ No newline\n" +
    "diff --git a/b b/b\nGIT binary patch\nliteral 1\n";
  assert.deepEqual(
    splitPatch(patch).map((lines) => lines.map(({ number = "", sign, text }) => number + sign + text)),
    [
      ["@f()", "9 same", "8--- old", "10+++ new", "\\No newline"],
      ["\\A binary file"],
    ],
  );
});

Deno.test("a file is found by a part of its name before one that only has the letters", () => {
  const files = ["src/read_entry.ts", "src/retry.ts", "docs/other.md"];
  assert.deepEqual(bestMatches(files, "retry"), ["src/retry.ts", "src/read_entry.ts"]);
});
