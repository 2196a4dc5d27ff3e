/** Files that have changed, as a list for a person. */
import type { ChangedFile } from "../../protocol/code_shapes.ts";
import { inertLine } from "../../system/inert_text.ts";
import type { Style } from "./style.ts";
import { table } from "./table.ts";

/** A line for each file, and one for them all. */
export function describeFiles(files: ChangedFile[], style: Style): string {
  if (files.length === 0) return "";
  const rows = files.map(({ status, path, from, added, removed, binary }) =>
    [
      status,
      binary ? "binary" : `+${added} -${removed}`,
      from === undefined ? path : `${from} -> ${path}`,
    ].map(inertLine)
  );
  const sum = (lines: "added" | "removed") => files.reduce((sum, file) => sum + file[lines], 0);
  const total = `${files.length} file${files.length === 1 ? "" : "s"}, ${style.green(`+${sum("added")}`)} ${
    style.red(`-${sum("removed")}`)
  }`;
  return `${table(rows)}\n${total}`;
}
