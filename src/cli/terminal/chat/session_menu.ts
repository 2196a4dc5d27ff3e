/** The palette of everything that can be done with a session. Most entries run the command of their name. */
import { stableRef } from "../../../client/follow.ts";
import { readReply } from "../../../client/read_reply.ts";
import { SETTINGS } from "../../../protocol/vocabulary.ts";
import { inert, inertLine } from "../../../system/inert_text.ts";
import { selfCommand } from "../../../system/self.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { agree, askText, type Choice, choose, fetched, show } from "../dialogs.ts";
import { CHAT_KEYS, keyTable } from "./chat_keys.ts";
import type { MenuTarget } from "./menu_target.ts";
import { openQueue } from "./queue_menu.ts";
import { type Ending, runCommand, runOnTerminal } from "./run_command.ts";
import { changeSettings, pickSetting } from "./settings_menu.ts";
import { splitWords } from "./typed_words.ts";

const MAX_COPIED_LENGTH = 1 << 20;

/** An entry of the palette. `words` are those typed after its name. */
export interface MenuEntry extends Choice {
  run(target: MenuTarget, words: string[]): Promise<Ending | void>;
}

/** Runs `acpmux VERB SESSION WORDS`. With a `warning` it asks first. */
async function runVerb(
  { display, session }: MenuTarget,
  verb: string,
  words: string[],
  warning?: string,
): Promise<Ending> {
  const shown = inertLine(acpmux(verb, session.ref, ...words));
  const title = inertLine(`${verb} ${session.ref}`);
  if (
    warning && !await agree(display, `${title}?`, [inertLine(warning), "", display.style.bold(shown)], verb)
  ) return;
  return await runCommand(display, title, [verb, stableRef(session), ...words]);
}

/** Merges the session's changes into the screen's own checkout, after asking. */
export function applyChanges(target: MenuTarget, words: string[] = []): Promise<Ending> {
  const where = words.some((word) => word.startsWith("--cwd"))
    ? "that checkout"
    : target.display.context.io.cwd();
  return runVerb(target, "apply", words, `Its changes are merged into ${where}.`);
}

function verb(label: string, about: string, warning?: string): MenuEntry {
  return { label, about, run: (target, words) => runVerb(target, label, words, warning) };
}

function onTerminal(label: string, about: string): MenuEntry {
  return {
    label,
    about,
    async run({ display, session }, words) {
      const heading = words.length > 0 ? inertLine(`$ ${acpmux(label, session.ref, ...words)}`) : undefined;
      await runOnTerminal(display, [...selfCommand(), label, stableRef(session), ...words], heading);
    },
  };
}

/** The words that were typed after an entry's name, or else those that the person gives now. */
async function orAsk({ display }: MenuTarget, words: string[], title: string, text = ""): Promise<string[]> {
  return words.length > 0 ? words : splitWords(await askText(display, inertLine(title), text) ?? "");
}

const ENTRIES: MenuEntry[] = [
  ...[...SETTINGS, "policy" as const].map((setting): MenuEntry => ({
    label: setting,
    about: `Choose its ${setting}`,
    run: (target, [value]) => pickSetting(target, setting, value),
  })),
  { label: "queue", about: "Edit, remove or steer a waiting prompt", run: openQueue },
  {
    label: "cancel",
    about: "Stop the running turn; --force ends the agent",
    run: (target, words) =>
      runVerb(target, "cancel", words, words.length > 0 ? "Its agent may be ended." : undefined),
  },
  {
    label: "retry",
    about: "Send the failed prompt again",
    run: (target) => runVerb(target, "retry", ["--no-wait"]),
  },
  {
    label: "rename",
    about: "Give it another name",
    async run(target, typed) {
      const words = await orAsk(target, typed, `A new name for ${target.session.ref}`);
      if (words.length > 0) await runVerb(target, "rename", words);
    },
  },
  {
    label: "set",
    about: "Change its tags, sharing or settings: KEY=VALUE…",
    async run(target, typed) {
      const pairs = await orAsk(target, typed, "KEY=VALUE…, such as tag.job=42 or shared=true");
      if (pairs.length > 0) await changeSettings(target, pairs);
    },
  },
  verb("fork", "Branch its conversation; -n NAME, -m AGENT"),
  { label: "move", about: "Move it to another machine", run: moveSession },
  verb("undo", "Put its files back as before the last turn", "The files in its folder are put back."),
  { label: "apply", about: "Merge its changes into this checkout", run: applyChanges },
  verb("pull", "Put its commits on a branch here"),
  verb("sync", "Send it your later changes", "This checkout's changes are merged into its files."),
  verb("sleep", "End its idle agent until the next prompt"),
  onTerminal("shell", "Open a shell in its folder"),
  onTerminal("native", "Carry on in the agent's own program"),
  { label: "copy", about: "Copy its last reply to the clipboard", run: copyReply },
  verb("info", "Show all about it"),
  {
    label: "kill",
    about: "End it; --purge deletes it too",
    run(target, words) {
      const purges = words.some((word) => word.startsWith("--purge"));
      const warning = `Its agent ends, waiting prompts are dropped, and the transcript ${
        purges ? "is deleted" : "stays"
      }.`;
      return runVerb(target, "kill", words, warning);
    },
  },
  verb("ensure", "Open it again after a kill"),
  {
    label: "keys",
    about: "Show the keys for writing",
    run: async ({ display }) => void await show(display, "Keys", keyTable(CHAT_KEYS, display.style)),
  },
];

/** Shows the palette, and runs what is chosen. `more` are the entries that only this screen has. */
export async function openMenu(target: MenuTarget, more: MenuEntry[] = []): Promise<Ending | void> {
  const picked = await choose(target.display, inertLine(target.session.ref), [...ENTRIES, ...more], {
    takesWords: true,
  });
  return await picked?.choice.run(target, splitWords(picked.words));
}

async function moveSession(target: MenuTarget, words: string[]): Promise<Ending> {
  const { display, session } = target;
  if (words.length === 0) {
    const { hosts } = await fetched(display, "move", display.context.daemon.call("hosts", {})) ?? {};
    if (!hosts) return;
    const machines = [
      { label: "local", about: "this machine" },
      ...hosts.map(({ name, servedAs }) => ({ label: name, about: servedAs ?? "down" })),
    ]
      .filter(({ label }) => label !== (session.host ?? "local"));
    if (machines.length === 0) {
      return void display.say(`There is no other machine; ${acpmux("host", "setup")} HOST adds one`);
    }
    const picked = await choose(display, inertLine(`Move ${session.ref} to`), machines);
    if (!picked) return;
    words = [picked.choice.label];
  }
  return await runVerb(
    target,
    "move",
    words,
    "It ends here, and goes on there with its conversation and files.",
  );
}

/** The terminal does the copying, so it works over ssh too. */
async function copyReply({ display, session }: MenuTarget): Promise<void> {
  const { context } = display;
  const { lastTurn } = session;
  const reply = lastTurn &&
    await fetched(
      display,
      "copy",
      readReply(context.daemon.call, stableRef(session), lastTurn, MAX_COPIED_LENGTH),
    );
  if (!reply) return display.say("There is no reply to copy");
  if (reply.length > MAX_COPIED_LENGTH) {
    return display.say(`It is too long to copy; ${acpmux("last", session.ref)} prints it`);
  }
  context.io.out(`\x1b]52;c;${new TextEncoder().encode(inert(reply)).toBase64()}\x07`);
  display.say("The terminal has been asked to copy the last reply");
}
