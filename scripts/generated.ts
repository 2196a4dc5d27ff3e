/** The checked-in files that derive from the command tree, the reasons and the protocol. @module */

import { join } from "node:path";
import { newCommand } from "../src/cli/commands/start/new.ts";
import { type Command, GLOBAL_FLAGS, type Group, listed } from "../src/cli/framework/command.ts";
import { SCRIPTS } from "../src/cli/completion/scripts.ts";
import { argumentEntry, type Entry, flagEntry, flagGroups, usageOf } from "../src/cli/help/outline.ts";
import { ENVIRONMENT } from "../src/cli/help/render_help.ts";
import { TREE } from "../src/cli/tree.ts";
import { EXIT_STATUS, REASONS } from "../src/protocol/reasons.ts";
import { ROOT } from "./build/project.ts";
import { clientTables, manualTables, type Table } from "./generated_protocol.ts";

const NOTICE = "<!-- Written by `deno task generate`; edit the source. -->";
const TABLE_END = "<!-- deno-fmt-ignore-end -->";

function table(headings: string[], rows: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]) =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  const marked = rows.map((
    [term, ...rest],
  ) => [`\`${term}\``, ...rest.map((cell) => cell.replaceAll("~", "\\~"))]);
  return rows.length === 0 ? [] : [[headings, headings.map(() => "---"), ...marked].map(line).join("\n")];
}

/** Every command that is not hidden, with the words that name it. */
export function allCommands(group: Group = TREE, above: string[] = []): [string[], Command][] {
  return listed(group.commands).flatMap(([name, target]) =>
    "commands" in target
      ? [
        ...target.bare ? [[[...above, name], target.bare] as [string[], Command]] : [],
        ...allCommands(target, [...above, name]),
      ]
      : [[[...above, name], target] as [string[], Command]]
  );
}

/** Terms with their meanings, which may be too long for a table's cells. */
function list(entries: readonly Entry[]): string[] {
  const items = entries.map(([term, meaning]) => `- \`${term}\`: ${meaning.replace(/[~*]/g, "\\$&")}`);
  return items.length === 0 ? [] : [items.join("\n")];
}

/** A command's flags. Those of a start that are just as `new` has them are only named. */
function flagList(command: Command): string[] {
  const entriesOf = (command: Command) =>
    flagGroups(command).flatMap(([, flags]) => flags.map((flag) => flagEntry(flag, true)));
  const ofNew = new Map(command.usual && command !== newCommand ? entriesOf(newCommand) : []);
  const { own = [], same } = Object.groupBy(
    entriesOf(command),
    ([term, meaning]) => ofNew.get(term) === meaning ? "same" : "own",
  );
  const names = same?.map(([term]) => `\`${term.match(/--\S+/)}\``).join(", ");
  return [
    ...list([...command.args.map(argumentEntry), ...own]),
    ...names ? [`As for [\`new\`](#new): ${names}.`] : [],
  ];
}

function commandSection([path, command]: [string[], Command]): string[] {
  const { brief, description, aliases, examples } = command;
  return [
    `### ${path.join(" ")}`,
    `\`${usageOf(path, command)}\``,
    [`${brief}.`, description ?? [], aliases ? `Also called \`${aliases.join("`, `")}\`.` : []].flat().join(
      " ",
    ),
    ...flagList(command),
    ["```sh", ...examples.map(([line, purpose]) => `# ${purpose}\n${line}`), "```"].join("\n"),
  ];
}

function commandsPage(): string[] {
  return [
    "# Commands",
    "`acpmux COMMAND --help` prints the same. A bare `acpmux` lists the sessions. [Scripting](scripting.md) has the JSON.",
    ...table(["Every command takes", "Meaning"], listed(GLOBAL_FLAGS).map((flag) => flagEntry(flag, true))),
    ...table(["Variable", "Meaning"], ENVIRONMENT),
    ...Object.entries(TREE.sections).flatMap(([heading, commands]) => [
      `## ${heading}`,
      ...allCommands({ brief: heading, commands }).flatMap(commandSection),
    ]),
  ];
}

function errorsPage(): string[] {
  const rows = Object.entries(REASONS).map((
    [reason, [code, meaning]],
  ) => [reason, code, `${EXIT_STATUS[code]}`, meaning]);
  return [
    "# Errors",
    "Every error has one of these as `error.data.reason`. `acpmux help errors` prints the same.",
    ...table(["Reason", "Code", "Exit", "Meaning"], rows),
  ];
}

/** A hand-written page with the text between each table's markers written anew. */
function withTables(path: string, tables: Record<string, Table>): string {
  let text = Deno.readTextFileSync(join(ROOT, path));
  for (const [name, [headings, rows]] of Object.entries(tables)) {
    const begin = `<!-- The table of ${name} is written by \`deno task generate\`; edit the source. -->`;
    const [from, to] = [text.indexOf(begin), text.indexOf(TABLE_END, text.indexOf(begin))];
    if (from < 0 || to < 0) throw new Error(`${path} lacks the markers of its table of ${name}`);
    const written = [`${begin}\n<!-- deno-fmt-ignore-start -->`, ...table(headings, rows), ""].join("\n\n");
    text = text.slice(0, from) + written + text.slice(to);
  }
  return text;
}

/** Each file's text, by its path in the repository. */
export function generatedFiles(): Record<string, string> {
  const page = (parts: string[]) => `${[NOTICE, ...parts].join("\n\n")}\n`;
  return {
    ...Object.fromEntries(Object.values(SCRIPTS).map(({ file, text }) => [`completions/${file}`, text])),
    "docs/commands.md": page(commandsPage()),
    "docs/errors.md": page(errorsPage()),
    "src/protocol/client_tables.ts": clientTables(),
    ...Object.fromEntries(
      Object.entries(manualTables()).map(([path, tables]) => [path, withTables(path, tables)]),
    ),
  };
}
