/** A session's patch as lines for each file, and a person's comments on them as a prompt. */

/** One line of a file's diff. */
export interface PatchLine {
  /** `+`, `-` or a space for a line of the file, `@` for a hunk's head, and `\` for a remark. */
  sign: string;
  text: string;
  /** Its number in the new file, or for a removed line in the old one. */
  number?: number;
}

/** What a person says about one line. */
export interface LineComment {
  path: string;
  line: PatchLine;
  text: string;
}

const HUNK = /^@@ -(\d+)\S* \+(\d+)\S* @@ ?/;

/** The lines of each file of a patch, in the order of the `files` that come with it. */
export function splitPatch(patch: string): PatchLine[][] {
  const files: PatchLine[][] = [];
  let [header, inHunk, before, after] = ["", false, 0, 0];
  for (const line of patch.split("\n").slice(0, -1)) {
    const [sign, text, lines] = [line[0] ?? " ", line.slice(1).replace(/\r$/, ""), files.at(-1)];
    const hunk = sign === "@" ? HUNK.exec(line) : null;
    if (line.startsWith("diff --git ")) {
      // A file that has become a link, or the reverse, has two parts with one header.
      if (line !== header) files.push([]);
      [header, inHunk] = [line, false];
    } else if (hunk) {
      [inHunk, before, after] = [true, Number(hunk[1]), Number(hunk[2])];
      lines?.push({ sign, text: line.slice(hunk[0].length) });
    } else if (!inHunk) {
      if (/^((old|new) mode|rename from|GIT binary patch)/.test(line)) {
        lines?.push({ sign: "\\", text: line.replace(/^GIT.*/, "A binary file") });
      }
    } else if (sign === "\\") lines?.push({ sign, text: text.trim() });
    else {
      lines?.push({ sign, text, number: sign === "-" ? before : after });
      if (sign !== "+") before++;
      if (sign !== "-") after++;
    }
  }
  return files;
}

/** The comments as one prompt. Each quotes its line, because the file may have changed since. */
export function commentsAsPrompt(comments: LineComment[]): string {
  const parts = comments.map(({ path, line: { sign, number, text: quoted }, text }) => {
    const place = number === undefined ? path : `${path}:${number}${sign === "-" ? " (a removed line)" : ""}`;
    return [place, ...number === undefined ? [] : [`> ${quoted.slice(0, 500)}`], text].join("\n");
  });
  return [
    `Please address ${comments.length === 1 ? "this comment" : "these comments"} on your changes.`,
    ...parts,
  ].join("\n\n");
}
