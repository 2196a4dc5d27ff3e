/** The shape of the source and of the bundle. */
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { bundle } from "../../scripts/build/bundle.ts";
import { deno } from "../../scripts/build/project.ts";
import { REASONS } from "../../src/protocol/reasons.ts";
import { ROOT } from "../support/world.ts";

/** Top to bottom. */
const LAYERS = [
  "cli",
  "daemon",
  "acp",
  "client",
  "guard",
  "hint",
  "hosts",
  "sessions",
  "code",
  "rules",
  "workspace",
  "agents",
  "store",
  "config",
  "transcript",
  "protocol",
  "system",
];

const { modules } = JSON.parse(await deno(["info", "--json", "main.ts"]));
const shortName = (specifier) => specifier.replace(/^file:.*\/(src\/|(?=main\.ts$))/, "");
/** By file: its text, and its imports as `{ to, lazy, typesOnly }`. */
const SOURCE = new Map(
  modules.filter(({ specifier }) => specifier.startsWith("file:")).map(({ specifier, dependencies = [] }) => [
    shortName(specifier),
    {
      text: Deno.readTextFileSync(new URL(specifier)),
      imports: dependencies.map(({ code, type, isDynamic }) => ({
        to: shortName((code ?? type).specifier),
        lazy: !!isDynamic,
        typesOnly: !code,
      })),
    },
  ]),
);

Deno.test("imports point down the layers, with no cycles", () => {
  const layerOf = (file) => LAYERS.indexOf(file.split("/")[0]);
  const done = new Set();
  const visit = (file, above) => {
    assert.ok(!above.includes(file), `a cycle: ${[...above, file].join(" > ")}`);
    if (done.has(file)) return;
    for (const { to } of SOURCE.get(file).imports.filter(({ to }) => SOURCE.has(to))) {
      assert.ok(layerOf(to) >= layerOf(file), `${file} imports ${to}`);
      visit(to, [...above, file]);
    }
    done.add(file);
  };
  visit("main.ts", []);
  const onDisk = [...Deno.readDirSync(`${ROOT}src`)].map(({ name }) => name);
  assert.deepEqual(onDisk.sort(), LAYERS.toSorted());
  assert.deepEqual([...SOURCE].filter(([, { text }]) => text.includes("Deno.dlopen")).map(([file]) => file), [
    "system/libc.ts",
  ]);
});

/** These files, and all that loading them loads. */
function loadedBy(files) {
  const loaded = new Set(files);
  for (const file of loaded) {
    for (const { to, lazy, typesOnly } of SOURCE.get(file)?.imports ?? []) {
      if (!lazy && !typesOnly) loaded.add(to);
    }
  }
  return loaded;
}

/** Those of the files whose code, comments apart, matches a pattern. */
function filesMatching(pattern, files = SOURCE.keys()) {
  return [...files].filter((file) =>
    pattern.test(SOURCE.get(file).text.replace(/^ *(\/\*|\*|\/\/).*/gm, ""))
  );
}

Deno.test("the client library loads no package, Node module or Deno API, so that a browser can run it", () => {
  const own = [...Deno.readDirSync(`${ROOT}src/client`)].map(({ name }) => `client/${name}`);
  const loaded = [...loadedBy(own)];
  assert.ok(loaded.includes("protocol/rpc.ts"));
  assert.deepEqual(loaded.filter((file) => !/^(client|protocol|system|transcript)\//.test(file)), []);
  assert.deepEqual(filesMatching(/\b(Deno|process|Buffer)\.|\bimport\(/, loaded), []);
});

Deno.test("only the access table tells one kind of caller from another", () => {
  const compares = /\b(principal|caller)\.(role|class|servedAs|human|name) *[!=]==|\bstartedBy *[!=]==/;
  assert.deepEqual(filesMatching(compares), []);
  // `hint/` and `hosts/` do compare what a host says that it serves this machine as.
  const deciding = [...SOURCE.keys()].filter((file) => /^(guard|daemon|acp)\//.test(file));
  assert.deepEqual(filesMatching(/\bservedAs *[!=]==|\.role\b/, deciding), ["guard/authority.ts"]);
  assert.deepEqual([...loadedBy(["guard/authority.ts"])], ["guard/authority.ts"]);
});

Deno.test("the client's path loads one small package, no Node module and none of the daemon", () => {
  const loaded = loadedBy(["main.ts", "cli/tree.ts", "cli/guide.ts"]);
  assert.deepEqual(
    [...loaded].filter((file) => /^(npm:|node:|daemon\/|sessions\/|store\/|system\/libc)/.test(file)).map((
      file,
    ) => file.replace(/^npm:\/?|@[\d.]+$/g, "")),
    ["get-east-asian-width"], // A table of ranges with no imports, which every `ls` needs to align its columns.
  );
  assert.ok(loaded.has("protocol/reasons.ts"));
});

/** The client catches this itself, so no user meets it. */
const INTERNAL = /^daemon\.not_running$/;

Deno.test("every reason in the catalogue is expected by a test", () => {
  const tests = readdirSync(`${ROOT}tests`, { recursive: true }).filter((file) => file.endsWith(".ts"))
    .map((file) => Deno.readTextFileSync(`${ROOT}tests/${file}`)).join("");
  assert.deepEqual(
    Object.keys(REASONS).filter((reason) => !tests.includes(reason) && !INTERNAL.test(reason)),
    [],
  );
});

// The minifier inlines a `using` whose name is read just once, in the next statement, and so never disposes it.
Deno.test("the bundle keeps every using declaration", async () => {
  const count = (texts, pattern) => texts.join("\n").match(pattern).length;
  assert.equal(
    count([...(await bundle()).files.values()], /\busing [\w$]+=/g),
    count([...SOURCE.values()].map(({ text }) => text), /(^ *(await )?using \w+ =.*\n)+/gm), // It joins neighbours.
  );
});

Deno.test("only store/ holds SQL", () => {
  const sql =
    /node:sqlite|\b(SELECT .|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA |CREATE TABLE)/;
  const holders = filesMatching(sql);
  assert.ok(holders.includes("store/event_log.ts"));
  assert.deepEqual(holders.filter((file) => !file.startsWith("store/")), []);
});

Deno.test("ls loads no other command, and the idle daemon none of its seldom used parts", () => {
  const declaring = filesMatching(
    /= command\(\{/,
    [...loadedBy(["main.ts"])].filter((file) => SOURCE.has(file)),
  );
  assert.deepEqual(declaring.sort(), ["cli/commands/ls.ts"]);
  const daemon = loadedBy(["daemon/run_daemon.ts"]);
  const seldom = [
    "agents/probe.ts",
    "daemon/attachments.ts",
    "sessions/native.ts",
    "transcript/summary.ts",
    "rules/engine.ts",
    "rules/read_line.ts",
    "agents/own_rules.ts",
    "daemon/code/handlers.ts",
    "sessions/setup_command.ts",
    "sessions/move_steps.ts",
    "daemon/web/page.ts",
  ];
  assert.deepEqual(
    [...daemon].filter((file) => /unbash|picomatch|^code\/|^daemon\/web\/|web-push/.test(file)),
    [],
  );
  assert.deepEqual(seldom.filter((file) => daemon.has(file) || !SOURCE.has(file)), []);
});

Deno.test("only the screens load pi-tui's editor and Markdown", () => {
  const parts = (files) =>
    [...loadedBy(files)].filter((file) => /pi-tui.*(editor|markdown)/.test(file)).length;
  assert.equal(parts(["cli/terminal/ui/app.ts"]), 2);
  assert.equal(
    parts([
      "main.ts",
      "cli/tree.ts",
      "daemon/run_daemon.ts",
      "cli/terminal/watch.ts",
      "cli/terminal/ui/run_ui.ts",
    ]),
    0,
  );
});
