/** `deno task install`: builds acpmux and installs it, with its completions, under `$PREFIX`. @module */

import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { shellQuote } from "../src/system/shell_words.ts";
import { buildBinary } from "./build/binary.ts";
import { bundle } from "./build/bundle.ts";
import { capture, replaceFile, ROOT, runScript, ScriptError } from "./build/project.ts";
import { findTarget } from "./build/targets.ts";

/** Where each shell looks under a prefix, by the file's name in `completions/`. */
const COMPLETIONS = {
  "acpmux.bash": "share/bash-completion/completions/acpmux",
  "_acpmux": "share/zsh/site-functions/_acpmux",
  "acpmux.fish": "share/fish/vendor_completions.d/acpmux.fish",
};

function choosePrefix(): string {
  const [prefix, home] = [Deno.env.get("PREFIX"), Deno.env.get("HOME")];
  // `deno task` runs in the repository; a relative PREFIX means where the user typed it.
  if (prefix) return resolve(Deno.env.get("INIT_CWD") ?? ".", prefix);
  if (home) return join(home, ".local");
  throw new ScriptError("Neither PREFIX nor HOME is set");
}

function includesFolder(searchPath: string, folder: string): boolean {
  return searchPath.split(":").some((entry) => entry.startsWith("/") && resolve(entry) === folder);
}

/** What to add to the start-up file of the user's shell, if it would not find the completions by itself. */
async function completionAdvice(prefix: string): Promise<string | undefined> {
  const shell = Deno.env.get("SHELL") ?? "";
  // Detached, an interactive shell cannot take over the terminal. If it cannot say, the advice does no harm.
  const ask = (script: string) =>
    capture(shell, ["-ic", script], { seconds: 5, detached: true }).catch(() => "");
  switch (basename(shell)) {
    case "bash": {
      // Only the bash-completion package looks in that folder, and it loads a file at its first use.
      const found = await ask("_comp_load acpmux || _completion_loader acpmux; complete -p acpmux");
      if (found.includes("-F _acpmux")) return;
      return `~/.bashrc:\n  source ${shellQuote(join(prefix, COMPLETIONS["acpmux.bash"]))}`;
    }
    case "zsh": {
      const folder = dirname(join(prefix, COMPLETIONS._acpmux));
      if (includesFolder(await ask('print -r -- ":$FPATH:"'), folder)) return;
      return `~/.zshrc, before compinit:\n  fpath=(${shellQuote(folder)} $fpath)`;
    }
    case "fish": {
      const folder = dirname(join(prefix, COMPLETIONS["acpmux.fish"]));
      if (includesFolder(await ask("string join : '' $fish_complete_path ''"), folder)) return;
      return `~/.config/fish/config.fish:\n  set -a fish_complete_path ${shellQuote(folder)}`;
    }
  }
}

async function advise(prefix: string): Promise<void> {
  const bin = join(prefix, "bin");
  if (!includesFolder(Deno.env.get("PATH") ?? "", bin)) {
    const line = Deno.env.get("SHELL")?.endsWith("/fish")
      ? `fish_add_path ${shellQuote(bin)}`
      : `export PATH=${shellQuote(bin)}:"$PATH"`;
    console.error(`\n${bin} is not on your PATH. Add this to your shell's start-up file:\n  ${line}`);
  }
  const advice = await completionAdvice(prefix);
  if (advice) console.error(`\nYour shell will not find the completions. Add this to ${advice}`);
}

await runScript("install", async () => {
  const { values: flags } = parseArgs({ args: Deno.args, options: { pack: { type: "boolean" } } });
  const prefix = choosePrefix();
  try {
    const output = join(prefix, "bin", "acpmux");
    await buildBinary(await bundle(), {
      target: findTarget(),
      output,
      form: flags.pack ? "packed" : undefined,
    });
    for (const [name, place] of Object.entries(COMPLETIONS)) {
      await replaceFile(
        join(prefix, place),
        (draft) => Deno.copyFile(join(ROOT, "completions", name), draft),
      );
    }
  } catch (cause) {
    if (!(cause instanceof Deno.errors.PermissionDenied || cause instanceof Deno.errors.NotADirectory)) {
      throw cause;
    }
    throw new ScriptError(
      `Cannot install under ${prefix}; set PREFIX to a folder of yours (${cause.message})`,
      {
        cause,
      },
    );
  }
  console.error(`Installed the completions for bash, zsh and fish under ${join(prefix, "share")}`);
  await advise(prefix);
});
