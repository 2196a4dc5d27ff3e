/** Finds the paths that a word stands for, with a limit on how much of the disk one request may have read. */
import { absolute, components, expandHome, isFolder, withoutDots } from "../system/paths.ts";
import { entriesIn } from "../system/strict_paths.ts";
import { type Folders, type Place, placesOf } from "./folders.ts";
import type { FileUse } from "./named_files.ts";
import { hasGlob, literalName, nameTest } from "./path_patterns.ts";
import type { Word } from "./words.ts";

/** The entries of folders that are listed for one request. Resolving a path counts as several. */
const MAX_ENTRIES = 5000;
const PATH_COST = 5;
/** A longer word is no path. */
const MAX_PATH = 4096;

/** What a deny or ask rule is tried on: the paths as spelled and as resolved, and those below them. */
export interface Touched {
  paths: string[];
  below: string[];
  /** There may be others. */
  incomplete: boolean;
}

/** Make one for each request. */
export class FileFinder {
  #left = MAX_ENTRIES;

  constructor(private readonly place: Place) {}

  /** Whether the limit has been passed, so that nothing more can be told. */
  get exhausted(): boolean {
    return this.#left < 0;
  }

  /** Every absolute spelling of a word as a path; null when they cannot be told. */
  spellingsOf({ text, open }: Word, folders: Folders): string[] | null {
    if (text.length > MAX_PATH) return [];
    const path = open?.glob ?? text;
    // A quoted `~` is a name like any other, and the quotes are gone by now.
    const home = /^~(\/|$)/.test(path) ? [{ start: this.place.userHome, rest: expandHome(path, ".") }] : [];
    const here = path.startsWith("/") ? ["/"] : folders ?? (home.length > 0 ? [] : null);
    if (!here || open && !open.glob) return null;
    try {
      const spellings = [...home, ...here.map((start) => ({ start, rest: path }))].flatMap((
        { start, rest },
      ) => open ? this.#expand(start, components(rest)) : [absolute(rest, start)]);
      this.#spend(spellings.length * PATH_COST);
      return spellings;
    } catch {
      return null;
    }
  }

  /** The paths of a file's use. */
  touchedBy({ word, folders, recurses, guess }: FileUse): Touched {
    const spellings = this.spellingsOf(word, folders);
    const resolved = (spellings ?? []).map(placesOf);
    const real = resolved.flatMap((places) => places ?? []);
    const touched: Touched = {
      paths: [...new Set([...(spellings ?? []).map(withoutDots), ...real])],
      below: [],
      incomplete: this.exhausted || !guess && (!spellings || resolved.includes(null)),
    };
    const toWalk = recurses ? real.filter(isFolder) : [];
    try {
      for (const folder of toWalk) {
        for (const { name, isDirectory } of Deno.readDirSync(folder)) {
          if (name[0] === "." && recurses === "visible") continue;
          this.#spend(1);
          const path = `${folder === "/" ? "" : folder}/${name}`;
          touched.below.push(path);
          if (isDirectory) toWalk.push(path);
        }
      }
    } catch {
      touched.incomplete = true;
    }
    return touched;
  }

  #expand(start: string, globs: string[]): string[] {
    return globs.reduce((paths, glob) => {
      if (!hasGlob(glob)) return paths.map((path) => absolute(literalName(glob), path));
      if (glob.split("*").length > 4) throw new RangeError("The glob has too many stars");
      const test = nameTest(glob);
      return paths.flatMap((path) => {
        this.#spend(1);
        const names = entriesIn(path).map(({ name }) => name);
        this.#spend(names.length);
        return names.filter((name) => (name[0] !== "." || glob[0] === ".") && test(name))
          .map((name) => absolute(name, path));
      });
    }, [start]);
  }

  #spend(entries: number): void {
    if ((this.#left -= entries) < 0) throw new RangeError("The request names too many files");
  }
}
