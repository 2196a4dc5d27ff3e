/** Matches canonical paths against the patterns of `Read` and `Edit` rules, a name at a time. */
// @ts-types="@types/picomatch"
import picomatch from "picomatch";
import type { PathPattern } from "../protocol/rule_syntax.ts";
import { absolute, components, isInside, parentOf } from "../system/paths.ts";
import { type Place, placesOf } from "./folders.ts";
import { memoized } from "./wildcards.ts";

/** A test for one name. `literal` is set if it has no wildcard. */
type NameTest = ((name: string) => boolean) & { literal?: true };

/** Whether a name has a glob that is not escaped. */
export function hasGlob(name: string): boolean {
  return /[*?[{]/.test(name.replace(/\\[^]/g, ""));
}

/** The name that a glob without wildcards matches. */
export function literalName(glob: string): string {
  return glob.replace(/\\([^])/g, "$1");
}

/** A test for one name. */
export function nameTest(glob: string): NameTest {
  const literal = literalName(glob);
  if (!hasGlob(glob)) return Object.assign((name: string) => name === literal, { literal: true } as const);
  // picomatch would read these as a regular expression does, and they are common in the names of files.
  const source = glob.replace(/\\[^]|[()|+"]/g, (text) => text.length === 1 ? `\\${text}` : text);
  let regex: RegExp | undefined;
  const options = { dot: true, noextglob: true, nonegate: true, posix: true, windows: false, flags: "s" };
  return (name) => name === literal || (regex ??= picomatch.makeRe(source, options)).test(name);
}

/** A name as a file system that ignores letter case and Unicode form compares it. */
function fold(name: string): string {
  return name.normalize().toLowerCase();
}

const testsFor = (spell: (name: string) => string) =>
  memoized(({ names }: PathPattern) =>
    names.filter((name) => name !== "..").map((name) => name === "**" ? null : nameTest(spell(name)))
  );
const [strictTests, looseTests] = [testsFor((name) => name), testsFor(fold)];

/** Whether names match tests, of which null stands for any number of names. With `below`, more names may follow. */
function matchesNames(tests: (NameTest | null)[], names: string[], floats: boolean, below: boolean): boolean {
  // The places in `names` at which the next test can begin.
  let starts = floats ? [...names.keys()] : [0];
  for (const test of tests) {
    const [first] = starts;
    if (first === undefined) return false;
    starts = test
      ? starts.filter((at) => at < names.length && test(names[at]!)).map((at) => at + 1)
      : Array.from({ length: names.length + 1 - first }, (_, step) => first + step);
  }
  return below ? starts.length > 0 : starts.includes(names.length);
}

function startOf({ base, names }: PathPattern, folder: string, userHome: string): string {
  const start = base === "root" ? "/" : base === "home" ? userHome : folder;
  return names.reduce((above, name) => name === ".." ? parentOf(above) : above, start);
}

/** A link or a folder, by its folded name, and where it leads. */
interface Entry {
  name: string;
  target: string;
  isLink: boolean;
}

/** Matches paths for one request. It remembers what it has read from the disk. */
export class PathMatcher {
  readonly #names = new Map<string, Map<string, { strict: string[]; loose: string[] } | null>>();
  readonly #entries = new Map<string, { links: Entry[]; all: Entry[] }>();

  constructor(readonly place: Place) {}

  /** Whether an allow rule's pattern covers a path. One that ends in a plain name also covers what is below it. */
  allows(pattern: PathPattern, path: string): boolean {
    const names = this.#below(startOf(pattern, this.place.cwd, this.place.userHome), path)?.strict;
    const tests = strictTests(pattern);
    const below = tests.length === 0 || !!tests.at(-1)?.literal;
    return names !== undefined && matchesNames(tests, names, pattern.base === "anywhere", below);
  }

  /** Whether a deny or ask rule's pattern applies to a path. It is also tried from the `folders` that it was made for. */
  restrains(pattern: PathPattern, path: string, folders: string[] = []): boolean {
    const { cwd, userHome } = this.place;
    const tests = looseTests(pattern);
    if (pattern.base === "anywhere") {
      return matchesNames(tests, (this.#below(cwd, path) ?? this.#below("/", path)!).loose, true, true) ||
        this.#throughLink(tests[0] ? tests : tests.slice(1), cwd, path);
    }
    const from = (folder: string) => this.#matchesFrom(tests, startOf(pattern, folder, userHome), path);
    return from(cwd) || folders.some(from) || pattern.base === "slash" && from("/");
  }

  /** Whether a deny or ask rule's pattern could apply to something below a folder, or to something there that is not hidden. */
  mayLieBelow(pattern: PathPattern, folder: string, anchors: string[] = [], visibleOnly = false): boolean {
    const { base, names } = pattern;
    const { cwd, userHome } = this.place;
    if (base === "anywhere") return !visibleOnly || !names.at(-1)?.startsWith(".");
    const plain = names.filter((name) => name !== "..");
    const fixed = plain.slice(0, [...plain, "*"].findIndex(hasGlob)).map(literalName);
    return [cwd, ...anchors, ...base === "slash" ? ["/"] : []].some((anchor) => {
      const [top, here] = [absolute(fixed.join("/"), startOf(pattern, anchor, userHome)), folder].map(fold);
      return isInside(top!, here!) || isInside(here!, top!);
    });
  }

  #matchesFrom(tests: (NameTest | null)[], start: string, path: string): boolean {
    const names = this.#below(start, path)?.loose;
    return names !== undefined && matchesNames(tests, names, false, true) ||
      this.#throughLink(tests, start, path);
  }

  /** Whether the path is where a link leads that the pattern names, as when `.env` is a link to another file. */
  #throughLink(tests: (NameTest | null)[], start: string, path: string): boolean {
    const [first] = tests;
    // Following wildcards through folders could walk the whole disk.
    if (!first || !first.literal && tests.length > 1) return false;
    const { links, all } = this.#entriesOf(start);
    return (tests.length > 1 ? all : links).some(({ name, target }) =>
      first(name) && this.#matchesFrom(tests.slice(1), target, path)
    );
  }

  #entriesOf(folder: string): { links: Entry[]; all: Entry[] } {
    if (!this.#entries.has(folder)) {
      const all: Entry[] = [];
      try {
        for (const { name, isSymlink: isLink, isDirectory } of Deno.readDirSync(folder)) {
          if (!isLink && !isDirectory) continue;
          const path = absolute(name, folder);
          all.push({ name: fold(name), target: isLink && placesOf(path)?.[0] || path, isLink });
        }
      } catch {
        // It is no folder, or one that the agent cannot look into either.
      }
      this.#entries.set(folder, { all, links: all.filter(({ isLink }) => isLink) });
    }
    return this.#entries.get(folder)!;
  }

  #below(start: string, path: string): { strict: string[]; loose: string[] } | null {
    const known = this.#names.get(start) ?? this.#names.set(start, new Map()).get(start)!;
    if (!known.has(path)) {
      const strict = isInside(path, start) ? components(path.slice(start.length)) : null;
      known.set(path, strict && { strict, loose: strict.map(fold) });
    }
    return known.get(path)!;
  }
}
