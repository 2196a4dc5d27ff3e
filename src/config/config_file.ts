import { applyEdits, type JSONPath, modify } from "jsonc-parser";
import { Failure, messageOf } from "../protocol/failure.ts";
import { MAX_CONFIG_BYTES } from "../protocol/limits.ts";
import { replaceFile } from "../system/files.ts";
import { entryAt, realPath } from "../system/paths.ts";
import { parseConfig, readConfigText } from "./parse_config.ts";
import type { Config } from "./schema.ts";

/** How long a file that had rules must stay empty or missing before that counts. */
const SAVING_MS = 2000;
/** A key for rules, or the beginning of a rule, however broken the text around it is. */
const MENTIONS_RULES = /rules["']?\s*:\s*\{|\b(deny|ask)["']?\s*:|["'](Bash|Edit|Read|WebFetch)\(/i;

/** The config file as it stands on disk, or its last good form while it is broken. */
export class ConfigFile {
  /** Called after the config in force has changed. */
  onChange = () => {};
  #stamp: string;
  #config: Config;
  #problem: Failure | null = null;
  /** Whether the text that was last read mentions rules; undefined when it could not be read. */
  #mentionsRules?: boolean;
  #emptySince?: number;

  /** @throws {Failure} When the file is broken from the start. */
  constructor(readonly path: string) {
    this.#stamp = this.#readStamp();
    this.#config = parseConfig(readConfigText(path), path);
  }

  /** The config in force. Looking costs one `stat`, so an edit applies to the very next request. */
  get current(): Config {
    this.refresh();
    return this.#config;
  }

  /** Why the file on disk is not in force. */
  get problem(): Failure | null {
    this.refresh();
    return this.#problem;
  }

  /** Whether the file is broken, and may have deny or ask rules that are therefore not in force. */
  get mayHideRules(): boolean {
    return this.problem !== null &&
      (this.#mentionsRules ?? this.#hasRules());
  }

  /** Reads the file again if it has changed. */
  refresh(): void {
    const stamp = this.#readStamp();
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    this.#mentionsRules = undefined;
    try {
      const text = readConfigText(this.path);
      this.#mentionsRules = MENTIONS_RULES.test(text);
      if (this.#isBeingSaved(text)) return void (this.#stamp = "unread");
      this.#config = parseConfig(text, this.path);
      this.#problem = null;
    } catch (error) {
      this.#problem = Failure.from(error);
      // The cause may pass with no change to the file, as when no descriptor is free.
      if (this.#problem.reason === "config.unreadable") this.#stamp = "unread";
      return;
    }
    this.onChange();
  }

  /** Sets one value, or removes it with `undefined`, keeping comments and layout. A broken file is left alone. */
  edit(location: JSONPath, value: unknown): void {
    this.editAll([[location, value]]);
  }

  /** Makes several edits, one after another, and writes the file once. */
  editAll(edits: [location: JSONPath, value: unknown][]): void {
    const before = readConfigText(this.path);
    parseConfig(before, this.path);
    const indent = /^[ \t]+(?=")/m.exec(before)?.[0] ?? "  ";
    const formattingOptions = {
      insertSpaces: indent[0] === " ",
      tabSize: indent.length,
      insertFinalNewline: true,
    };
    const after = edits.reduce(
      (text, [location, value]) => applyEdits(text, modify(text, location, value, { formattingOptions })),
      before,
    );
    if (new Blob([after]).size > MAX_CONFIG_BYTES) {
      throw new Failure(
        "config.too_large",
        `${this.path} would pass the limit of ${MAX_CONFIG_BYTES >> 20} MiB`,
      );
    }
    parseConfig(after, this.path);
    try {
      // Through a link, so that a config kept with the user's dotfiles stays there.
      replaceFile(realPath(this.path) ?? this.path, after);
    } catch (cause) {
      throw new Failure("store.write_failed", `cannot write ${this.path}: ${messageOf(cause)}`, {}, {
        cause,
      });
    }
    this.refresh();
  }

  #hasRules(): boolean {
    const { rules, folderRules, presets } = this.#config;
    return MENTIONS_RULES.test(JSON.stringify([rules, folderRules, presets]));
  }

  /** An editor empties or moves the file as it saves, and no request may get past the rules in that moment. */
  #isBeingSaved(text: string): boolean {
    this.#emptySince = text === "" && this.#hasRules() ? this.#emptySince ?? performance.now() : undefined;
    return this.#emptySince !== undefined && performance.now() - this.#emptySince < SAVING_MS;
  }

  #readStamp(): string {
    const own = entryAt(this.path);
    const entry = own?.isSymlink ? entryAt(realPath(this.path) ?? this.path) : own;
    return entry ? `${entry.ino} ${entry.size} ${entry.mtime?.getTime()} ${entry.ctime?.getTime()}` : "";
  }
}
