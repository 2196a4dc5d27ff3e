/** Rules, and the command lines and paths that they are about. They are only ever parsed, and never run. */

const PATH = [
  ...[
    "a",
    "b",
    "up",
    "loop",
    "/",
    "/",
    "/",
    ".",
    "..",
    "*",
    "**",
    "?",
    "[a-z]",
    "[!",
    "[z-a]",
    "[[:x:]]",
    "]",
  ],
  ...["{a,b}", "{1..9}", "{", "}", ",", "(", ")", "+(", "!(", "@(", "|", "\\", "é", " ", "$", "^", "+", '"'],
];
const LINE = [
  ...[
    "ls ",
    "rm ",
    "git ",
    "cat ",
    "sudo ",
    "env ",
    "xargs ",
    "find ",
    "sh -c ",
    "eval ",
    "cd ",
    "sed ",
    "tee ",
  ],
  ...[
    "-rf ",
    "-- ",
    "-exec ",
    "-C ",
    "-i ",
    "a ",
    "a/b ",
    "up/",
    "A=b ",
    "A=(",
    "*",
    ":*",
    " ",
    "\n",
    "#",
    "\\",
  ],
  ...[
    "; ",
    "&& ",
    "| ",
    "& ",
    ">",
    ">>",
    "<",
    "2>&1 ",
    "<<E\n",
    "\nE\n",
    "<<<",
    "<(",
    "'",
    '"',
    "`",
    "$'",
    "\\x",
  ],
  ...[
    "$(",
    "$((",
    "(",
    ")",
    "${",
    "${a:-",
    "$a",
    "{",
    "}",
    "{a,b}",
    "{1..9}",
    "[[ ",
    " ]]",
    "[",
    "]",
    "!",
    "\0",
  ],
  ...[
    "if ",
    "then ",
    "fi",
    "for a in ",
    "do ",
    "done",
    "case a in ",
    ";;",
    "esac",
    "f() ",
    "function ",
    "time ",
  ],
];

const joined = (random, pieces, most) => {
  const text = random.some(most, () => random.pick(pieces)).join("");
  return random.chance(0.03) ? text.repeat(random.pick([30, 300, 3000])) : text;
};

/** A path or a pattern. It is relative, and goes up one folder at most. */
export const pathText = (random) =>
  joined(random, PATH, 7).replace(/^\/+/, "").replace(/(?<=\.\.[^]*)\.\.|(?<=up[^]*)up/g, "b");

export const lineText = (random) => joined(random, LINE, 12);

export function ruleText(random) {
  return random.pick([
    () => `Bash(${joined(random, LINE, 4)})`,
    () => `${random.pick(["Read", "Edit"])}(${random.pick(["", "", "~/", "./"])}${pathText(random)})`,
    () => `${random.pick(["Read", "Edit"])}(${pathText(random)})`,
    () => `WebFetch(domain:${random.pick(["", "*."])}${random.text()})`,
    () => `mcp__${joined(random, ["a", "*", "__", ".", "-"], 5)}`,
    () => random.pick(["Bash", "Read", "WebSearch", "Task", ""]) + random.text(),
  ])();
}
