/** What derives from the declarations of the methods, the start options and the access table. @module */

import { principalFor, ROLES, type Rule, RULES } from "../src/guard/authority.ts";
import { mayGive } from "../src/guard/start_check.ts";
import type { MethodTraits } from "../src/protocol/declare_method.ts";
import { ADDED_VALUES } from "../src/protocol/fallbacks.ts";
import { METHODS } from "../src/protocol/methods.ts";
import { START_OPTIONS, type StartOption } from "../src/protocol/start_options.ts";

const methods = Object.entries(METHODS);
const options: [string, StartOption][] = Object.entries(START_OPTIONS);
const code = (names: string[]) => names.map((name) => `\`${name}\``).join(", ");

/** A table, as its headings and its rows. The first cell of each row is a name. */
export type Table = [headings: string[], rows: string[][]];

/** The source of `client_tables.ts`, which gives the client what it needs of the declarations without zod. */
export function clientTables(): string {
  const added = methods.flatMap(([method, { added = {} }]) =>
    Object.entries(added).map(([name, older]) => [`${method}.${name}`, older])
  );
  const retries = methods.flatMap(([method, { retry }]) =>
    retry === "unsafe" ? [] : [[method, retry === "safe" || retry.safeWith]]
  );
  const localFlags = options.flatMap(([name, { flag }]) =>
    flag && !mayGive(principalFor("peer"), name) ? [flag.name] : []
  );
  const json = (value: unknown) => JSON.stringify(value, null, 2);
  return `// Written by \`deno task generate\` from the declarations, which the client cannot load without zod.
// deno-fmt-ignore-file

/** The parameters that came after the first release, and what to do when a daemon has not announced one. */
export const ADDED_PARAMETERS: Record<string, "drop" | "refuse"> = ${json(Object.fromEntries(added.sort()))};

/** The event types and enum values that came after the first release. A reader lists them in \`initialize\`. */
export const ADDED_VALUES: string[] = ${json(ADDED_VALUES)};

/** The methods that are safe to call again: always, or when the named parameter is given. */
export const SAFE_TO_RETRY: Record<string, true | string> = ${json(Object.fromEntries(retries))};

/** The flags of a start that a host refuses from a peer. */
export const LOCAL_FLAGS: string[] = ${json(localFlags)};
`;
}

function describeRetry(retry: MethodTraits["retry"]): string {
  return typeof retry === "string" ? retry : `safe with \`${retry.safeWith}\``;
}

function methodsTable(): Table {
  const rows = methods.map(([name, { description, params, result, access, route, retry }]) => [
    name,
    description,
    name === "start" ? "The [start options](#start-options)" : code(Object.keys(params.shape)),
    code(Object.keys(result.shape)),
    code([access]),
    route,
    describeRetry(retry),
  ]);
  return [["Method", "What it does", "Takes", "Returns", "Permission", "Route", "Retry"], rows];
}

function startOptionsTable(): Table {
  const older = { supported: "knows it", drop: "goes without it", refuse: "the start is refused" };
  const rows = options.map(([name, option]) => [
    name,
    option.flag ? code([`--${option.flag.name}`]) : "",
    code([option.access ?? "localOptions"]),
    option.staysHere ? "no" : "yes",
    older[option.older],
  ]);
  return [["Option", "Flag", "Permission", "Sent to a host", "An older daemon or host"], rows];
}

function rolesTable(): Table {
  const rows = Object.entries(ROLES).map(([role, { servedAs, proof }]) => [role, servedAs, proof]);
  return [["Role", "Served as", "Proof"], rows];
}

function accessTable(): Table {
  const roles = Object.keys(ROLES);
  const rows = Object.entries(RULES).map(([name, rule]) => {
    const grants: Record<string, Rule<never>["grants"]["peer"]> = rule.grants;
    const cells = roles.map((role) => grants[role]).map((grant) =>
      grant === true ? "yes" : grant?.text ?? "no"
    );
    return [name, rule.action, ...cells];
  });
  return [["Permission", "Action", ...roles], rows];
}

/** The generated tables of each hand-written page, by the name in their marker. */
export function manualTables(): Record<string, Record<string, Table>> {
  return {
    "docs/protocol.md": { methods: methodsTable(), "start options": startOptionsTable() },
    "docs/remote-rules.md": { roles: rolesTable(), access: accessTable() },
  };
}
