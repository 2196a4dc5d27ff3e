/** What the bundle makes every command load. */
import assert from "node:assert/strict";
import { bundle, ENTRY } from "../../scripts/build/bundle.ts";
import { ROOT } from "../../scripts/build/project.ts";

const { id, files } = await bundle();
const importsOf = (name) =>
  [...files.get(name).matchAll(/(?:[}\w ]from|\bimport)"((?:\.|node:|[\w@])[\w@/.:-]*)"/g)].map(([, to]) =>
    to.replace("./", "")
  );

Deno.test("a command starts from two files, which import nothing else", () => {
  const [common, ...others] = importsOf(ENTRY);
  assert.deepEqual([others, importsOf(common)], [[], []]);
  assert.ok(files.get(common).includes(id));
});

Deno.test("chunks import only each other and Node's modules, and never the entry", () => {
  for (const name of files.keys()) {
    assert.match(name, /\.mjs$/);
    for (const to of importsOf(name)) {
      assert.ok(files.has(to) ? to !== ENTRY : /^node:(?!module$)/.test(to), `${name} imports ${to}`);
    }
  }
});

Deno.test("the bundle does not depend on where it was built", async () => {
  // Each build installs its packages in a new temporary folder.
  assert.deepEqual(await bundle(), { id, files });
  for (const [name, text] of files) assert.ok(!text.includes(`${ROOT}src`), name);
});
