import { type StartOffers, startOffers } from "../../../client/start_offers.ts";
import { messageOf } from "../../../protocol/failure.ts";
import type { HostSummary } from "../../../protocol/methods.ts";
import { type Policy, POLICY_BRIEFS } from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { expandHome } from "../../../system/paths.ts";
import { wrap } from "../../output/text_width.ts";
import { goesBack } from "../dialogs.ts";
import type { Dialog, Display } from "../display.ts";
import type { Key } from "../keys.ts";
import { cropped, cut, type Hint, indented, type Layout, stack, still } from "../layout.ts";
import { TextInput } from "../text_input.ts";

const FIELDS = ["Host", "Agent", "Model", "Preset", "Sync", "Policy", "Folder", "Name", "Prompt"] as const;
type Field = typeof FIELDS[number];
/** The value that leaves a choice to the config or the agent. It also names this machine. */
const UNSET = "";
const UNSET_LABELS: Partial<Record<Field, string>> = { Host: "this machine", Preset: "none", Sync: "no" };

/** The form for a new session. It keeps its values, so that a refused start can be changed. */
export class NewForm {
  #hosts: HostSummary[] = [];
  #offers?: StartOffers;
  #problem = "";
  #at = 0;
  readonly #chosen: Partial<Record<Field, string>> = {};
  readonly #typed: Partial<Record<Field, TextInput>> = {
    Folder: new TextInput(),
    Name: new TextInput(),
    Prompt: new TextInput(),
  };
  /** The folders that the last Tab has found. */
  #folders: string[] = [];

  constructor(private readonly display: Display) {}

  /** Shows the form, and gives the arguments of `acpmux new` for it. Undefined when the person goes back. */
  fill(hosts: HostSummary[]): Promise<string[] | undefined> {
    this.#hosts = hosts;
    this.#load();
    return this.display.open((close): Dialog => ({
      title: "New session",
      layout: (width, height) => this.#layout(width, height),
      hints: () => this.#hints(),
      press: (key) =>
        goesBack(key) ? close(undefined) : key.name === "enter" ? close(this.#arguments()) : this.#press(key),
    }));
  }

  /** Forgets what belongs to the session that has been started. */
  started(): void {
    this.#typed.Name!.text = this.#typed.Prompt!.text = "";
  }

  get #field(): Field {
    return FIELDS[this.#at]!;
  }

  /** The values that a field offers; none for one that is typed. */
  #values(field: Field): string[] {
    const { agents = [], presets = [], policies = [], takesCode } = this.#offers ?? {};
    switch (field) {
      case "Host":
        return [UNSET, ...this.#hosts.filter(({ connected }) => connected).map(({ name }) => name)];
      case "Agent":
        return [
          ...agents.length === 0 || this.#value("Preset") ? [UNSET] : [],
          ...agents.map(({ name }) => name),
        ];
      case "Model":
        return [UNSET, ...agents.find(({ name }) => name === this.#value("Agent"))?.models ?? []];
      case "Preset":
        return [UNSET, ...presets.map(({ name }) => name)];
      case "Sync":
        return takesCode ? [UNSET, "yes"] : [UNSET];
      case "Policy":
        return [UNSET, ...policies];
      default:
        return [];
    }
  }

  /** What is chosen or typed. A choice that the host does not offer counts as the first that it does. */
  #value(field: Field): string {
    const values = this.#values(field);
    return this.#typed[field]?.text ?? values.find((value) => value === this.#chosen[field]) ?? values[0]!;
  }

  /** Whether the folder is one of the host's, and not of this machine. */
  get #isFolderOnHost(): boolean {
    return this.#value("Host") !== UNSET && this.#value("Sync") === UNSET;
  }

  #load(): void {
    const { context, redraw } = this.display;
    const name = this.#value("Host");
    [this.#offers, this.#problem] = [undefined, ""];
    startOffers(context.daemon.call, this.#hosts.find((host) => host.name === name), context.io.environment())
      .then(
        (offers) => name === this.#value("Host") && (this.#offers = offers),
        (error) => name === this.#value("Host") && (this.#problem = messageOf(error)),
      ).then(redraw);
  }

  #arguments(): string[] {
    const value = (field: Field) => this.#value(field).trim();
    const flags = {
      host: value("Host"),
      harness: [value("Agent"), value("Model")].filter(Boolean).join("/"),
      preset: value("Preset"),
      policy: value("Policy"),
      cwd: value("Folder"),
      name: value("Name"),
    };
    return [
      "new",
      "--detach",
      ...Object.entries(flags).flatMap(([name, given]) => given === UNSET ? [] : [`--${name}=${given}`]),
      ...value("Sync") ? ["--sync"] : [],
      ...value("Prompt") ? ["--", value("Prompt")] : [],
    ];
  }

  #press(key: Key): void {
    const [field, input] = [this.#field, this.#typed[this.#field]];
    const step = { "up": -1, "shift+tab": -1, "down": 1, "tab": 1 }[key.name];
    this.#folders = [];
    if (key.name === "tab" && field === "Folder" && input?.isEmpty === false) this.#completeFolder(input);
    else if (step) this.#at = (this.#at + step + FIELDS.length) % FIELDS.length;
    else if (input) input.press(key);
    else {
      const values = this.#values(field);
      const turn = { left: -1, right: 1 }[key.name] ?? Number(key.text === " ");
      const byLetter = key.name === "text"
        ? values.find((value) => value.startsWith(key.text!) && value !== this.#value(field))
        : undefined;
      const before = this.#value(field);
      this.#chosen[field] = byLetter ?? values.at((values.indexOf(before) + turn) % values.length);
      if (field === "Host" && this.#value(field) !== before) this.#load();
    }
  }

  async #completeFolder(input: TextInput): Promise<void> {
    const prefix = input.text;
    const folders = await this.#foldersLike(prefix).catch(() => []);
    if (input.text !== prefix || folders.length === 0) return;
    let common = folders.length === 1 ? `${folders[0]}/` : folders[0]!;
    while (folders.length > 1 && !folders.every((folder) => folder.startsWith(common))) {
      common = common.slice(0, -1);
    }
    if (common.length > prefix.length) input.text = common;
    this.#folders = folders.length > 1 ? folders : [];
    this.display.redraw();
  }

  async #foldersLike(prefix: string): Promise<string[]> {
    const { context } = this.display;
    if (this.#isFolderOnHost) {
      return (await context.daemon.call("folders", { host: this.#value("Host"), prefix })).folders;
    }
    const parent = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    const entries = await Array.fromAsync(
      Deno.readDir(expandHome(context.path(parent || "."), context.home.user)),
    );
    return entries.filter(({ isFile }) => !isFile).map(({ name }) => parent + name).filter((path) =>
      path.startsWith(prefix)
    ).sort();
  }

  #hints(): Hint[] {
    const change: Hint[] = this.#field === "Folder"
      ? [["Tab", "complete"]]
      : this.#typed[this.#field]
      ? []
      : [["←→", "change"]];
    return [["Enter", "start"], ["↑↓", "field"], ...change, ["Esc", "back"]];
  }

  #layout(width: number, height: number): Layout {
    const { cyan, dim, red } = this.display.style;
    const room = width - 10;
    const fields = FIELDS.map((field) => {
      const [isHere, input, value] = [field === this.#field, this.#typed[field], this.#value(field)];
      const label = isHere ? cyan(`> ${field.padEnd(8)}`) : `  ${field.padEnd(8)}`;
      if (!input) {
        const shown = inertLine(value || (UNSET_LABELS[field] ?? "default"));
        const values = this.#values(field);
        const count = dim(`  ${values.indexOf(value) + 1} of ${values.length}`);
        return [
          label +
          cut(values.length < 2 ? dim(shown) : isHere ? `${cyan(`‹ ${shown} ›`)}${count}` : shown, room),
        ];
      }
      const typed = input.layout(
        room,
        field === "Prompt" ? Math.max(1, Math.min(6, height - FIELDS.length - 2)) : 1,
      );
      if (input.isEmpty) typed.rows[0] = dim(cut(inertLine(this.#placeholder(field)), room));
      return indented(isHere ? typed : still(typed.rows), label);
    });
    const note = wrap(inertLine(this.#problem || this.#note()), width).slice(0, 2).map(
      this.#problem ? red : dim,
    );
    return cropped(
      stack(...fields, height > FIELDS.length + 2 ? [""] : [], [...note, "", ""].slice(0, 2)),
      height,
    );
  }

  #placeholder(field: Field): string {
    if (field !== "Folder") return field === "Name" ? "generated" : "none yet";
    if (!this.#isFolderOnHost) return this.display.context.io.cwd();
    return this.#offers && !this.#offers.roots ? "a folder in one of its roots" : "a new scratch folder";
  }

  /** A sentence about the field under the cursor. */
  #note(): string {
    const [offers, host, value] = [this.#offers, this.#value("Host"), this.#value(this.#field)];
    if (!offers) return `Asking ${host || "the daemon"} what it accepts…`;
    switch (this.#field) {
      case "Host": {
        const down = this.#hosts.filter(({ connected }) => !connected).map(({ name }) => name);
        return down.length > 0
          ? `Down: ${down.join(", ")}`
          : this.#hosts.length > 0
          ? ""
          : "acpmux host setup HOST adds another machine";
      }
      case "Model":
        return this.#values("Model").length > 1
          ? ""
          : "An agent's models are known once it has run on that machine";
      case "Preset":
        return offers.presets.find(({ name }) => name === value)?.description ?? "";
      case "Sync":
        return offers.takesCode
          ? "Whether it gets its own copy of this repository, uncommitted work and all"
          : `${host} takes no code from here`;
      case "Policy":
        return POLICY_BRIEFS[value as Policy] ??
          (host ? `ask, unless a preset on ${host} names another` : "The preset's or the config's");
      case "Folder":
        if (this.#folders.length > 0) return this.#folders.map((path) => path.split("/").at(-1)).join("  ");
        return this.#isFolderOnHost && offers.roots
          ? `The roots of ${host}: ${offers.roots.join(", ") || "none"}`
          : "";
      default:
        return "";
    }
  }
}
