/** Git LFS objects, which travel beside the pack. They come from this machine's copies, and never from a server. */
import { Buffer } from "node:buffer";
import { MAX_TRANSFER_BYTES } from "../protocol/limits.ts";
import { chunksOfFile, writeNewFile } from "../system/chunks.ts";
import { moveFile } from "../system/files.ts";
import { absolute, entryAt, findProgram, parentOf } from "../system/paths.ts";
import { shellJoin } from "../system/shell_words.ts";
import { type Parcel, type ParcelWriter, type Part, tooLarge } from "./parcel.ts";
import { type Repo, toText } from "./repo.ts";

/** A pointer is smaller than this. */
const MAX_POINTER_BYTES = 1024;
/** A pointer as `cat-file --batch` prints it. */
const POINTER = /^(\w+) blob \d+\nversion https:\S+\n(?:ext-.*\n)*oid sha256:([\da-f]{64})\nsize (\d+)\n/gm;

/** Stands in for git-lfs on a machine that lacks it. It reads and writes only the objects that are beside it. */
const FILTER = String.raw`objects=$(dirname "$0")/lfs/objects
mkdir -p "$objects" && file=$(mktemp "$objects/tmp.XXXXXX") || exit
trap 'rm -f "$file"' EXIT
cat >"$file" || exit
place() { echo "$objects/$(echo "$1" | sed 's,\(..\)\(..\).*,\1/\2/&,')"; }
id=$(head -c 1024 "$file" | LC_ALL=C sed -n '1{/^version https:/!q;}; s/^oid sha256:\([0-9a-f]\{64\}\)$/\1/p')
if [ "$1" = smudge ] && [ -n "$id" ] && [ -f "$(place "$id")" ]; then cat "$(place "$id")"
elif [ "$1" = smudge ] || [ -n "$id" ] || [ ! -s "$file" ]; then cat "$file"
else
  id=$({ sha256sum || shasum -a 256; } <"$file" 2>/dev/null | cut -c1-64) size=$(($(wc -c <"$file")))
  [ -n "$id" ] && mkdir -p "$(dirname "$(place "$id")")" && mv "$file" "$(place "$id")" &&
    printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' "$id" "$size"
fi
`;

async function storageOf(repo: Repo): Promise<string> {
  const { stdout } = await repo.attempt(["config", "lfs.storage"]);
  return absolute(toText(stdout).trim() || "lfs", repo.commonDir);
}

function placeOf(storage: string, id: string): string {
  return `${storage}/objects/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`;
}

/** Packs the objects that the pointers in `range` name. `pointers` are the files of `work` that go without theirs. */
export async function packLfs(
  repo: Repo,
  writer: ParcelWriter,
  range: string,
  work: string,
): Promise<{ lfs: Part[]; pointers: string[] }> {
  const storage = await storageOf(repo);
  if (!entryAt(storage)) return { lfs: [], pointers: [] };
  const found = await pointersIn(repo, range);
  const files = new Map<string, string>();
  const lacking = new Map(
    found.filter(({ id }) => !entryAt(placeOf(storage, id))).map((it) => [it.blob, it]),
  );
  for (const { id, blob } of found) if (!lacking.has(blob)) files.set(id, placeOf(storage, id));
  const pointers: string[] = [];
  for (const entry of lacking.size > 0 ? await repo.entries(["ls-tree", "-r", "-z", work]) : []) {
    const [, blob = "", raw = ""] = /^\d+ \w+ (\w+)\t(.*)/s.exec(entry) ?? [];
    const [pointer, path] = [lacking.get(blob), toText(raw)];
    const onDisk = pointer && entryAt(`${repo.top}/${path}`);
    // The checked-out file is a copy too.
    if (onDisk?.isFile && onDisk.size === pointer?.size) files.set(pointer.id, `${repo.top}/${path}`);
    else if (pointer) pointers.push(path);
  }
  const bytes = files.values().reduce((sum, file) => sum + Deno.statSync(file).size, 0);
  if (bytes > MAX_TRANSFER_BYTES) throw tooLarge("the LFS objects are", true);
  const lfs: Part[] = [];
  for (const file of files.values()) lfs.push(await writer.add(chunksOfFile(file)));
  return { lfs, pointers };
}

async function pointersIn(repo: Repo, range: string): Promise<{ blob: string; id: string; size: number }[]> {
  const small = [`--filter=blob:limit=${MAX_POINTER_BYTES}`, "--filter=object:type=blob"];
  const blobs = await repo.run([
    "rev-list",
    "--objects",
    "--no-object-names",
    "--missing=allow-any",
    ...small,
    "--stdin",
  ], {
    input: range,
  });
  const found: { blob: string; id: string; size: number }[] = [];
  if (blobs === "") return found;
  await repo.run(["cat-file", "--batch"], {
    input: `${blobs}\n`,
    async output(chunks) {
      let rest = "";
      for await (const chunk of chunks) {
        const text = rest + Buffer.from(chunk).toString("latin1");
        let end = Math.max(0, text.length - 2 * MAX_POINTER_BYTES);
        for (const match of text.matchAll(POINTER)) {
          found.push({ blob: match[1]!, id: match[2]!, size: Number(match[3]) });
          end = Math.max(end, match.index + match[0].length);
        }
        rest = text.slice(end);
      }
    },
  });
  return found;
}

/** Stores a parcel's objects, each under the hash that it was found to have. */
export async function unpackLfs(repo: Repo, parcel: Parcel, parts: Part[], folder: string): Promise<void> {
  const storage = parts.length > 0 ? await storageOf(repo) : "";
  for (const part of parts) {
    const place = placeOf(storage, part.sha256);
    if (entryAt(place)) continue;
    await writeNewFile(`${folder}/lfs-object`, parcel.read(part), 0o644);
    Deno.mkdirSync(parentOf(place), { recursive: true });
    await moveFile(`${folder}/lfs-object`, place);
  }
}

/** The settings with which git converts LFS files in one of our repositories, whether or not git-lfs is installed. */
export function lfsFilter({ git, commonDir }: Repo): Record<string, string> {
  const program = findProgram("git-lfs", git.variable("PATH")!);
  if (program) return { process: shellJoin([program, "filter-process"]), required: "true" };
  const script = `${commonDir}/lfs-filter`;
  if (!entryAt(script)) Deno.writeTextFileSync(script, FILTER);
  // git reads `%` in a filter's command as the start of a placeholder.
  const run = (verb: string) => shellJoin(["sh", script, verb]).replaceAll("%", "%%");
  return { clean: run("clean"), smudge: run("smudge"), required: "true" };
}
