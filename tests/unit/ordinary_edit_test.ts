/** Which edits `approve-edits` approves. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { editedPaths, isOrdinaryEdit } from "../../src/sessions/policy.ts";

const COMMIT = "git -c user.name=t -c user.email=t@t commit -q --allow-empty -m first";

// A shell line that prepares a repository, the paths that are asked about, those that are not, and a session's
// folder and variables other than the usual.
const TABLE = {
  "git's files": [":", [".git/config", ".git/hooks/pre-commit", "sub/.git", ".gitmodules", "new/HEAD"], [
    "src/a.ts",
    ".gitignore",
    ".github/ci.yml",
    "config",
    "a.git.txt",
  ]],
  "the agents' files": [":", [
    ...[
      ".claude/settings.local.json",
      "sub/.claude/settings.json",
      ".mcp.json",
      ".codex/rules/default.rules",
    ],
    ...[".gemini/settings.json", ".env", ".opencode/plugin/a.ts", "opencode.json", "opencode.jsonc"],
  ], ["CLAUDE.md", "claude/settings.json", ".env.example"]],
  "hook runners and start-up files": [":", [
    ...[
      "lefthook-local.yml",
      "lefthook.toml",
      "lefthook.json",
      ".lefthook-local.jsonc",
      ".config/lefthook.yml",
    ],
    ...[".lefthook/pre-commit/a.sh", ".lefthook-local/pre-push/a.sh", ".bash_aliases", ".kshrc", ".zlogout"],
  ], ["lefthook.md", "lefthook/main.go"]],
  "configs that git's variables name": [
    "git config -f mine.cfg core.hooksPath run && git config -f all.cfg include.path more.cfg",
    ["mine.cfg", "run/x", "all.cfg", "more.cfg"],
    ["other.cfg"],
    ".",
    { GIT_CONFIG_GLOBAL: "mine.cfg", GIT_CONFIG_SYSTEM: "all.cfg" },
  ],
  "hooks of a repository beside them": [
    "git init -q up/in && git -C up/in config core.hooksPath ../hooks",
    ["up/hooks/pre-commit", "up/.GitHooks/Post-Merge"],
    ["up/hooks/use_thing.ts", "docs/pre-commit"],
  ],
  "a virtualenv named .env": [
    "mkdir -p .env/bin sub && ln -s ../../tool .env/bin/tool && ln -s ../values sub/.env",
    ["sub/.env", "new/.ENV", ".env/.env"],
    [".env/lib/x.py", ".env/pyvenv.cfg", "other/.env/x.py"],
  ],
  "a .env that is a link": ["ln -s values .env", [".env", ".env/.", "values"], ["other"]],
  "any spelling": [":", [
    ".GIT/config",
    ".Claude/x",
    "OpenCode.JSON",
    ".g\u200cit/config",
    ".mcp.j\u017fon",
    ".git./x",
  ], []],
  "links to them": [
    "ln -s .git meta && ln -s .mcp.json dangling && ln .git/config hard",
    ["meta/config", "dangling", "hard"],
    ["metal"],
  ],
  "links from them": [
    "mkdir -p conf sub shared && ln -s conf .claude && ln -s later.json .mcp.json && ln -s ../shared sub/.codex",
    [
      ".claude/settings.json",
      "conf/settings.json",
      "CONF/settings.json",
      "later.json",
      "sub/.codex/config.toml",
    ],
    ["confetti/a"],
  ],
  "links inside them": [
    "mkdir -p .git/hooks .claude && ln -s ../../check.sh .git/hooks/pre-commit && ln -s ../s.json .claude/settings.json",
    ["check.sh", "s.json"],
    ["other.sh"],
  ],
  "dots after a link": ["mkdir -p a/b && ln -s a/b deep && ln -s .git meta", ["deep/../meta/config"], [
    "a/../c",
  ]],
  "a git dir of another name": [
    "rm -rf .git && git init -q --bare store && echo 'gitdir: store' > .git && git init -q --bare sub/other",
    [".git", "store/config", "store/hooks/update", "sub/other/config"],
    ["sub/config"],
  ],
  "hooks and includes that the config names": [
    `git config core.hooksPath 'my #hooks' && git config includeIf.onbranch:x.path ../team.cfg &&
     printf '[Include] PATH = "more"\\\\\\n.cfg ; why\\r\\n[core]\\nfsmonitor = watch.sh' > team.cfg`,
    ["my #hooks/pre-commit", "team.cfg", "more.cfg", "watch.sh"],
    ["my/file", "other.cfg"],
  ],
  "hooks that the user's config names": ["git config --global core.hooksPath hooks", ["hooks/pre-push"], [
    "a",
  ]],
  "hooks of the repository above": [
    "mkdir app && git config core.hooksPath app/hooks",
    ["hooks/x"],
    ["x"],
    "app",
  ],
  "a worktree below a protected name": [
    `${COMMIT} && git worktree add -q .claude/worktrees/x && git config core.hooksPath hooks`,
    [".git", ".claude/settings.json", "hooks/pre-commit", "../../settings.json"],
    ["src/a.ts"],
    ".claude/worktrees/x",
  ],
  "a worktree inside the git dir": [
    `${COMMIT} && git worktree add -q .git/x`,
    [".git"],
    ["config"],
    ".git/x",
  ],
  "a session in a protected folder": ["mkdir -p .git/hooks", ["pre-commit"], [], ".git/hooks"],
  "a session in the home folder": [
    ":",
    [".bashrc", ".config/git/config", ".config/opencode/x"],
    ["notes"],
    "../home",
  ],
  "dotfiles that the home folder links to": ["ln -s ../repo/zshrc ~/.zshrc", ["zshrc"], ["vimrc"]],
  "settings that a variable has moved": [":", ["cx/config.toml"], ["cy/config.toml"], ".", {
    CODEX_HOME: "./cx",
  }],
  "a config that is a FIFO": ["mkfifo pipe && git config include.path ../pipe", ["pipe"], ["a"]],
};

for (const [name, [prepare, asked, approved, folder = ".", variables]] of Object.entries(TABLE)) {
  Deno.test(`approve-edits and ${name}`, async () => {
    const root = Deno.realPathSync(Deno.makeTempDirSync());
    try {
      const HOME = `${root}/home`;
      const { success, stderr } = await new Deno.Command("sh", {
        args: ["-c", `mkdir home && git init -q repo && cd repo && ${prepare}`],
        cwd: root,
        clearEnv: true,
        env: { HOME, PATH: Deno.env.get("PATH") },
      }).output();
      assert.ok(success, new TextDecoder().decode(stderr));
      const cwd = Deno.realPathSync(`${root}/repo/${folder}`);
      const env = { HOME, XDG_CONFIG_HOME: "", ...variables };
      assert.deepEqual([...asked, ...approved].filter((path) => isOrdinaryEdit([path], cwd, env)), approved);
    } finally {
      Deno.removeSync(root, { recursive: true });
    }
  });
}

Deno.test("approve-edits asks about a file named head only where git would read it as HEAD", () => {
  const cwd = Deno.realPathSync(Deno.makeTempDirSync());
  const { lstatSync } = Deno;
  try {
    for (const folder of ["bin", "src"]) Deno.mkdirSync(`${cwd}/${folder}`);
    Deno.writeTextFileSync(`${cwd}/src/a`, "");
    const heads = ["bin/head", "src/Head", "new/deep/head"];
    const approved = () =>
      [...heads, "bin/HEAD", "src/HE\u200cAD"].filter((path) => isOrdinaryEdit([path], cwd, { HOME: cwd }));
    assert.deepEqual(approved(), existsSync(`${cwd}/SRC`) ? [] : heads);
    assert.deepEqual([...Deno.readDirSync(`${cwd}/bin`)], []);

    // Every name here is in lower case, so this is how a disk that ignores case would answer.
    Deno.lstatSync = (path) =>
      lstatSync(path.startsWith(cwd) ? cwd + path.slice(cwd.length).toLowerCase() : path);
    assert.deepEqual(approved(), []);
  } finally {
    Deno.lstatSync = lstatSync;
    Deno.removeSync(cwd, { recursive: true });
  }
});

Deno.test("an edit's paths are found wherever an agent names them", () => {
  const at = (...paths) => paths.map((path) => ({ path }));
  const CALLS = [
    ["claude", { locations: at("a"), rawInput: { file_path: "b", content: "*** Move to: c" } }, ["a", "b"]],
    ["claude", { rawInput: { notebook_path: "a", new_source: "x" } }, ["a"]],
    ["opencode", { rawInput: { files: [{ filePath: "a", movePath: "b", relativePath: "up/b" }] } }, [
      "a",
      "b",
    ]],
    ["mine", { rawInput: { patchText: "*** Update File: a\n*** Move to: b\n+*** Move to: c" } }, ["a", "b"]],
    ["mine", { rawInput: { source: "a", destination: "b" } }, ["a", "b"]],
    ["codex", { locations: at("a"), content: at("b", "b") }, ["a", "b"]],
    ["codex", { locations: at("a", "moved"), content: at("a") }, []],
  ];
  for (const [harness, call, paths] of CALLS) assert.deepEqual(editedPaths(call, harness), paths);
});
