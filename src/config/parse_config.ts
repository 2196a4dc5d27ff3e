import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { Failure, messageOf } from "../protocol/failure.ts";
import { MAX_CONFIG_BYTES } from "../protocol/limits.ts";
import { describeIssue } from "../protocol/shapes.ts";
import { didYouMean } from "../system/closest.ts";
import { shellQuote } from "../system/shell_words.ts";
import { type Config, configSchema, keysAt } from "./schema.ts";

/** The file's text without a byte-order mark; empty when there is no file. */
export function readConfigText(path: string): string {
  const unreadable = (why: string, cause?: unknown) =>
    new Failure("config.unreadable", `cannot read ${path}: ${why}`, { path }, { cause });
  let bytes: Uint8Array;
  try {
    const { isFile, size } = Deno.statSync(path);
    if (!isFile) throw unreadable("it is not a file");
    if (size > MAX_CONFIG_BYTES) {
      throw new Failure(
        "config.too_large",
        `${path} is larger than the limit of ${MAX_CONFIG_BYTES >> 20} MiB`,
        { path },
      );
    }
    bytes = Deno.readFileSync(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return "";
    throw error instanceof Failure ? error : unreadable(messageOf(error), error);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    throw unreadable("it is not UTF-8 text; save it as UTF-8", error);
  }
}

/** Parses the config. A fault is named with its line. */
export function parseConfig(text: string, path: string): Config {
  const invalid = (offset: number, why: string) => {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    return new Failure("config.invalid", `${path}, line ${line}: ${why}`, {
      path,
      line,
      try: `vi +${line} ${shellQuote(path)}`,
    });
  };
  const errors: ParseError[] = [];
  let tree: Node | undefined;
  let value: unknown;
  try {
    tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    value = tree && errors.length === 0 ? getNodeValue(tree) : {};
  } catch (error) {
    if (error instanceof RangeError) throw invalid(0, "it nests too deep");
    throw error;
  }
  if (errors[0]) {
    const { error, offset, length } = errors[0];
    const what = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&").toLowerCase();
    throw invalid(
      offset,
      length > 0 ? `${what} at ${JSON.stringify(text.substr(offset, Math.min(length, 30)))}` : what,
    );
  }
  const repeated = tree && repeatedKey(tree, 0);
  if (repeated) throw invalid(repeated.offset, `the key ${JSON.stringify(repeated.value)} is given twice`);

  const parsed = configSchema.safeParse(value);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues.find(({ code }) => code === "unrecognized_keys") ??
    parsed.error.issues[0]!;
  if (issue.code === "unrecognized_keys") {
    const key = issue.keys[0]!;
    const offset = nodeNear(tree!, [...issue.path, key]).offset;
    throw invalid(
      offset,
      `unknown key ${JSON.stringify(key.slice(0, 80))}${didYouMean(key, keysAt(issue.path))}`,
    );
  }
  const node = nodeNear(tree!, issue.path);
  const hint = issue.code === "invalid_value" ? didYouMean(String(node.value), issue.values.map(String)) : "";
  throw invalid(node.offset, describeIssue(parsed.error) + hint);
}

/** The node at `path`, or its nearest ancestor when a key is missing. */
function nodeNear(tree: Node, path: readonly PropertyKey[]): Node {
  return findNodeAtLocation(tree, path as (string | number)[]) ?? nodeNear(tree, path.slice(0, -1));
}

/** An edit would change the first of two equal keys while the last one counts, so neither may. */
function repeatedKey(node: Node, depth: number): Node | undefined {
  if (node.type !== "object" || depth > 4) return undefined;
  const seen = new Set<unknown>();
  for (const { children: [key, value] = [] } of node.children ?? []) {
    const repeated = seen.has(key?.value) ? key : value && repeatedKey(value, depth + 1);
    if (repeated) return repeated;
    seen.add(key?.value);
  }
}
