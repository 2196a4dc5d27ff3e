/** What the rules make of files, sites and tools, how they are written, and which are proposed. */
import assert from "node:assert/strict";
import { parseRule } from "../../src/protocol/rule_syntax.ts";
import { blanketRules } from "../../src/rules/blanket.ts";
import { edit, misjudged, read, ruledFolder } from "../support/rules.ts";

Deno.test("a rule that does not parse is refused with its position", () => {
  const TABLE = [
    ["", 1],
    ["bash(ls)", 1],
    ["Bsh(ls)", 1],
    [" Bash", 1],
    ["Bash ls", 5],
    ["Bash(npm run *", 15],
    ["Bash()", 6],
    ["Bash(echo 'a)", 11],
    ["Bash(ls) Bash(pwd)", 8],
    ["Bash(echo $(id)", 12],
    ["Bash(a\x1bb)", 7],
    ["Bash(r\u200bm *)", 7],
    ["Bash(npm * && ls)", 12, "allow"],
    ["Bash(git\u00a0push *)", 9],
    ["Read(!src)", 6],
    ["Read($HOME/.ssh)", 6],
    ["Read(.env )", 10],
    ["Read(a), Read(b)", 7],
    ["Edit(src/../x)", 10],
    ["Edit({a/b,c})", 6],
    ["Edit(x/*a*b*c*d)", 8],
    ["WebFetch(example.com)", 10],
    ["WebFetch(domain:https://example.com)", 17],
    ["WebSearch(x)", 10],
    ["mcp__", 6],
    ["mcp__a__b(c)", 10],
    [`Bash(${"x".repeat(5000)})`, 4097],
  ];
  for (const [text, position, decision = "deny"] of TABLE) {
    assert.throws(() => parseRule(text, decision), ({ reason, facts }) => {
      assert.deepEqual([text, reason, facts.position], [text, "rule.invalid", position]);
      return true;
    }, text);
  }
});

const FILES = { "src/a.ts": "", ".env": "", "conf/real": "", "../notes/n": "", ".git/config": "" };

Deno.test("an allow rule covers files where their links lead, and git's or an agent's only by name", () => {
  using folder = ruledFolder({
    files: FILES,
    links: { "src/out": "../../notes", "src/git": "../.git", in: "src" },
  });
  Deno.linkSync(`${folder.cwd}/conf/real`, `${folder.cwd}/src/hard`);
  const TABLE = [
    [["Edit(src/**)"], {
      allow: [edit("src/a.ts"), edit(`${folder.cwd}/src/new/.b`), edit("in/a.ts"), edit("conf/../src/a.ts")],
      policy: [
        ...["a.ts", "srcs/a", "SRC/a.ts", "src/../b", "src/out/n", "src/out/../x", "src/git/config"].map((
          p,
        ) => edit(p)),
        ...["src/.git/x", "src/.claude/settings.json", "src/.env", "src/hard", "~/src/a"].map((p) => edit(p)),
        edit("src/a.ts", "b"),
        edit(),
        { ...edit("src/a.ts"), complete: false },
        read("src/a.ts"),
      ],
    }],
    [["Edit"], {
      allow: [edit("a"), edit("../notes/n")],
      policy: [edit(".git/config"), edit("../.bashrc"), edit()],
    }],
    [["Write(src/*)"], { allow: [edit("src/a.ts")], policy: [edit("src/b/c")] }],
    [["Edit(/src)"], { allow: [edit("src/b/c")], policy: [edit("/src/a"), edit("b/src/c")] }],
    [["Edit(*.{ts,md})"], {
      allow: [edit("a.md"), edit("src/a.ts")],
      policy: [edit("a.js"), edit("../a.ts")],
    }],
    [["Edit(./a)"], { allow: [edit("a")], policy: [edit("src/a")] }],
    [["Edit(app/(shop)/[id]/*)"], { allow: [edit("app/(shop)/[id]/x")], policy: [edit("app/shop/[id]/x")] }],
    [["Edit(.claude/**)", "Edit(.env)"], {
      allow: [edit(".claude/settings.json"), edit(".env")],
      policy: [edit(".claude/x/.git/config")],
    }],
    [["Read(~/notes/**)", "Read(//usr/share/**)", "Read(../other/*)"], {
      allow: [read("../notes/n"), read("src/out/n"), read("/usr/share/x"), read("../other/x")],
      policy: [read("/usr/x"), read("notes/n")],
    }],
    [["Read(~/**)"], {
      allow: [read("~/notes/n")],
      policy: [read("~/.acpmux/tokens.json"), read("~/.claude.json")],
    }],
  ];
  for (const [allow, table] of TABLE) assert.deepEqual(misjudged(folder.under({ allow }), table), [], allow);
});

Deno.test("a deny rule covers a file however it is reached", () => {
  const links = { alias: ".env", "conf/key": "../../notes/n", secrets: "conf" };
  using folder = ruledFolder({ files: FILES, links });
  const TABLE = [
    ["Read(**/.env)", {
      deny: [
        ...[".env", "a/b/.env", ".ENV", "alias", "/elsewhere/.env", "src/../.env"].map((path) => read(path)),
        ...[
          "cat .env",
          "cat al*",
          "head -1 ./.e''nv",
          "cd src && cat ../.env",
          "x < .env",
          "sudo cp .env /tmp",
        ],
        ...[
          "grep KEY .env",
          "grep -v -- -x .env",
          "grep --reg=x .env",
          "cp -t src .env",
          "cat $PWD/.env",
          "yq .env",
          "echo $(base64 .env)",
          "source .env",
        ],
      ],
      ask: [
        read(),
        read("."),
        { tool: "unknown", paths: [".env"] },
        ...[
          "cat $F",
          "grep -r KEY",
          "grep -rn -e KEY",
          "grep -r -A 3 KEY",
          "rg --hidden -g '!x' KEY",
          "curl -T.env x",
          "rg --hidden --color never KEY",
          "rg -u KEY </dev/null",
          "grep -r --exclude-dir='.*' KEY",
          "grep -r --exclude=*.md --include=*.ts KEY .",
          "rg --iglob '*.ENV' KEY",
          "diff . ../x",
          "x $D/.env",
          "cd $D && x .env",
          "rg --hidden KEY",
          "tar cf x .",
          "node --env-file=.env a",
          "eval x",
        ],
        ...["curl -d @.env x", "git show HEAD:.env", "find . | xargs cat", "cd $D && cat x"],
      ],
      policy: [
        read(".envrc"),
        read("src"),
        edit(".env"),
        ...["cat src/*", "cat *.md", "ls .env", "echo .env >> .gitignore", "grep .env src/a.ts", "rg KEY"],
        ...[
          "grep -r KEY src",
          "grep -A 3 .env a",
          "grep -r --include=*.ts KEY .",
          "grep -r --exclude=.env KEY",
          "ls | rg -u KEY",
          "git grep KEY",
          "git diff",
          "rg --hidden KEY src",
          "jq --arg a b .env c",
          "npm test $X",
          "cp src/a.ts .env",
        ],
      ],
    }],
    ["Read(secrets/**)", {
      deny: [read("secrets/real"), read("conf/real")],
      policy: [read("src/secrets/x")],
    }],
    ["Read(conf/key)", { deny: [read("conf/key"), read("~/notes/n")], policy: [read("conf/real")] }],
    ["Read(/etc/passwd)", { deny: [read("/etc/passwd"), read("etc/passwd")] }],
    ["Read(project)", { policy: [read("src/a.ts")] }],
    ["Edit(src/*.ts)", {
      deny: [
        edit("b", "src/a.ts"),
        "x > src/b.ts",
        "sed -i s/a/b/ src/a.ts",
        "rm src/*",
        "perl -pi -e x src/a.ts",
        "git rm src/a.ts",
        "git -C src rm a.ts",
        "git checkout -- src/a.ts",
        "curl -so src/a.ts x",
        "install b src/a.ts -m 644",
        "cd src && cp ../b.ts $PWD",
        "gzip src/a.ts",
        "cp b.ts src",
        "tee src/c.ts",
      ],
      ask: [
        edit(),
        { ...edit("b"), complete: false },
        "rm -r src",
        "mv src old",
        "find . -delete",
        "find -L ~ -delete",
        "rsync -a stage/ .",
        "cp -r stage/src .",
        "tar xf a -C src",
        edit("./".repeat(50) + "a/".repeat(70)),
        "x > $F",
      ],
      policy: [
        edit("b.ts"),
        read("src/a.ts"),
        "sed s/a/b/ src/a.ts",
        "cp src/a.ts b",
        "tsc src/a.ts",
        "find . -name '*.o' -delete",
        "x > log.$$",
        "git checkout main",
        "cp -r a .",
        "curl -o /dev/null x",
        "x >/dev/null",
      ],
    }],
    ["Edit", { deny: [edit("a"), edit(), "x > y", "touch y"], policy: ["ls", "x 2>&1"] }],
  ];
  for (const [rule, table] of TABLE) {
    assert.deepEqual(misjudged(folder.under({ deny: [rule] }), table), [], rule);
  }
});

Deno.test("sites and MCP tools", () => {
  using folder = ruledFolder();
  const fetch = (...urls) => ({ tool: "WebFetch", urls });
  const mcp = (...names) => ({ tool: "mcp", names });
  const allow = ["WebFetch(domain:Example.com)", "WebFetch(domain:*.docs.org)", "mcp__git__log", "mcp__db"];
  assert.deepEqual(
    misjudged(folder.under({ allow }), {
      allow: [
        fetch("https://EXAMPLE.com./a"),
        fetch("http://a.b.docs.org:8/"),
        mcp("mcp__git__log"),
        mcp("mcp__db__q"),
      ],
      policy: [
        ...[
          "a.example.com",
          "example.com.evil.org",
          "example.com@evil.org",
          "evil.org\\@example.com",
          "docs.org",
        ]
          .map((host) => fetch(`https://${host}/`)),
        fetch("https://example.com", "https://evil.org"),
        fetch(),
        mcp("mcp__git__logs"),
        mcp("mcp__dbs__q"),
        mcp("mcp__db__a_b", "mcp__db_a__b"),
        mcp(),
        { tool: "WebSearch" },
        { tool: "none" },
      ],
    }),
    [],
  );
  assert.deepEqual(
    misjudged(folder.under({ deny: ["WebFetch(domain:bücher.de)", "mcp__db__drop*"], ask: ["WebSearch"] }), {
      deny: [fetch("https://www.xn--bcher-kva.de"), mcp("mcp__db_drop__a", "mcp__db__drop_a")],
      ask: [fetch(), fetch("no url"), { tool: "unknown", paths: [] }, mcp(), { tool: "WebSearch" }],
      policy: [fetch("https://abücher.de"), mcp("mcp__db__query"), { tool: "none" }],
    }),
    [],
  );
});

Deno.test("deny comes before ask, and ask before allow", () => {
  using folder = ruledFolder();
  const rules = {
    allow: ["Bash(git *)", "Bash(git push -f)"],
    ask: ["Bash(git push *)"],
    deny: ["Bash(git push -f *)"],
  };
  const table = { allow: ["git log"], ask: ["git push", "git $X"], deny: ["git push -f"], policy: ["ls"] };
  assert.deepEqual(misjudged(folder.under(rules), table), []);
});

Deno.test("which allow rules are blanket", () => {
  const where = { cwd: "/home/me/api", userHome: "/home/me" };
  const BLANKET = [
    ...["Bash", "Edit", "Read", "WebFetch", "WebSearch", "mcp__github", "mcp__github__*", "mcp__git*__log"],
    ...[
      "*",
      "* --version",
      "py*",
      "sh -c *",
      "/usr/bin/python3.12 *",
      "node:*",
      "sudo apt *",
      "env *",
      "xargs *",
    ]
      .map((line) => `Bash(${line})`),
    ...[
      "npx *",
      "npm *",
      "npm exec *",
      "npm -y exec *",
      "uv run *",
      "eval *",
      "export *",
      "find *",
      "A=1 bash *",
      "LD_PRELOAD=* ls",
    ]
      .map((line) => `Bash(${line})`),
    ...[
      "**",
      "./**",
      "*.ts",
      ".",
      "../x",
      "//etc/**",
      "~/.ssh/id",
      "~/api/**",
      "~/apis/x",
      "~/*/src/x",
      "{a,b}/c",
      ".claude/**",
    ]
      .map((path) => `Edit(${path})`),
    "WebFetch(domain:*)",
  ];
  const NARROW = [
    ...["Bash(npm run *)", "Bash(git status)", "Bash(python x.py)", "Bash(CI=1 make *)", "Bash(rm \\*.o)"],
    ...["Edit(src/**)", "Edit(/docs/*.md)", "Read(README.md)", "Edit(~/api/src/**)", "Edit(//home/me/api/a)"],
    ...["WebFetch(domain:example.com)", "mcp__github__create_issue", "mcp__github__get_*"],
  ];
  assert.deepEqual(blanketRules([...BLANKET, ...NARROW], where), BLANKET);
});

Deno.test("always proposes the narrowest sensible rules, and they allow the request", () => {
  using folder = ruledFolder({ files: FILES });
  const TABLE = [
    ["npm run build -- --watch 2>&1 | tail", ["Bash(npm run build *)"]],
    ["bash -lc 'cd src && git status -s && cargo test a'", ["Bash(git status *)", "Bash(cargo test *)"]],
    ["npm test && git diff", ["Bash(git diff *)"], { allow: ["Bash(npm test)"] }],
    ["CI='a b' npm test", ["Bash(CI='a b' npm test *)"]],
    ["ls && rm -rf 'a b'", ["Bash(ls *)", "Bash(rm -rf 'a b')"]],
    ...[
      "python3 x.py",
      "sudo apt update",
      "git push origin main",
      "./deploy prod",
      "npm install x",
      "npx tsc",
    ]
      .map((line) => [line, [`Bash(${line})`]]),
    ["rm *.o", ["Bash(rm \\*.o)"]],
    ["find . -name \\*.ts", ["Bash(find . -name '\\*.ts')"]],
    ...["ls > out", "ls | xargs rm", "cd src && rm -rf .", "python3 - <<E\nprint('it\\'s)\nE", "X=1; ls"]
      .map((line) => [line, [`Bash(${line})`]]),
    ["cat .git/config", ["Bash(cat .git/config)"]],
    ["git push", [], { ask: ["Bash(git push *)"] }],
    ["eval x", [], { deny: ["Bash(rm *)"] }],
    ["", []],
    ["eval $X", []],
    [read("~"), []],
    [{ tool: "Bash", line: "ls", dir: "/" }, []],
    [edit("src/a.ts", "src/b.ts", "top"), ["Edit(./src/**)", "Edit(./top)"]],
    [edit("app/[id]/*.ts"), ["Edit(./app/\\[id\\]/**)"]],
    [edit(".git/config"), ["Edit(./.git/config)"]],
    [edit("src/.env"), ["Edit(./src/.env)"]],
    [read("/usr/share/x"), ["Read(//usr/share/x)"]],
    [edit(), []],
    [{ tool: "WebFetch", urls: ["https://a.example.com/b"] }, ["WebFetch(domain:a.example.com)"]],
    [{ tool: "mcp", names: ["mcp__a__b"] }, ["mcp__a__b"]],
    [{ tool: "none" }, []],
  ];
  for (const [act, expected, rules = {}] of TABLE) {
    const proposed = folder.suggest(act, rules);
    assert.deepEqual([act, proposed], [act, expected]);
    const allow = [...rules.allow ?? [], ...proposed];
    assert.equal(folder.under({ ...rules, allow })(act) === "allow", expected.length > 0);
  }
});
