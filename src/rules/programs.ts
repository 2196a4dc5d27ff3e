/** What is known of programs by their names: which run others, and which read or change the files that they name. */

/** Names apart by spaces. One with a subcommand has `_` for the space in it. */
const set = (names: string) => new Set(names.split(" ").map((name) => name.replace("_", " ")));

/** A program's name without its folder, in lower case, since some file systems ignore case. */
export function programName(word: string): string {
  return word.slice(word.lastIndexOf("/") + 1).toLowerCase().replace(/^=/, "");
}

export const SHELLS = set("sh bash rbash dash zsh ash ksh mksh yash fish csh tcsh");

const INTERPRETER = new RegExp(
  "^(i?python|pypy|powershell|node|nodejs|deno|bun|tsx|ts-node|ruby|irb|perl|php|lua|luajit|tclsh|wish|expect|r|rscript|julia|" +
    "java|jshell|groovy|scala|kotlin|swift|elixir|erl|ghci?|runghc|guile|racket|pwsh|osascript|[gmn]?awk|sqlite)[\\d.]*$",
);

/** The shell's own commands that run text, or change what later commands mean. */
export const SHELL_STATE = set(
  "eval source . trap alias hash enable set shopt export declare typeset local readonly unset read mapfile " +
    "readarray getopts let wait fc bind complete compgen",
);

/** How a program that runs another command takes its own arguments first. */
export interface Wrapper {
  /** Its short options that take a value. Any may if this is absent, and so may any long one. */
  valued?: string;
  /** How many operands come before the command. */
  operands?: number;
  /** It gives its words to a shell, joined by spaces. */
  joins?: true;
  /** Its options whose value is a command line. */
  lineOptions?: string[];
  /** No operand of it is a command. */
  linesOnly?: true;
}

/** Programs that start others in ways that are not looked into. */
const STARTERS = set("find fd fdfind tmux screen at acpmux claude codex gemini opencode");
const MAX_LEADING_OPTIONS = 20;
const COMMAND_OPTION = ["-c", "--command"];

const WRAPPERS = new Map<string, Wrapper>(Object.entries({
  sudo: { valued: "CDghpRrTtUu" },
  doas: { valued: "aCu" },
  env: { valued: "aCPSu", lineOptions: ["-S", "--split-string"] },
  timeout: { valued: "ks", operands: 1 },
  gtimeout: { valued: "ks", operands: 1 },
  xargs: { valued: "adEIJLnPRSs" },
  nice: { valued: "n" },
  time: { valued: "fo" },
  exec: { valued: "a" },
  watch: { valued: "nq", joins: true },
  ssh: { valued: "BbcDEeFIiJLlmOoPpQRSWw", operands: 1, joins: true },
  parallel: { joins: true },
  "git submodule foreach": { valued: "", joins: true },
  "git rebase": { lineOptions: ["-x", "--exec"], linesOnly: true },
  runuser: { valued: "gGlsu", lineOptions: COMMAND_OPTION },
  flock: { valued: "Ew", operands: 1, lineOptions: COMMAND_OPTION },
  ...each("command builtin nohup setsid busybox toybox noglob nocorrect unbuffer chronic", { valued: "" }),
  ...each("chroot chrt taskset gosu su-exec faketime repeat", { operands: 1 }),
  ...each("su sg script", { lineOptions: COMMAND_OPTION, linesOnly: true }),
  ...each("npx|npm exec|npm x", { lineOptions: ["-c", "--call"] }),
  ...each(
    "stdbuf ionice strace ltrace valgrind unshare nsenter setpriv prlimit pkexec run0 fakeroot firejail caffeinate " +
      "arch systemd-run xvfb-run proxychains torsocks cross-env dotenv corepack bunx pnpx uvx",
    {},
  ),
  ...each(
    "pnpm exec|pnpm dlx|yarn exec|yarn dlx|uv run|uv tool run|git bisect run|pipx run|poetry run|pipenv run|pdm run|hatch run|conda run|" +
      "pixi run|bundle exec|mise exec|mise x|asdf exec|rbenv exec|pyenv exec",
    {},
  ),
  ...each(
    "direnv exec|rustup run|docker exec|docker run|docker compose exec|docker compose run|docker-compose exec|docker-compose run|docker container exec|podman exec|podman run|kubectl exec",
    {
      operands: 1,
    },
  ),
}));

function each(names: string, wrapper: Wrapper): Record<string, Wrapper> {
  return Object.fromEntries(names.split(names.includes("|") ? "|" : " ").map((name) => [name, wrapper]));
}

/** The wrapper that a command is, and where its own arguments begin. Options may stand before a subcommand. */
export function wrapperOf(program: string, args: string[]): { wrapper: Wrapper; start: number } | undefined {
  const own = WRAPPERS.get(program);
  if (own) return { wrapper: own, start: 0 };
  // The subcommands found so far. A word after an option may be that option's value instead.
  let names = [program];
  for (const [at, word] of args.slice(0, MAX_LEADING_OPTIONS).entries()) {
    if (word[0] === "-") continue;
    const longer = names.map((name) => `${name} ${word}`);
    const wrapper = longer.map((name) => WRAPPERS.get(name)).find(Boolean);
    if (wrapper) return { wrapper, start: at + 1 };
    names = [
      ...args[at - 1]?.[0] === "-" ? names : [],
      ...longer.filter((name) => name.split(" ").length < 3),
    ];
  }
}

/** Whether an option takes no value in nearly every program that has it. */
export function isSwitch(option: string): boolean {
  return /^(-[qy]|--(no-.*|quiet|silent|verbose|yes|global|paginate|bare|rm|frozen|locked))$/.test(option);
}

/** Whether a program runs the code that it is given or fed. */
export function isInterpreter(program: string): boolean {
  return SHELLS.has(program) || INTERPRETER.test(program);
}

/** Whether a command that begins with these words can be made to run anything by its later ones. */
export function runsAnything(program: string, args: string[]): boolean {
  return isInterpreter(program) || SHELL_STATE.has(program) || STARTERS.has(program) ||
    wrapperOf(program, args) !== undefined;
}

/** Programs that read the files which they name. */
export const READERS = set(
  "cat tac head tail less more nl bat cut paste sort uniq fold fmt rev tr wc diff cmp comm join column base64 " +
    "base32 xxd od hexdump strings iconv cp scp rsync install ln mv tar zip gzip bzip2 xz zcat source . dd " +
    "grep egrep fgrep rg ag ack git_grep sed awk gawk jq yq",
);
/** Those of them whose first operand is a pattern or a script, unless an option gives that. */
export const TAKES_SCRIPT = set("grep egrep fgrep rg ag ack git_grep sed awk gawk jq yq");
/** Programs that change every file which they name, and those that change only the last. */
export const WRITERS = set(
  "rm rmdir unlink shred mv tee sponge touch truncate mkdir chmod chown chgrp git_rm git_mv git_restore git_clean",
);
export const COPIERS = set("cp scp rsync install ln");
/** Programs that may name a file, and read nothing of it. */
export const NAME_ONLY = set(
  "echo printf ls stat test [ du find basename dirname realpath readlink which cd true",
);
