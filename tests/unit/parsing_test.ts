/** Command lines, and seeded nonsense for the parsers of URLs, names and the config. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseInputs, route, takeGlobalFlags } from "../../src/cli/framework/parse.ts";
import { TREE } from "../../src/cli/tree.ts";
import { parseHostUrl, parseListenAddress } from "../../src/config/addresses.ts";
import { parseConfig } from "../../src/config/parse_config.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { name, parseParams } from "../../src/protocol/shapes.ts";
import { LineSplitter } from "../../src/system/line_splitter.ts";
import { shellQuote } from "../../src/system/shell_words.ts";

const SEEDED = { seed: Number(Deno.env.get("SEED") ?? 1), numRuns: Number(Deno.env.get("RUNS") ?? 3000) };

async function parse(line) {
  const { globals, words } = takeGlobalFlags(line.split(" "));
  const { path, target, rest } = route(TREE, words);
  const { flags, args } = await parseInputs(target, rest);
  const given = Object.entries({ ...flags, json: globals.json }).filter(([, value]) =>
    value && value.length !== 0
  );
  return [path.join(" "), Object.fromEntries(given), args];
}

Deno.test("command lines are read as people mean them", async () => {
  const TABLE = [
    ["--json ls", ["ls", { json: true }, []]],
    ["host --json list", ["host ls", { json: true }, []]],
    ["send s a -q b", ["send", { quiet: true }, ["s", "a", "b"]]],
    ["send s -", ["send", {}, ["s", "-"]]],
    ["send s -- --json -q", ["send", {}, ["s", "--json", "-q"]]],
    ["send s --no-wait --timeout=5m", ["send", { "no-wait": true, timeout: "5m" }, ["s"]]],
    ["new --tag a=b --tag=c=d --cwd=-x", ["new", { tag: ["a=b", "c=d"], cwd: "-x" }, []]],
    ["new -d hello", ["new", { detach: true }, ["hello"]]],
    ["log -f s", ["log", { follow: true }, ["s"]]],
    ["sned s", /no command "sned"; did you mean "send"/],
    ["approve s", /did you mean "allow"/],
    ["--host box ls", /--host has to come after the command/],
    ["send --host box s", /HOST\/NAME/],
    ["frobnicate", /no command "frobnicate"$/],
    ["new --polcy ask", /did you mean "--policy"/],
    ["new -z", /no flag -z/],
    ["new --policy aks", /did you mean "ask"/],
    ["new --cwd", /--cwd needs a value/],
    ["new -n a -n b", /--name/],
    ["new --scratch --cwd x", /cannot be used together/],
    ["rename a", /NAME is missing/],
    ["info a b", /unexpected argument "b"/],
  ];
  for (const [line, expected] of TABLE) {
    if (expected instanceof RegExp) {
      await assert.rejects(
        parse(line),
        (error) => error.code === "usage" && expected.test(error.message),
        line,
      );
    } else assert.deepEqual(await parse(line), expected, line);
  }
});

/** The value, or undefined for a failure with a reason. Anything else that is thrown fails the test. */
function attempt(work) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
  }
}

const piecedFrom = (...pieces) =>
  fc.array(
    fc.oneof(
      { arbitrary: fc.constantFrom(...pieces), weight: 9 },
      fc.string({ unit: "binary", maxLength: 2 }),
    ),
  ).map((parts) => parts.join(""));

Deno.test("an accepted ssh destination or name is one plain word", async () => {
  const text = piecedFrom(
    "box",
    "me",
    "@",
    ":",
    "22",
    "-",
    ".",
    "/",
    "[",
    "]",
    "::1",
    " ",
    "\n",
    "%",
    "$(x)",
  );
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(fc.constantFrom("ssh://", "ws://", "wss://", ""), text, (scheme, rest) => {
      attempt(() => parseListenAddress(rest));
      const destination = attempt(() => parseHostUrl(scheme + rest))?.destination;
      if (destination !== undefined) assert.match(destination, /^[\w:.][\w@.:-]*$/);
      if (attempt(() => parseParams(name, rest)) === undefined) return;
      accepted++;
      assert.ok(shellQuote(rest) === rest && !/^[.-]|\//.test(rest), rest);
    }),
    SEEDED,
  );
  assert.ok(accepted > 0);
});

Deno.test("any config is either parsed or refused with a line", async () => {
  const keys = [
    "webRoots",
    "peers",
    "harnesses",
    "websocket",
    "tls",
    "listen",
    "url",
    "argv",
    "env",
    "peerPolicies",
    "__proto__",
    "x",
  ];
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 4 },
      fc.jsonValue({ maxDepth: 1 }),
      fc.dictionary(fc.constantFrom(...keys), tie("json"), { maxKeys: 2 }),
    ),
  }));
  const texts = fc.oneof(
    json.map((value) => JSON.stringify(value, null, 1)),
    piecedFrom("{", "}", "[", "]", ",", ":", '"', "/*", "//", "\r", ...keys.map((key) => `"${key}"`)),
  );
  await fc.assert(
    fc.asyncProperty(texts, (text) => {
      try {
        assert.ok(Array.isArray(parseConfig(text, "c").webRoots));
      } catch (error) {
        assert.ok(error.reason === "config.invalid" && error.facts.line >= 1, error.stack);
      }
    }),
    SEEDED,
  );
});

Deno.test("lines come out whole however their bytes are cut", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.string({ unit: "grapheme" })),
      fc.integer({ min: 1, max: 9 }),
      (lines, size) => {
        const bytes = new TextEncoder().encode(lines.map((line) => `${line}\n`).join(""));
        const [splitter, got] = [new LineSplitter(1000), []];
        for (let at = 0; at < bytes.length; at += size) {
          got.push(...splitter.push(bytes.subarray(at, at + size)));
        }
        assert.deepEqual(got, lines);
      },
    ),
    { ...SEEDED, numRuns: 300 },
  );
});
