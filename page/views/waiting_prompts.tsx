/** The prompts that have been entered and have not run: queued, waiting for a host, on their way, or refused. */
import { useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { clip, inertLine } from "../../src/system/inert_text.ts";
import { Problem } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { call, heardOf, sessions } from "../state/daemon.ts";
import { notify, report } from "../state/notices.ts";
import { forget, resend, unsent } from "../state/outbox.ts";
import { draftOf } from "../state/saved.ts";
import { useRead } from "../state/use_call.ts";

export function Queue({ session }: { session: Session }) {
  const address = stableRef(session);
  const { value } = useRead(
    async (signal) => session.queued > 0 ? (await call("queue", { session: address }, signal)).queue : [],
    [session.queued, session.promptId],
  );
  const after = (change: Promise<{ session: Session; steered?: boolean }>) =>
    change.then(({ session, steered }) => {
      heardOf(session);
      if (steered === false) notify(`${session.harness} takes no prompt into this turn, so it stays queued`);
    }, report);
  return (
    <ul class="queue" aria-label="Queued prompts">
      {session.queued > 0 &&
        value?.filter(({ held }) => !held).map(({ promptId, text }) => (
          <li key={promptId} class="strip">
            <span class="hint">Queued</span>
            <span class="grow">{inertLine(clip(text, 300))}</span>
            <button
              type="button"
              class="quiet"
              onClick={() => after(call("queued_prompt", { session: address, promptId, steer: true }))}
            >
              Steer in
            </button>
            <button
              type="button"
              class="round"
              aria-label="Remove from the queue"
              onClick={() => after(call("queue", { session: address, remove: promptId }))}
            >
              <Icon name="close" />
            </button>
          </li>
        ))}
    </ul>
  );
}

export function UnsentPrompts({ address, onEdit }: { address: string; onEdit(files: File[]): void }) {
  const draft = draftOf(address);
  return (
    <>
      {unsent.value.filter(({ session }) => session === address).map((prompt) => (
        <div key={prompt.promptId} class={prompt.problem ? "unsent" : "unsent on-its-way"}>
          <p class="strip">
            <span class="hint">{prompt.problem ? "Not sent" : "Sending"}</span>
            <span class="grow">{inertLine(clip(prompt.text, 300))}</span>
            {prompt.problem && (
              <>
                <button
                  type="button"
                  class="quiet"
                  onClick={() => {
                    draft.value = [prompt.text, draft.value].filter(Boolean).join("\n");
                    if (prompt.files.length > 0) onEdit(prompt.files);
                    forget(prompt);
                  }}
                >
                  Edit
                </button>
                <button
                  type="button"
                  class="quiet"
                  onClick={() =>
                    resend(prompt)}
                >
                  Send again
                </button>
              </>
            )}
          </p>
          <Problem of={prompt.problem} />
        </div>
      ))}
    </>
  );
}

/** The prompts that this daemon keeps for a host's session. */
export function Outbox({ session }: { session: Session }) {
  const [address, [removals, setRemovals]] = [stableRef(session), useState(0)];
  const { value } = useRead(
    async (signal) =>
      session.host === null ? [] : (await call("outbox", { session: address }, signal)).prompts,
    [
      session.status,
      session.promptId,
      session.lastTurn?.promptId,
      session.queued,
      unsent.value.length,
      removals,
    ],
  );
  const remove = (promptId: string) =>
    call("outbox", { session: address, remove: promptId }).then(() => setRemovals(removals + 1), report);
  return (
    <ul class="queue" aria-label="Prompts that wait for the host">
      {value?.map(({ promptId, text, error }) => (
        <li key={promptId}>
          <p class="strip">
            <span class="hint">{error ? "Refused" : `Waits for ${session.host}`}</span>
            <span class="grow">{inertLine(clip(text, 300))}</span>
            <button type="button" class="round" aria-label="Withdraw it" onClick={() => remove(promptId)}>
              <Icon name="close" />
            </button>
          </p>
          <Problem of={error && { message: error.message, facts: {} }} />
        </li>
      ))}
    </ul>
  );
}

/** Every prompt of this browser's that has failed, since its session may not be open, or may be gone. */
export function FailedPrompts() {
  return (
    <>
      {unsent.value.filter(({ problem }) => problem).map((prompt) => (
        <article key={prompt.promptId} class="card">
          <h3>
            Not sent to {sessions.value.find((session) =>
              stableRef(session) === prompt.session
            )?.ref ??
              "a session that is gone"}
          </h3>
          <p class="note">{prompt.text}</p>
          <Problem of={prompt.problem} />
          <div class="pair">
            <button
              type="button"
              onClick={() => forget(prompt)}
            >
              Discard
            </button>
            <button type="button" onClick={() => resend(prompt)}>Send again</button>
          </div>
        </article>
      ))}
    </>
  );
}
