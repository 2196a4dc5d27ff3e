/** A session's settings, name and tags, and killing it. */
import { useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import type { Params } from "../../src/protocol/methods.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { inertLine } from "../../src/system/inert_text.ts";
import { Form, Problem, Select, Sheet } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { call, heardOf } from "../state/daemon.ts";
import { useAction, useRead } from "../state/use_call.ts";

const LABELS = { model: "Model", effort: "Effort", mode: "Mode" } as const;

export function SessionSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const target = { session: stableRef(session) };
  const { value: info } = useRead((signal) => call("info", target, signal), [session.model]);
  const { run, problem, isBusy } = useAction();
  const [confirms, setConfirms] = useState(false);
  const change = (made: () => Promise<{ session: Session }>) =>
    run(async () => heardOf((await made()).session));
  const set = (settings: Omit<Params<"set">, "session">) =>
    change(() => call("set", { ...target, ...settings }));

  if (confirms) {
    return (
      <Sheet key="kill" title={`Kill ${session.ref}?`} onClose={onClose}>
        <p>Its agent ends, and waiting prompts are dropped. Its transcript and its files stay.</p>
        <Problem of={problem} />
        <button
          type="button"
          class="danger"
          disabled={isBusy}
          onClick={() => change(() => call("kill", target).then((killed) => (onClose(), killed)))}
        >
          Kill it
        </button>
        <button type="button" onClick={onClose}>Keep it</button>
      </Sheet>
    );
  }
  return (
    <Sheet title={session.ref} onClose={onClose}>
      <p class="hint">{inertLine([session.cwd, session.branch].filter(Boolean).join(" · "))}</p>
      <div class="pair">
        {(["model", "effort", "mode"] as const).map((setting) => {
          const now = session[setting] ?? "";
          const offered = info?.choices[setting].filter((value) =>
            setting !== "mode" || info.askingModes?.includes(value)
          ) ?? [];
          const choices = [...new Set([...offered, now])].map((value) => [value, value || "default"]);
          return choices.length > 1 &&
            (
              <Select
                key={setting}
                label={LABELS[setting]}
                value={now}
                choices={choices}
                onPick={(value) =>
                  set({ [setting]: value })}
              />
            );
        })}
      </div>
      <Form
        onDone={(form) => change(() => call("rename", { ...target, name: String(form.get("name")).trim() }))}
      >
        <div class="inline">
          <label class="field">
            <span>Name</span>
            <input type="text" name="name" required autocapitalize="none" defaultValue={session.name} />
          </label>
          <button type="submit">Rename</button>
        </div>
      </Form>
      <Form
        key={JSON.stringify(session.tags)}
        onDone={(form) => {
          const [key = "", value = ""] = String(form.get("tag")).trim().split(/=(.*)/);
          set({ tags: { [key]: value } });
        }}
      >
        <div class="inline">
          <label class="field">
            <span>Tag</span>
            <input type="text" name="tag" required autocapitalize="none" placeholder="key=value" />
          </label>
          <button type="submit">Add</button>
        </div>
      </Form>
      {Object.entries(session.tags).map(([key, value]) => (
        <p key={key} class="strip">
          <span class="grow">{inertLine(value ? `${key}=${value}` : key)}</span>
          <button
            type="button"
            class="round"
            aria-label={`Remove the tag ${key}`}
            onClick={() => set({ tags: { [key]: null } })}
          >
            <Icon name="close" />
          </button>
        </p>
      ))}
      <Problem of={problem} />
      {session.status !== "closed" && (
        <button
          type="button"
          class="quiet danger"
          onClick={() => setConfirms(true)}
        >
          Kill…
        </button>
      )}
    </Sheet>
  );
}
