/** What the fields of generated calls hold. Every path is in the test's world, and every address is one of its own. */
import { sh } from "../../support/git.ts";
import { UUIDS } from "./from_schema.ts";
import { ruleText } from "./rule_texts.ts";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPj/HwADBwIAMCbHYQAAAABJRU5ErkJggg==";

/** `makeOddFiles` makes the last two. */
export const ODD_NAMES = [
  "new",
  "new/../x",
  "src/file",
  "src/file/x",
  "a\0b",
  "a\nb",
  "\ud800",
  "n".repeat(300),
  "loop",
  "fifo",
];

/** Puts what is neither a file nor a folder into `folder`. */
export function makeOddFiles(machine, folder) {
  return sh(machine, folder, "ln -s loop loop && mkfifo fifo");
}

/**
 * The hints for `FromSchema`. `known` has the world's `sessions`, `folders`, `archive`, `hostUrl` and git `objects`,
 * and in `heard` the ids that answers have named, by their field.
 */
export function callHints(random, machine, known) {
  const { pick, chance } = random;
  const text = () => random.text();
  const among = (...values) => () => chance(0.85) ? pick(values) : text();
  const ifText = (make) => (schema) => schema.type === "string" && !schema.format ? make() : undefined;
  const heard = (field, ...more) => () => among(...known.heard[field].slice(-4), ...more)();
  const path = () =>
    chance(0.5) ? pick(known.folders) : `${pick(known.folders)}/${pick([...ODD_NAMES, text()])}`;
  const object = () => pick(known.objects);
  const rule = () => chance(0.6) ? pick(["Bash", "Bash(ls *)", "Bash(rm *)", "Read(a)"]) : ruleText(random);
  const block = () =>
    pick([
      { type: "text", text: pick(["hello", "shell true", "ask", "draw", text()]) },
      { type: "image", mimeType: "image/png", data: pick([PNG, text()]) },
      {
        type: pick(["text", "image", "resource", "resource_link", text()]),
        [pick(["text", "resource"])]: random.json(),
      },
    ]);
  const variables = () => ({ [`FUZZ_${text()}`]: text() });
  const prompt = (schema) =>
    schema.items?.type === "object" ? [block(), ...random.some(1, block)] : undefined;
  const each = (names, make) => Object.fromEntries(names.split(" ").map((name) => [name, make]));
  return {
    ...each("session fork", () => among(...known.sessions)()),
    ...each("cwd shellFolder prefix ca home additionalDirectories", ifText(path)),
    ...each("act allow ask deny rules", ifText(rule)),
    ...each(
      "text query message systemPrompt copy only optionId resume reason by",
      ifText(among("a", "src", "*")),
    ),
    ...each("promptId retryOf remove", ifText(heard("promptId", "p"))),
    ...each("head work commit ids recent", ifText(object)),
    ...each("setup command", ifText(() => pick(["true", "false", ""]))),
    ...each("address listen", ifText(() => pick(["127.0.0.1:0", "127.0.0.1:65536", "", "no address"]))),
    ...each("host dial to", ifText(() => pick(["box", "box", "box", "local", "nosuch"]))),
    ...each("mode modeId value", among("default", "yolo", "approve-all", "ask")),
    ...each("model effort", among("echo", "low")),
    path: (schema) => schema.maxLength && chance(0.5) ? path() : undefined,
    file: () => pick([known.archive, path(), path()]),
    url: () => pick([known.hostUrl, known.hostUrl, "", "no address", "ssh://-x"]),
    sessionId: () => pick([...known.heard.sessionId.slice(-4), "secret", "open"]),
    id: (schema) => schema.format ? pick([...UUIDS, ...known.heard.parcel.slice(-2)]) : heard("id")(),
    name: among("x", "y", "open", "box", "Test"),
    harness: () => pick(["demo", "demo", "demo", "nosuch", "constructor"]),
    preset: () => pick(["mine", "nosuch", "constructor"]),
    configId: among("mode", "model", "policy"),
    branch: among("b", "-b", "a..b", "master", "refs/heads/x"),
    data: ifText(among(PNG, PNG, btoa("text"))),
    size: () => pick([atob(PNG).length, 4, 0]),
    values: () => pick([{ colour: "red" }, { colour: text() }, { [text()]: [text()] }]),
    prompt,
    env: variables,
    // Without its `HOME`, an agent would write outside the world.
    shellEnv: () => ({ ...machine.env, ...chance(0.3) && variables() }),
  };
}

/** Calls that work, for the methods in which chance alone seldom gets far. `sessions` are as they are now. */
export function validCalls({ pick }, { repo, archive, heard }, sessions) {
  const [waiting, copy] = [pick(["secret", "open"]), pick(["copy", "box/far"])];
  const request = { session: waiting, id: sessions.find(({ ref }) => ref === waiting)?.pending[0]?.id };
  const checkout = { session: copy, cwd: repo };
  const parcel = { id: heard.parcel.at(-1) ?? UUIDS[0], offset: 0 };
  return {
    start: { cwd: repo },
    allow: { ...request, ...pick([{}, { relay: "person" }, { always: "session" }]) },
    deny: request,
    rule_suggest: request,
    answer: { session: "asker", values: { colour: "red" } },
    queued_prompt: { session: waiting, promptId: "p" },
    rule_add: { session: waiting, rules: pick([{ allow: ["Bash"] }, { ask: ["Read(a)"] }]) },
    rule_remove: { session: waiting, rules: { deny: ["Bash(rm *)"] } },
    diff: { session: copy, patch: true },
    undo: { session: copy },
    apply: checkout,
    pull: checkout,
    sync: checkout,
    stage: { id: pick(UUIDS), cwd: repo },
    move: pick([{ session: "copy", to: "box" }, { session: "box/far", to: "local" }]),
    export: { session: copy, file: `${archive}-${pick([1, 2, 3])}` },
    import: { file: archive, name: "imported" },
    parcel_read: parcel,
    outbox: { session: "box/far" },
    outbox_add: { session: "box/far", promptId: "p", prompt: [{ type: "text", text: "hello" }] },
  };
}
