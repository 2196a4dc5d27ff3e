/** One decision under 1,000 rules, in this process. */
import assert from "node:assert/strict";
import { edit, ruledFolder } from "../support/rules.ts";
import { medians, report } from "./measure.ts";

const several = (count, make) => Array.from({ length: count }, (_, at) => make(at));

export async function rules() {
  using folder = ruledFolder({
    files: { "src/a.ts": "", ".git/HEAD": "ref: refs/heads/main", ".git/config": "" },
  });
  // The rules that decide come last.
  const decide = folder.under({
    deny: [
      ...several(200, (at) => `Bash(danger${at} --force *)`),
      ...several(100, (at) => `Read(**/secret${at}.*)`),
      ...several(97, (at) => `Edit(generated${at}/**)`),
    ],
    allow: [
      ...several(400, (at) => `Bash(tool${at} run *)`),
      ...several(200, (at) => `Edit(package${at}/**/*.ts)`),
      ...["Bash(npm run *)", "Bash(git status *)", "Edit(src/**)"],
    ],
  });
  const acts = {
    "a line of three commands, allowed": ["npm run build && git status -s 2>&1 | tail -5", "allow"],
    "a command that no rule covers": ["curl -s example.com", "policy"],
    "an edit, allowed": [edit("src/a.ts"), "allow"],
  };
  const works = Object.entries(acts).map((
    [name, [act, decision]],
  ) => [name, () => assert.equal(decide(act), decision)]);
  for (const [name, ms] of Object.entries(await medians(Object.fromEntries(works), 10, 200))) {
    report(name, ms, "ms", { most: 1 });
  }
}
