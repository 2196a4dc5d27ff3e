/** Takes a real parcel apart, changes it, and puts it together again with the hashes right. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { mutateBytes, mutateJson } from "./mutate.ts";

const USUAL_NAMES = ["a", "b", "src", "link", ".env", ".gitattributes", ".gitmodules", ".claude"];
const LONG_NAMES = ["n".repeat(255), "n".repeat(256), "漢".repeat(100)];
const UNSAFE_NAMES = ["..", ".", ".git", ".GIT", "git~1", "a/b"];
/** As long as a path may be, which is too long below any folder. */
const DEEP_PATH = Array(16).fill(LONG_NAMES[0]).join("/");

const hash = (algorithm, bytes) => createHash(algorithm).update(bytes).digest();
const isPart = (value) => typeof value?.sha256 === "string";
const bytesOf = (...pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));

/** A parcel's manifest, and all that comes before it. */
export function openParcel(parcel) {
  const bytes = Buffer.from(parcel);
  const start = bytes.length - 14 - Number(bytes.subarray(-13));
  return { body: bytes.subarray(0, start), manifest: JSON.parse(bytes.subarray(start, -14)) };
}

function closeParcel(body, manifest) {
  const text = Buffer.from(JSON.stringify(manifest));
  return bytesOf(body, text, `\n${String(text.length).padStart(12, "0")}\n`);
}

/** A git pack with a tree of any entries, which git itself would refuse to write. */
function oddTree(random, name, linkTarget) {
  const objects = new Map();
  function add(type, content) {
    const id = hash("sha1", bytesOf(`${type} ${content.length}\0`, content));
    const header = [(type === "tree" ? 2 : 3) << 4 | content.length & 15];
    for (let rest = content.length >> 4; rest > 0; rest >>= 7) header.push(rest & 127);
    const marked = header.map((byte, at) => at < header.length - 1 ? byte | 128 : byte);
    objects.set(id.toString("hex"), bytesOf(marked, deflateSync(content)));
    return id;
  }
  function tree(depth) {
    const entries = [0, ...random.some(2, () => 0)].map(() => {
      const mode = random.pick([
        "100644",
        "100755",
        "120000",
        "160000",
        ...depth > 0 ? ["40000", "40000"] : [],
      ]);
      const content = Buffer.from(mode === "120000" ? linkTarget() : random.text());
      return [Buffer.from(name()), mode, mode === "40000" ? tree(depth - 1) : add("blob", content)];
    }).sort(([a], [b]) => Buffer.compare(a, b));
    return add("tree", bytesOf(...entries.flatMap(([name, mode, id]) => [`${mode} `, name, "\0", id])));
  }
  const id = tree(2).toString("hex");
  const pack = bytesOf("PACK", [0, 0, 0, 2, 0, 0, 0, objects.size], ...objects.values());
  return { id, pack: bytesOf(pack, hash("sha1", pack)) };
}

/**
 * `[kind, bytes]` of a changed parcel. Whatever its paths and links lead to is in the folder `outside`, or at most
 * two folders above where it is unpacked.
 */
export function mutateParcel(random, parcel, outside) {
  let { body, manifest } = openParcel(parcel);
  const append = (bytes) => {
    const part = { at: body.length, size: bytes.length, sha256: hash("sha256", bytes).toString("hex") };
    body = bytesOf(body, bytes);
    return part;
  };
  const contentOf = ({ at, size }) => body.subarray(at, at + size);
  const name = () =>
    random.pick(
      random.pick([USUAL_NAMES, USUAL_NAMES, USUAL_NAMES, LONG_NAMES, UNSAFE_NAMES, [random.text()]]),
    );
  const linkTarget = () =>
    random.pick([outside, `${outside}/file`, "..", ".git", "link", "t".repeat(4096), ""]);
  const path = () => random.pick([name(), name(), `${name() || "a"}/${name()}`, "link/x", DEEP_PATH]);
  const text = (key) => key === "link" ? linkTarget() : /path|folder/.test(key) ? path() : random.text();
  const [top] = manifest.checkouts;
  const { transcript = [], queue = [], conversation } = manifest.session ?? {};
  const records = [...transcript, ...queue, conversation?.content].filter(isPart);

  const changes = {
    manifest: () => manifest = mutateJson(random, manifest, text),
    pack: () => top.pack = append(mutateBytes(random, contentOf(top.pack))),
    tree() {
      const { id, pack } = oddTree(random, name, linkTarget);
      Object.assign(top, { pack: append(pack), work: id, head: null }, top.index && { index: id });
      delete top.marks;
    },
    ...manifest.copies && {
      paths() {
        const file = () => ({ path: path(), content: append(Buffer.from("x")), executable: true });
        const copies = [file(), ...random.some(2, () => ({ path: path(), link: linkTarget() }))];
        random.pick([
          () => manifest.copies = copies.toReversed(),
          () => manifest.subfolder = path(),
          () => manifest.checkouts.push({ ...top, path: path(), pack: append(contentOf(top.pack)) }),
          () => manifest.session && (manifest.session.attachments = { folder: path(), files: copies }),
        ])();
      },
    },
    ...records.length > 0 && {
      records() {
        const part = random.pick([...records, ...transcript]);
        const lines = String(contentOf(part)).trim().split("\n");
        const at = random.below(lines.length);
        lines[at] = JSON.stringify(mutateJson(random, JSON.parse(lines[at])));
        Object.assign(part, append(Buffer.from(lines.join("\n") + "\n")));
      },
    },
  };
  const kind = random.pick(["bytes", "tree", ...Object.keys(changes), ...changes.paths ? ["paths"] : []]);
  if (kind === "bytes") return [kind, mutateBytes(random, parcel)];
  changes[kind]();
  return [kind, closeParcel(body, manifest)];
}

/** What a failing test prints of a parcel. */
export const tailOf = (bytes) =>
  String(Buffer.from(bytes).subarray(-12_000)).replace(/^[^]*(?=\{"checkouts)/, "");
