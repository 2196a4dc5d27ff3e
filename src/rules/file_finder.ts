/** Finds the paths that a word stands for, with a limit on how much of the disk one request may have read. */
import { absolute, components, expandHome, isFolder, withoutDots } from "../system/paths.ts";
import { entriesIn, entryIfAny } from "../system/strict_paths.ts";
import { type Folders, type Place, placesOf } from "./folders.ts";
import type { FileUse, Recursion } from "./named_files.ts";
import { hasGlob, literalName, nameTest } from "./path_patterns.ts";
import type { Word } from "./words.ts";

/** The names that are looked at for one request, in paths and in folders. */
const MAX_NAMES = 10_000;

/** What a deny or ask rule is tried on. */
export interface Touched {
  /** The paths as spelled and as resolved. */
  paths: string[];
  /** Those of them that are folders, if what is below them is touched too. */
  walked: string[];
  /** Some could not be found out. */
  incomplete: boolean;
}

/** Make one for each request. */
export class FileFinder {
  #left = MAX_NAMES;

  constructor(private readonly place: Place) {}

  /** Whether the limit has been passed, so that nothing more can be told. */
  get exhausted(): boolean {
    return this.#left < 0;
  }

  /** Every absolute spelling of a word as a path; null when they cannot be told. */
  spellingsOf({ text, open }: Word, folders: Folders): string[] | null {
    const path = open?.glob ??
      (open
        ? text.replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~").replace(/^\$(PWD|\{PWD\})(?=\/|$)/, ".")
        : text);
    // A quoted `~` is a name like any other, and the quotes are gone by now.
    const home = /^~(\/|$)/.test(path) ? [{ start: this.place.userHome, rest: expandHome(path, ".") }] : [];
    const here = path.startsWith("/") ? ["/"] : folders ?? (home.length > 0 ? [] : null);
    if (!here || open && !open.glob && (path === text || /[$`*?[{]/.test(path))) return null;
    try {
      const spellings = [...home, ...here.map((start) => ({ start, rest: path }))].flatMap((
        { start, rest },
      ) => open?.glob ? this.#expand(start, components(rest)) : [absolute(rest, start)]);
      for (const spelling of spellings) this.#spend(components(spelling).length);
      return spellings;
    } catch {
      return null;
    }
  }

  /** The paths of a file's use. Any word might be a file's name, so such a guess counts only if there is such a file. */
  touchedBy({ word, folders, recursion, guess }: FileUse): Touched {
    const found = this.spellingsOf(word, folders);
    // Wherever the folder turns out to be, a rule may be about that name.
    const name = !found && guess &&
      /(^|\/)([^/$`…]+)$/.exec(word.open ? word.open.suffix || word.text : word.text)?.[2];
    if (name) return { paths: [absolute(name, this.place.cwd)], walked: [], incomplete: this.exhausted };
    const spellings = (found ?? []).filter((path) => guess !== "file" || exists(path));
    const resolved = spellings.map(placesOf);
    const real = resolved.flatMap((places) => places ?? []);
    return {
      paths: [...new Set([...spellings.map(withoutDots), ...real])],
      walked: recursion ? real.filter(isFolder) : [],
      incomplete: this.exhausted || !guess && (!found || resolved.includes(null)),
    };
  }

  /** What is below some folders, the nearest first; null when that is too much, or cannot be read. */
  below(
    folders: string[],
    { visibleOnly, only = [], exceptFiles = [], exceptFolders = [] }: Recursion,
  ): string[] | null {
    const [toWalk, paths] = [[...folders], [] as string[]];
    try {
      // Only a glob for a single name is understood; any other narrows nothing.
      const tests = (globs: string[]) =>
        globs.filter((glob) => !glob.includes("/")).map((glob) => this.#testFor(glob));
      const [wanted, noFiles, noFolders] = [tests(only), tests(exceptFiles), tests(exceptFolders)];
      for (const folder of toWalk) {
        for (const { name, isDirectory } of Deno.readDirSync(folder)) {
          this.#spend(1);
          const unwanted = isDirectory ? noFolders : noFiles;
          if (
            visibleOnly && (name[0] === "." || name === "node_modules") || unwanted.some((test) => test(name))
          ) continue;
          const path = `${folder === "/" ? "" : folder}/${name}`;
          if (isDirectory) toWalk.push(path);
          if (only.length === 0 || wanted.length < only.length || wanted.some((test) => test(name))) {
            paths.push(path);
          }
        }
      }
      return paths;
    } catch {
      return null;
    }
  }

  #expand(start: string, globs: string[]): string[] {
    return globs.reduce((paths, glob) => {
      if (!hasGlob(glob)) return paths.map((path) => absolute(literalName(glob), path));
      const test = this.#testFor(glob);
      return paths.flatMap((path) => {
        this.#spend(1);
        const names = entriesIn(path).map(({ name }) => name);
        this.#spend(names.length);
        return names.filter((name) => (name[0] !== "." || glob[0] === ".") && test(name))
          .map((name) => absolute(name, path));
      });
    }, [start]);
  }

  #testFor(glob: string): (name: string) => boolean {
    if (glob.split(/\*+|\{/).length > 5) throw new RangeError("The glob could be slow to match");
    return nameTest(glob);
  }

  #spend(names: number): void {
    if ((this.#left -= names) < 0) throw new RangeError("The request names too many files");
  }
}

function exists(path: string): boolean {
  try {
    return entryIfAny(path) !== null;
  } catch {
    return false; // The word is too long for a name, or the agent cannot reach it either.
  }
}
