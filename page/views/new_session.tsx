/** New session: a form that offers only what the chosen machine accepts. */
import { stableRef, withRetry } from "../../src/client/follow.ts";
import { startOffers } from "../../src/client/start_offers.ts";
import { generateName, type Policy, POLICY_BRIEFS, refOf } from "../../src/protocol/vocabulary.ts";
import { inertLine } from "../../src/system/inert_text.ts";
import { Bar, Form, Problem, Select } from "../parts/basics.tsx";
import { sessionPath } from "../paths.ts";
import { call, fleet, heardOf, link, sessions } from "../state/daemon.ts";
import { send } from "../state/outbox.ts";
import { go } from "../state/route.ts";
import { saved } from "../state/saved.ts";
import { useAction, useRead } from "../state/use_call.ts";
import type { Start } from "../../src/protocol/methods.ts";
import type { Session } from "../../src/protocol/shapes.ts";

const EMPTY = { host: "", harness: "", model: "", preset: "", policy: "", cwd: "", name: "", prompt: "" };
type Field = keyof typeof EMPTY;
const MAX_FOLDERS = 8;

/** Starts a session. If the answer is lost it asks again by name, so that there is never a second one. */
async function startOnce(start: Start): Promise<Session> {
  const name = start.name ?? generateName(start.harness);
  const isTaken = sessions.value.some(({ ref }) => ref === refOf(start.host, name));
  let attempts = 0;
  const attempt = () => call("start", { ...start, name, ensure: attempts++ > 0 && !isTaken || undefined });
  return (await withRetry(attempt, { failIfUnsent: true })).session;
}

export function NewSession() {
  const form = saved("new session", EMPTY);
  const set = (change: Partial<typeof EMPTY>) => form.value = { ...form.value, ...change };
  const hosts = fleet.value?.hosts.filter(({ connected }) => connected) ?? [];
  const host = fleet.value?.hosts.find(({ name }) => name === form.value.host);
  const { value, problem: offersProblem } = useRead(
    async () => ({ ...await startOffers(call, host), host: host?.name }),
    [host?.name],
  );
  const offers = value?.host === host?.name ? value : undefined;
  const { run, problem, isBusy } = useAction();

  const among = (field: Field, choices: string[][]) => ({
    choices,
    value: choices.find(([value]) => value === form.value[field])?.[0] ?? choices[0]?.[0] ?? "",
    onPick: (value: string) => set({ [field]: value }),
  });
  const preset = among("preset", [["", "None"], ...offers?.presets.map(({ name }) => [name]) ?? []]);
  const unset = preset.value ? "The preset's" : "Default";
  const harness = among("harness", [
    ...preset.value ? [["", unset]] : [],
    ...offers?.agents.map(({ name }) => [name]) ?? [],
  ]);
  const models = offers?.agents.find(({ name }) => name === harness.value)?.models ?? [];
  const model = among("model", [["", unset], ...models.map((model) => [model])]);
  const policies = offers?.policies.toSorted((a, b) => Number(b === "ask") - Number(a === "ask")) ?? [];
  const policy = among("policy", [
    ...preset.value ? [["", unset]] : [],
    ...policies.map((policy) => [policy]),
  ]);
  const roots = offers?.roots ?? [];
  // A host takes only its roots. This machine also takes a folder that has a session.
  const inUse = sessions.value.filter((session) => session.host === null && !host && !session.changes).map((
    { cwd },
  ) => cwd);
  const folders = [...new Set([...roots, ...inUse.filter((cwd) => !/\/scratch\/[^/]+$/.test(cwd))])].slice(
    0,
    MAX_FOLDERS,
  );

  const start = (cwd = form.value.cwd) =>
    run(async () => {
      const { name, prompt } = set({ cwd });
      const given = {
        host: host?.name,
        harness: harness.value,
        model: model.value,
        preset: preset.value,
        policy: policy.value,
        cwd,
        name,
      };
      const options = Object.fromEntries(
        Object.entries(given).flatMap(([key, value]) => value?.trim() ? [[key, value.trim()]] : []),
      );
      const session = await startOnce({
        ...options,
        showsQuestions: true,
        command: { verb: "new", detach: true },
      });
      heardOf(session);
      if (prompt.trim() !== "") send(stableRef(session), prompt);
      set({ name: "", prompt: "" });
      go(sessionPath(stableRef(session)));
    });
  const typed = (field: Field) => ({
    value: form.value[field],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      set({ [field]: currentTarget.value }),
  });
  const tryCwd = problem?.facts.tryCwd;

  return (
    <section class="pane">
      <Bar title="New session" />
      <div class="scroll">
        <div class="column">
          <Form onDone={() => start()}>
            <label class="field">
              <span>Prompt</span>
              <textarea rows={3} placeholder="What should it do?" {...typed("prompt")} />
            </label>
            <div class="pair">
              <Select
                label="Host"
                value={host?.name ?? ""}
                choices={[
                  ["", "This machine"],
                  ...hosts.map(({ name }) => [name]),
                  ...host && !host.connected ? [[host.name, `${host.name} (down)`]] : [],
                ]}
                onPick={(host) => set({ host, cwd: "" })}
              />
              <Select label="Agent" {...harness} />
              {preset.choices.length > 1 && <Select label="Preset" {...preset} />}
              {models.length > 0 && <Select label="Model" {...model} />}
              <Select label="Policy" {...policy} />
              <label class="field">
                <span>Name</span>
                <input type="text" placeholder="Generated" autocapitalize="none" {...typed("name")} />
              </label>
            </div>
            <p class="hint">
              {inertLine(
                offers?.presets.find(({ name }) => name === preset.value)?.description ??
                  POLICY_BRIEFS[policy.value as Policy] ?? "",
              )}
            </p>
            <label class="field">
              <span>Folder</span>
              <input
                type="text"
                autocapitalize="none"
                spellcheck={false}
                placeholder={host?.servedAs === "remote" ? "One in a root of the host" : "A new empty one"}
                {...typed("cwd")}
              />
            </label>
            <div class="chips">
              {folders.map((folder) => (
                <button
                  key={folder}
                  type="button"
                  aria-pressed={folder === form.value.cwd}
                  onClick={() => set({ cwd: folder })}
                >
                  {inertLine(folder)}
                </button>
              ))}
            </div>
            <Problem of={problem ?? offersProblem}>
              {typeof tryCwd === "string" && (
                <button type="button" onClick={() => start(tryCwd)}>
                  Start in {inertLine(tryCwd)} instead
                </button>
              )}
            </Problem>
            <button type="submit" class="primary" disabled={isBusy || !offers || link.value !== "up"}>
              {isBusy ? "Starting…" : "Start"}
            </button>
          </Form>
        </div>
      </div>
    </section>
  );
}
