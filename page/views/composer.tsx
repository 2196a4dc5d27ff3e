/** The place to write, with the prompts that are queued or still on their way. */
import { useRef, useState } from "preact/hooks";
import { cancelPrompt } from "../../src/client/cancel_prompt.ts";
import { failedPrompt, failedTurnOf } from "../../src/client/failed_prompt.ts";
import { stableRef } from "../../src/client/follow.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { MAX_ATTACHED } from "../../src/protocol/limits.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { clip, inertLine } from "../../src/system/inert_text.ts";
import { acpmux } from "../../src/system/shell_words.ts";
import { Problem } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { call, heardOf, link } from "../state/daemon.ts";
import { notify, report } from "../state/notices.ts";
import { forget, resend, send, unsent } from "../state/outbox.ts";
import { draftOf } from "../state/saved.ts";
import { useRead } from "../state/use_call.ts";

const hasKeyboard = matchMedia("(hover: hover) and (pointer: fine)");
/** The files that have been picked for each session's next prompt. */
const picked = new Map<string, File[]>();

async function retry(session: Session): Promise<void> {
  const failed = await failedPrompt(call, session, { giveUpMs: 0 });
  if (!failed) return;
  // The id follows from the turn, so that two taps or two devices run it once.
  const promptId = `retry-${failedTurnOf(session)?.since}`;
  heardOf(
    (await call("send", {
      session: stableRef(session),
      prompt: failed.content,
      retryOf: failed.of,
      promptId,
    })).session,
  );
}

async function cancel(session: Session): Promise<void> {
  if (session.promptId === null || await cancelPrompt(call, stableRef(session), session.promptId)) return;
  const facts = { try: acpmux("cancel", session.ref, "--force") };
  throw new Failure("agent.timeout", "the agent has been told to stop, and has not", facts);
}

export function Composer({ session }: { session: Session }) {
  const address = stableRef(session);
  const [draft, picker] = [draftOf(address), useRef<HTMLInputElement>(null)];
  const [files, setFiles] = useState(picked.get(address) ?? []);
  const isBusy = session.status === "running" || session.status === "waiting";
  const isEmpty = draft.value.trim() === "" && files.length === 0;

  function pick(all: File[]): void {
    if (
      all.length > MAX_ATTACHED.files || all.reduce((sum, { size }) => sum + size, 0) > MAX_ATTACHED.bytes
    ) {
      return notify(`A prompt takes ${MAX_ATTACHED.files} files and ${MAX_ATTACHED.bytes >> 20} MiB at most`);
    }
    picked.set(address, all);
    setFiles(all);
  }
  function take(event: Event, given?: FileList | null): void {
    if (!given?.length) return;
    event.preventDefault();
    pick([...files, ...given]);
  }
  function submit(steer: boolean): void {
    if (isEmpty) return;
    send(address, draft.value.trim() ? draft.value : "See what is attached.", { files, steer });
    draft.value = "";
    pick([]);
  }

  if (session.status === "closed") {
    const reopen = () => call("start", { host: session.host ?? undefined, name: session.name, ensure: true });
    return (
      <p class="strip">
        <span class="grow">It has been killed. Its transcript stays.</span>
        <button type="button" onClick={() => reopen().then(({ session }) => heardOf(session), report)}>
          Open again
        </button>
      </p>
    );
  }
  return (
    <>
      <Queue session={session} />
      <UnsentPrompts address={address} onEdit={(files) => pick(files)} />
      {!isBusy && failedTurnOf(session)?.promptId === (session.lastTurn?.promptId ?? null) && (
        <p class="strip">
          <span class="grow">The last turn did not finish.</span>
          <button type="button" class="quiet" onClick={() => retry(session).catch(report)}>Retry</button>
        </p>
      )}
      {files.map((file, at) => (
        <p key={at} class="strip">
          <Icon name="attach" />
          <span class="grow">{file.name}</span>
          <button
            type="button"
            class="round"
            aria-label={`Remove ${file.name}`}
            onClick={() => pick(files.toSpliced(at, 1))}
          >
            <Icon name="close" />
          </button>
        </p>
      ))}
      <div
        class="composer"
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => take(event, event.dataTransfer?.files)}
      >
        <input
          type="file"
          multiple
          hidden
          ref={picker}
          onChange={(event) => {
            take(event, event.currentTarget.files);
            event.currentTarget.value = "";
          }}
        />
        <button
          type="button"
          class="round"
          aria-label="Attach a photo or a file"
          onClick={() => picker.current!.click()}
        >
          <Icon name="attach" />
        </button>
        <textarea
          aria-label="Prompt"
          placeholder={isBusy ? "Queue or steer" : "Write a prompt"}
          rows={Math.min(6, draft.value.split("\n").length)}
          value={draft.value}
          onInput={({ currentTarget }) => draft.value = currentTarget.value}
          onFocus={() => session.asleep && call("wake", { session: address }).catch(() => {})}
          onPaste={(event) => take(event, event.clipboardData?.files)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard.matches) return;
            event.preventDefault();
            submit(isBusy && (event.ctrlKey || event.metaKey));
          }}
        />
        {isBusy && !isEmpty && (
          <button type="button" class="quiet" onClick={() => submit(true)}>
            Steer
          </button>
        )}
        {isBusy && isEmpty && (
          <button
            type="button"
            class="round"
            aria-label="Cancel the turn"
            disabled={link.value !== "up"}
            onClick={() => cancel(session).catch(report)}
          >
            <Icon name="stop" />
          </button>
        )}
        <button
          type="button"
          class="round primary"
          aria-label={isBusy ? "Queue" : "Send"}
          disabled={isEmpty}
          onClick={() => submit(false)}
        >
          <Icon name="send" />
        </button>
      </div>
    </>
  );
}

function Queue({ session }: { session: Session }) {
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

function UnsentPrompts({ address, onEdit }: { address: string; onEdit(files: File[]): void }) {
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
