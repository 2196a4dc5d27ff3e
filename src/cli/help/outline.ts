/** The content of a command's help, which the terminal's help and the generated reference share. */
import { type Argument, type Command, type Flag, listed, splitUsual } from "../framework/command.ts";

/** A term and what it means. */
export type Entry = readonly [term: string, meaning: string];

/** The command's usage line. */
export function usageOf(path: string[], { args, flags }: Command): string {
  const spelled = args.map(({ name, optional, variadic }) => {
    const word = variadic ? `${name}...` : name;
    return optional ? `[${word}]` : word;
  });
  return ["acpmux", ...path, ...listed(flags).length > 0 ? ["[FLAGS]"] : [], ...spelled].join(" ");
}

/** An argument's entry. */
export function argumentEntry({ name, brief, choices }: Argument): Entry {
  return [name, choices ? `${brief}: ${choices.join(", ")}` : brief];
}

/** A command's flags under their headings, the usual ones first. */
export function flagGroups({ flags, usual }: Command): [heading: string, flags: [string, Flag][]][] {
  const [first, others] = splitUsual(flags, usual);
  if (!usual) return [...Map.groupBy(others, ([, { group }]) => group ?? "Flags")];
  const groups = Map.groupBy(others, ([, { group }]) => group ?? "Others");
  return [["Usual flags", first], ...[...groups].sort(([a], [b]) => +(a === "Others") - +(b === "Others"))];
}

/** A flag's entry. The long form adds its details and conflicts. */
export function flagEntry([name, flag]: [string, Flag], long: boolean): Entry {
  const { short, value, brief, choices, repeat, details, conflicts } = flag;
  const notes = [
    ...choices ? [choices.join(", ")] : [],
    ...flag.default ? [`default: ${flag.default}`] : [],
    ...repeat ? ["repeatable"] : [],
    ...long && conflicts?.length ? [`not with ${conflicts.map((other) => `--${other}`).join(" or ")}`] : [],
  ];
  return [
    `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`,
    `${brief}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}${long && details ? `. ${details}` : ""}`,
  ];
}
