/** What is known of programs by their names: which run others, and which read or change the files that they name. */

const set = (names: string) => new Set(names.split(/\s+/));

/** A program's name without its folder, in lower case, since some file systems ignore case. */
export function programName(word: string): string {
  return word.slice(word.lastIndexOf("/") + 1).toLowerCase().replace(/^=/, "");
}

export const SHELLS = set("sh bash rbash dash zsh ash ksh mksh yash fish csh tcsh");

const INTERPRETER = new RegExp(
  "^(python|pypy|node|nodejs|deno|bun|tsx|ts-node|ruby|irb|perl|php|lua|luajit|tclsh|wish|expect|r|rscript|julia|" +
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
}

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
  flock: { valued: "Ew", operands: 1, lineOptions: COMMAND_OPTION },
  ...each("command builtin nohup setsid busybox toybox noglob nocorrect unbuffer chronic", { valued: "" }),
  ...each("chroot chrt taskset gosu su-exec faketime repeat", { operands: 1 }),
  ...each("su runuser sg script", { lineOptions: COMMAND_OPTION }),
  ...each("npx|npm exec|npm x", { lineOptions: ["-c", "--call"] }),
  ...each(
    "stdbuf ionice strace ltrace valgrind unshare nsenter setpriv prlimit pkexec run0 fakeroot firejail caffeinate " +
      "arch systemd-run xvfb-run proxychains torsocks cross-env dotenv bunx pnpx uvx",
    {},
  ),
  ...each(
    "pnpm exec|pnpm dlx|yarn exec|yarn dlx|uv run|pipx run|poetry run|pipenv run|pdm run|hatch run|conda run|" +
      "pixi run|bundle exec|mise exec|asdf exec|rbenv exec|pyenv exec",
    {},
  ),
  ...each("direnv exec|rustup run|docker exec|docker run|podman exec|podman run|kubectl exec", {
    operands: 1,
  }),
}));

function each(names: string, wrapper: Wrapper): Record<string, Wrapper> {
  return Object.fromEntries(names.split(names.includes("|") ? "|" : " ").map((name) => [name, wrapper]));
}

/** The wrapper that a command begins with, and how many of its words name that. */
export function wrapperOf(program: string, next = ""): { wrapper: Wrapper; length: number } | undefined {
  const [long, short] = [WRAPPERS.get(`${program} ${next}`), WRAPPERS.get(program)];
  return long ? { wrapper: long, length: 2 } : short && { wrapper: short, length: 1 };
}

/** Whether a command that begins with these words can be made to run anything by its later ones. */
export function runsAnything(program: string, next?: string): boolean {
  return SHELLS.has(program) || SHELL_STATE.has(program) || INTERPRETER.test(program) ||
    wrapperOf(program, next) !== undefined;
}

/** Programs that read the files which they name. */
export const READERS = set(
  "cat tac head tail less more nl bat cut paste sort uniq fold fmt rev tr wc diff cmp comm join column base64 " +
    "base32 xxd od hexdump strings iconv cp scp rsync install ln mv tar zip gzip bzip2 xz zcat source . dd " +
    "grep egrep fgrep rg ag sed awk gawk jq yq",
);
/** Those of them whose first operand is a pattern or a script, unless an option gives that. */
export const TAKES_SCRIPT = set("grep egrep fgrep rg ag sed awk gawk jq yq");
/** Programs that change every file which they name, and those that change only the last. */
export const WRITERS = set("rm rmdir unlink shred mv tee touch truncate mkdir chmod chown chgrp");
export const COPIERS = set("cp scp rsync install ln");
/** Programs that may name a file, and read nothing of it. */
export const NAME_ONLY = set(
  "echo printf ls stat test [ du find basename dirname realpath readlink which cd true",
);
