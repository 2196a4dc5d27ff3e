/** The place to write, with the prompts that are queued or still on their way. */
import { useEffect, useRef, useState } from "preact/hooks";
import { cancelPrompt } from "../../src/client/cancel_prompt.ts";
import { failedPrompt, failedTurnOf } from "../../src/client/failed_prompt.ts";
import { stableRef } from "../../src/client/follow.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { MAX_ATTACHED } from "../../src/protocol/limits.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { acpmux } from "../../src/system/shell_words.ts";
import { Icon } from "../parts/icon.tsx";
import { call, heardOf, link } from "../state/daemon.ts";
import { notify, report } from "../state/notices.ts";
import { send } from "../state/outbox.ts";
import { draftOf, store, stored } from "../state/saved.ts";
import { Outbox, Queue, UnsentPrompts } from "./waiting_prompts.tsx";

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
    store(`picked ${address}`, all.length > 0 ? all.map(({ name }) => name) : undefined);
    setFiles(all);
  }
  useEffect(() => {
    const lost = !picked.has(address) && stored<string[]>(`picked ${address}`);
    if (!lost) return;
    pick([]);
    notify(`A reload keeps no files. Attach ${lost.join(", ")} again`);
  }, []);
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
      <>
        <UnsentPrompts address={address} onEdit={pick} />
        <p class="strip">
          <span class="grow">It has been killed. Its transcript stays.</span>
          <button type="button" onClick={() => reopen().then(({ session }) => heardOf(session), report)}>
            Open again
          </button>
        </p>
      </>
    );
  }
  return (
    <>
      <Queue session={session} />
      <Outbox session={session} />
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
