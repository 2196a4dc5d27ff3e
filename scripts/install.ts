/** `deno task install`: builds acpmux and installs it, with its completions, under `$PREFIX`. @module */

import { dirname, join, resolve } from "node:path";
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

/** The `fpath` of the user's interactive zsh, or null if they use another shell. */
async function zshFunctionPath(): Promise<string | null> {
  const shell = Deno.env.get("SHELL");
  if (!shell?.endsWith("/zsh")) return null;
  // +m keeps it from taking over the terminal. If it cannot say, the advice does no harm.
  return await capture(shell, ["+m", "-ic", 'print -r -- ":$FPATH:"'], { seconds: 5 }).catch(() => "");
}

async function advise(prefix: string): Promise<void> {
  const bin = join(prefix, "bin");
  if (!includesFolder(Deno.env.get("PATH") ?? "", bin)) {
    const line = Deno.env.get("SHELL")?.endsWith("/fish")
      ? `fish_add_path ${shellQuote(bin)}`
      : `export PATH=${shellQuote(bin)}:"$PATH"`;
    console.error(`\n${bin} is not on your PATH. Add this to your shell's start-up file:\n  ${line}`);
  }
  const functions = dirname(join(prefix, COMPLETIONS._acpmux));
  const fpath = await zshFunctionPath();
  if (fpath !== null && !includesFolder(fpath, functions)) {
    const line = `fpath=(${shellQuote(functions)} $fpath)`;
    console.error(`\nzsh will not find the completions. Add this to ~/.zshrc, before compinit:\n  ${line}`);
  }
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
