/** The help and the manual say what the program does. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { allCommands, generatedFiles } from "../../scripts/generated.ts";
import { splitWords } from "../../src/cli/completion/typed_line.ts";
import { FIRST_STEPS } from "../../src/cli/help/render_help.ts";
import { SKILL } from "../../src/cli/help/skill.ts";
import { TOPICS } from "../../src/cli/help/topics.ts";
import { parseInputs, route, takeGlobalFlags } from "../../src/cli/framework/parse.ts";
import { TREE } from "../../src/cli/tree.ts";
import { parseConfig } from "../../src/config/parse_config.ts";
import { ROOT } from "../support/world.ts";

const PAGES = new Map(
  ["README.md", ...[...Deno.readDirSync(`${ROOT}docs`)].map(({ name }) => `docs/${name}`)]
    .filter((path) => path.endsWith(".md")).map((path) => [path, Deno.readTextFileSync(ROOT + path)]),
);
const blocksIn = (text, language) =>
  [...text.matchAll(/```(\w*)\n([^]*?)```/g)].filter(([, tag]) => tag === language).map((match) => match[2]);

Deno.test("the generated files are not stale", () => {
  for (const [path, text] of Object.entries(generatedFiles())) {
    assert.ok(Deno.readTextFileSync(ROOT + path) === text, `${path} is stale: run deno task generate`);
  }
});

Deno.test("every example in the help and the manual parses", async () => {
  for (const [path, { examples }] of allCommands()) assert.ok(examples.length > 0, `${path} has no example`);
  const inHelp = [
    ...allCommands().flatMap(([, { examples }]) => examples),
    ...Object.values(TOPICS).flatMap(({ blocks }) => blocks.flatMap((block) => block.examples ?? [])),
    ...FIRST_STEPS,
  ].map(([line]) => line);
  const texts = [...PAGES.values(), SKILL];
  const inBlocks = texts.flatMap((text) => [...blocksIn(text, "sh"), ...blocksIn(text, "console")]).join("")
    .replaceAll("\\\n", "").split("\n");
  const commandsIn = (line) =>
    [...line.matchAll(/(?:^\s*|^\w*\$ |[|&;] |\(|do )(acpmux(?= |$)(?:'[^']*'|"[^"]*"|[^'"|&;<>)#])*)/g)].map(
      (match) => match[1],
    );
  const whole = [...inHelp, ...inBlocks].flatMap(commandsIn);
  // In running text a command may go without its arguments, and a usage line is not one.
  const inText = texts.flatMap((text) =>
    [...text.matchAll(/`(acpmux [a-z][^`[…]*)`/g)].flatMap((match) =>
      commandsIn(match[1].replace(/\s+/g, " ").replaceAll("\\|", "|"))
    )
  );
  assert.ok(whole.length > 150 && inText.length > 20);

  for (const line of [...whole, ...inText]) {
    const { globals, words } = takeGlobalFlags(splitWords(line.trim()).words.slice(1));
    try {
      const { target, rest } = route(TREE, words);
      if (!globals.help && !target.commands) await parseInputs(target, rest);
    } catch (error) {
      if (whole.includes(line) || !/is missing|needs a value|not "[A-Z]+"/.test(error.message)) {
        assert.fail(`${line}: ${error.message}`);
      }
    }
  }
});

Deno.test("the manual's links lead somewhere, and its configs are valid", () => {
  for (const [path, text] of PAGES) {
    for (const [, file, anchor] of text.matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(dirname(path), file) : path;
      assert.ok(existsSync(ROOT + target), `${path} links to ${target}`);
      const anchors = PAGES.get(target)?.match(/^#+ .*/gm).map((heading) =>
        heading.toLowerCase().replace(/^#+ |[^\w -]/g, "").replaceAll(" ", "-")
      );
      assert.ok(!anchor || anchors.includes(anchor), `${path} links to ${target}#${anchor}`);
    }
    for (const config of blocksIn(text, "jsonc")) parseConfig(config, path);
    assert.ok(
      path === "README.md" || PAGES.get("README.md").includes(`(${path})`),
      `the README does not list ${path}`,
    );
  }
});
