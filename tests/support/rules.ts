/** Judging acts by rules in a throw-away folder, with no daemon. */
import { dirname } from "node:path";
import { judge, readAct, ruleSetOf, suggestRules } from "../../src/rules/engine.ts";

/** A session's folder in a home of its own. `files` has texts by path, and `links` has targets. */
export function ruledFolder({ files = {}, links = {} } = {}) {
  const userHome = Deno.realPathSync(Deno.makeTempDirSync());
  const cwd = `${userHome}/project`;
  Deno.mkdirSync(cwd);
  for (const [path, content] of Object.entries({ ...files, ...links })) {
    Deno.mkdirSync(dirname(`${cwd}/${path}`), { recursive: true });
    if (path in links) Deno.symlinkSync(content, `${cwd}/${path}`);
    else Deno.writeTextFileSync(`${cwd}/${path}`, content);
  }
  const place = { cwd, userHome, env: { HOME: userHome } };
  const read = (act) => readAct(typeof act === "string" ? { tool: "Bash", line: act } : act, place);
  const set = (rules) => ruleSetOf([{ scope: "session", rules }]);
  return {
    ...place,
    /** A test of acts, or of command lines: `allow`, `ask`, `deny`, or `policy` when no rule decides. */
    under(rules) {
      const parsed = set(rules);
      return (act) => judge(read(act), parsed, place).decision ?? "policy";
    },
    suggest: (act, rules = {}) => suggestRules(read(act), set(rules), place).rules,
    [Symbol.dispose]: () => Deno.removeSync(userHome, { recursive: true }),
  };
}

export const edit = (...paths) => ({ tool: "Edit", paths, complete: paths.length > 0 });
export const read = (...paths) => ({ tool: "Read", paths, complete: paths.length > 0 });

/** The rows of `{ EXPECTED: [ACT…] }` that are decided otherwise, each with what it got. */
export function misjudged(decide, table) {
  return Object.entries(table).flatMap(([expected, acts]) =>
    acts.flatMap((act) => decide(act) === expected ? [] : [[act, decide(act), `not ${expected}`]])
  );
}
