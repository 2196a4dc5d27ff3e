/** What the bundle makes every command load. */
import assert from "node:assert/strict";
import { bundle, ENTRY } from "../../scripts/build/bundle.ts";
import { TREE } from "../../src/cli/tree.ts";
import { ROOT } from "../../scripts/build/project.ts";

const { id, files } = await bundle();
const importsOf = (name) =>
  [...files.get(name).matchAll(/(?:[}\w ]from|\bimport)"((?:\.|node:|[\w@])[\w@/.:-]*)"/g)].map(([, to]) =>
    to.replace("./", "")
  );

/** The names of the chunks that the one holding `text` loads, itself included. */
function chunksWith(text) {
  const loaded = new Set([...files.keys()].filter((name) => files.get(name).includes(text)));
  for (const name of loaded) for (const to of importsOf(name)) loaded.add(to);
  return [...loaded].map((name) => name.match(/^[a-z]+/)[0]).sort();
}

Deno.test("ls starts from one file, and the help and Tab load no command", () => {
  assert.deepEqual(importsOf(ENTRY), []);
  assert.ok(files.get(ENTRY).includes(id));
  assert.deepEqual(chunksWith("Answer a Tab for"), ["guide", "main", "rolldown"]);
});

Deno.test("a declaration holds nothing but its run that JSON would lose", () => {
  const data = (value) =>
    Array.isArray(value) ? value.map(data) : value?.constructor !== Object ? value : Object.fromEntries(
      Object.entries(value).filter(([key, inner]) =>
        inner !== undefined && !(key === "run" && typeof inner === "function")
      ).map(([key, inner]) => [key, data(inner)]),
    );
  assert.deepEqual(JSON.parse(JSON.stringify(TREE)), data(TREE));
});

Deno.test("chunks import only each other and Node's modules", () => {
  for (const name of files.keys()) {
    assert.match(name, /\.mjs$/);
    for (const to of importsOf(name)) {
      assert.ok(files.has(to) || /^node:(?!module$)/.test(to), `${name} imports ${to}`);
    }
  }
});

Deno.test("the bundle does not depend on where it was built", async () => {
  // Each build installs its packages in a new temporary folder.
  assert.deepEqual(await bundle(), { id, files });
  for (const [name, text] of files) assert.ok(!text.includes(`${ROOT}src`), name);
});
