/** The ignored files of `--copy`. They travel as they are, and git never reads them. */
import { createHash } from "node:crypto";
import { failedWith, Failure, messageOf } from "../protocol/failure.ts";
import { MAX_COPIED_FILES, MAX_TRANSFER_BYTES } from "../protocol/limits.ts";
import { chunksOfFile, writeNewFile } from "../system/chunks.ts";
import { removeIfPresent } from "../system/files.ts";
import { absolute, components, entryAt, isInside, parentOf, realPath, withoutDots } from "../system/paths.ts";
import { entryIfAny } from "../system/strict_paths.ts";
import { HOLDER } from "../workspace/worktree_holder.ts";
import { type Checkout, leftOut } from "./checkouts.ts";
import type { CopiedFile } from "./manifest.ts";
import { type Parcel, type ParcelWriter, tooLarge } from "./parcel.ts";
import { toText, under } from "./repo.ts";
import { isTooLong } from "../system/file_names.ts";
import { clip } from "../system/inert_text.ts";

/** The ignored files that the patterns match, from the folder `subfolder` or from the top. */
export async function findCopies(
  checkouts: Checkout[],
  subfolder: string,
  globs: string[],
): Promise<{ paths: string[]; warnings: string[] }> {
  const [paths, warnings] = [new Set<string>(), [] as string[]];
  const { top } = checkouts[0]!.repo;
  for (const glob of globs) {
    const patterns = [subfolder, ""].map((folder) => withoutDots(absolute(glob, `${top}/${folder}`)))
      .filter((pattern) => isInside(pattern, top)).map((pattern) => pattern.slice(top.length + 1) || "**");
    let matched = false;
    for (const { path, repo } of checkouts) {
      const own = patterns.flatMap((pattern) =>
        path === "" || pattern.startsWith("**/")
          ? [pattern]
          : isInside(pattern, path)
          ? [pattern.slice(path.length + 1) || "**"]
          : []
      );
      if (own.length === 0) continue;
      const pathspecs = [...own.map((pattern) => `:(glob)${pattern}`), `:(exclude)${HOLDER}`];
      for (
        const raw of await repo.entries([
          "ls-files",
          "-z",
          "--others",
          "--ignored",
          "--exclude-standard",
          "--",
          ...pathspecs,
        ])
      ) {
        paths.add(under(path, toText(raw)));
        matched = true;
      }
    }
    if (!matched) warnings.push(`--copy ${glob} matches no ignored file in the repository`);
  }
  return { paths: [...paths], warnings };
}

/** Packs files of the folder `top`. With `follow`, a link that leads out of it goes as the file that it leads to. */
export async function packCopies(
  writer: ParcelWriter,
  top: string,
  paths: string[],
  follow: boolean,
): Promise<{ copies: CopiedFile[]; warnings: string[] }> {
  if (paths.length > MAX_COPIED_FILES) {
    const message =
      `--copy takes ${MAX_COPIED_FILES} files at most, and matches ${paths.length}; --setup can make them there`;
    throw new Failure("code.too_large", message, { limit: MAX_COPIED_FILES });
  }
  const found = paths.map((path) => {
    const place = `${top}/${path}`;
    const link = entryAt(place)?.isSymlink ? Deno.readLinkSync(place) : undefined;
    const staysInside = link !== undefined && !link.startsWith("/") &&
      isInside(withoutDots(`${parentOf(place)}/${link}`), top);
    if (link !== undefined && (staysInside || !follow)) return { path, link };
    const source = realPath(place);
    return { path, source, entry: source !== null && (follow || source === place) ? entryAt(source) : null };
  });
  if (found.reduce((sum, { entry }) => sum + (entry?.size ?? 0), 0) > MAX_TRANSFER_BYTES) {
    throw tooLarge("the files of --copy are", false);
  }
  const [copies, skipped]: [CopiedFile[], string[]] = [[], []];
  for (const { path, link, source, entry } of found) {
    if (link !== undefined) copies.push({ path, link });
    else if (!entry?.isFile) skipped.push(path);
    else {
      const content = await writer.add(chunksOfFile(source!)).catch((cause) => {
        if (failedWith(cause, "code.too_large")) throw cause;
        throw new Failure("attachment.unreadable", `cannot copy ${path}: ${messageOf(cause)}`, { path }, {
          cause,
        });
      });
      copies.push({ path, content, executable: !!(entry.mode! & 0o100) });
    }
  }
  return { copies, warnings: leftOut(skipped, "neither files nor links") };
}

/** What tells one version of a copied file from another. */
export function versionOf(file: CopiedFile): string {
  return "link" in file ? `link ${file.link}` : file.content.sha256;
}

/** The version of whatever is at a path; null when nothing is. */
export async function versionAt(place: string): Promise<string | null> {
  const entry = isTooLong(place) ? null : entryIfAny(place);
  if (!entry?.isFile) return entry && (entry.isSymlink ? `link ${Deno.readLinkSync(place)}` : "other");
  const hash = createHash("sha256");
  for await (const chunk of chunksOfFile(place)) hash.update(chunk);
  return hash.digest("hex");
}

/** Writes a copied file below `top`, through no link. Unless it is to `replace` one, nothing may be there. */
export async function writeCopy(
  parcel: Parcel,
  top: string,
  file: CopiedFile,
  replace = false,
): Promise<void> {
  const [place, spare] = [`${top}/${file.path}`, `.acpmux-${crypto.randomUUID()}`];
  if ([place, `${parentOf(place)}/${spare}`, "link" in file ? file.link : ""].some(isTooLong)) {
    throw unsafe(file.path, "has a path that is too long for this machine");
  }
  let folder = top;
  for (const name of components(file.path).slice(0, -1)) {
    const entry = entryIfAny(folder += `/${name}`);
    if (!entry) Deno.mkdirSync(folder);
    else if (!entry.isDirectory) throw unsafe(file.path, "is behind a link or a file");
  }
  const there = entryIfAny(place);
  if (there && (!replace || there.isDirectory)) throw unsafe(file.path, "is there already");
  const staged = `${folder}/${spare}`;
  try {
    if ("link" in file) Deno.symlinkSync(file.link, staged);
    else await writeNewFile(staged, parcel.read(file.content), file.executable ? 0o700 : 0o600);
    Deno.renameSync(staged, place);
  } finally {
    removeIfPresent(staged);
  }
}

function unsafe(path: string, why: string): Failure {
  return new Failure("code.unsafe", `the copied file ${clip(path, 200)} ${why}, so it was not written`);
}

/** The lines with which the checkout at `prefix` ignores exactly those of these files that are in it. */
export function ignoring(prefix: string, files: CopiedFile[]): string {
  const own = files.map(({ path }) => `/${path}`).filter((path) => isInside(path, `/${prefix}`));
  return own.map((path) =>
    `${
      path.slice(prefix === "" ? 0 : prefix.length + 1).replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")
    }\n`
  ).join("");
}
