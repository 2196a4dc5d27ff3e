import type { AutocompleteItem, AutocompleteProvider } from "@earendil-works/pi-tui/dist/autocomplete.js";
import { fuzzyFilter } from "@earendil-works/pi-tui/dist/fuzzy.js";
import type { Api } from "../../../protocol/methods.ts";
import type { SessionEvent } from "../../../protocol/shapes.ts";
import { hasControls, inertLine } from "../../../system/inert_text.ts";
import { commandsIn, type SlashCommand } from "../../../transcript/commands.ts";

const COMMAND = /^\/\S*$/;
const FILE = /(?<=^|\s)@("[^"]{0,256}|[^\s"]{0,256})$/;

/** Completes the agent's commands after a first `/`, and the files in the session's folder after `@`. */
export class Completions implements AutocompleteProvider {
  #commands?: SlashCommand[];
  #hasReported = false;

  /** `report` hears, once, why no files can be listed. */
  constructor(
    private readonly call: Api,
    private readonly session: string,
    private readonly report: (error: unknown) => void,
  ) {}

  /** Notes the commands that the agent announces, which is all there is to go by on a host of the first release. */
  heard(events: SessionEvent[]): void {
    this.#commands = commandsIn(events) ?? this.#commands;
  }

  async getSuggestions(lines: string[], line: number, column: number, { signal }: { signal: AbortSignal }) {
    const before = lines[line]!.slice(0, column);
    const [prefix, query = ""] = line === 0 && COMMAND.exec(before) || FILE.exec(before) || [];
    if (prefix === undefined) return null;
    const items = prefix.startsWith("/")
      ? await this.#matchingCommands(prefix.slice(1), signal)
      : await this.#matchingFiles(query, signal);
    return { prefix, items: items.filter(({ value }) => !hasControls(value) && !/[\n\t]/.test(value)) };
  }

  applyCompletion(
    lines: string[],
    cursorLine: number,
    column: number,
    { value }: AutocompleteItem,
    prefix: string,
  ) {
    const line = lines[cursorLine]!;
    const before = line.slice(0, column - prefix.length) + value + (value.endsWith("/") ? "" : " ");
    return {
      lines: lines.with(cursorLine, before + line.slice(column)),
      cursorLine,
      cursorCol: before.length,
    };
  }

  async #matchingCommands(query: string, signal: AbortSignal): Promise<AutocompleteItem[]> {
    this.#commands ??= (await this.call("commands", { session: this.session }, signal).catch(() => undefined))
      ?.commands;
    return fuzzyFilter(this.#commands ?? [], query, ({ name }) => name)
      .map(({ name, description }) => ({
        value: `/${name}`,
        label: `/${name}`,
        description: inertLine(description),
      }));
  }

  async #matchingFiles(typed: string, signal: AbortSignal): Promise<AutocompleteItem[]> {
    try {
      const { files } = await this.call(
        "files",
        { session: this.session, query: typed.replace(/^"/, "") },
        signal,
      );
      const quoted = (path: string) => !/\s/.test(path) ? path : `"${path}${path.endsWith("/") ? "" : '"'}`;
      return files.map((path) => ({ value: `@${quoted(path)}`, label: path }));
    } catch (error) {
      if (!signal.aborted && !this.#hasReported) this.report(error);
      this.#hasReported ||= !signal.aborted;
      return [];
    }
  }
}
