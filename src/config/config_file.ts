import { applyEdits, type JSONPath, modify } from "jsonc-parser";
import { Failure, messageOf } from "../protocol/failure.ts";
import { replaceFile } from "../system/files.ts";
import { entryAt, realPath } from "../system/paths.ts";
import { parseConfig, readConfigText } from "./parse_config.ts";
import type { Config } from "./schema.ts";

/** The config file as it stands on disk, or its last good form while it is broken. */
export class ConfigFile {
  /** Called after the config in force has changed. */
  onChange = () => {};
  #stamp: string;
  #config: Config;
  #problem: Failure | null = null;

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

  /** Reads the file again if it has changed. */
  refresh(): void {
    const stamp = this.#readStamp();
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    try {
      this.#config = parseConfig(readConfigText(this.path), this.path);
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
    const before = readConfigText(this.path);
    parseConfig(before, this.path);
    const indent = /^[ \t]+(?=")/m.exec(before)?.[0] ?? "  ";
    const formattingOptions = {
      insertSpaces: indent[0] === " ",
      tabSize: indent.length,
      insertFinalNewline: true,
    };
    const after = applyEdits(before, modify(before, location, value, { formattingOptions }));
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

  #readStamp(): string {
    const own = entryAt(this.path);
    const entry = own?.isSymlink ? entryAt(realPath(this.path) ?? this.path) : own;
    return entry ? `${entry.ino} ${entry.size} ${entry.mtime?.getTime()} ${entry.ctime?.getTime()}` : "";
  }
}
