/** Prompts on their way to the daemon. Each keeps its id through an outage and a reload, so it runs once. */
import { signal } from "@preact/signals";
import { HOST_IS_DOWN, withRetry } from "../../src/client/retry.ts";
import { upload } from "../../src/client/upload.ts";
import { failedWith, Failure } from "../../src/protocol/failure.ts";
import { UPLOAD_CHUNK_BYTES } from "../../src/protocol/limits.ts";
import { call, heardOf } from "./daemon.ts";
import { notify } from "./notices.ts";
import { store, stored } from "./saved.ts";

/** One that is older when the page opens is not sent by itself, since the moment for it may have passed. */
const STALE_MS = 10 * 60_000;
const PREFIX = "unsent ";

export interface Unsent {
  promptId: string;
  session: string;
  text: string;
  steer?: boolean;
  /** Files are not stored, so after a reload these are empty objects. */
  files: File[];
  enteredAt: number;
  /** Why it is no longer being tried. */
  problem?: Failure;
}

export const unsent = signal<Unsent[]>([]);
/** The last send of each session, which the next one waits for. */
const sending = new Map<string, Promise<void>>();

export function forget({ promptId }: Unsent): void {
  unsent.value = unsent.value.filter((other) => other.promptId !== promptId);
  store(PREFIX + promptId, undefined);
}

function keep(prompt: Unsent): void {
  const others = unsent.value.filter(({ promptId }) => promptId !== prompt.promptId);
  unsent.value = [...others, prompt].sort((a, b) => a.enteredAt - b.enteredAt);
  store(PREFIX + prompt.promptId, { ...prompt, problem: undefined, ...prompt.problem && { enteredAt: 0 } });
}

export function send(session: string, text: string, { files = [] as File[], steer = false } = {}): void {
  resend({
    promptId: crypto.randomUUID(),
    session,
    text,
    files,
    steer: steer || undefined,
    enteredAt: Date.now(),
  });
}

export function resend(prompt: Unsent): void {
  keep({ ...prompt, problem: undefined });
  const sent = Promise.resolve(sending.get(prompt.session)).then(() => deliver(prompt));
  sending.set(
    prompt.session,
    sent.then(() => forget(prompt), (error) => keep({ ...prompt, problem: Failure.from(error) })),
  );
}

async function deliver({ promptId, session, text, steer, files }: Unsent): Promise<void> {
  const attachments = [];
  for (const file of files) {
    const read = async (offset: number) =>
      new Uint8Array(await file.slice(offset, offset + UPLOAD_CHUNK_BYTES).arrayBuffer());
    attachments.push({
      uploadId: await upload(call, session, { size: file.size, read }, {}),
      name: file.name,
      size: file.size,
    });
  }
  const params = {
    session,
    promptId,
    steer,
    prompt: [{ type: "text", text }],
    ...files.length > 0 && { attachments },
  };
  const sendOrLeave = () =>
    call("send", params).catch(async (error) => {
      if (files.length > 0 || !failedWith(error, ...HOST_IS_DOWN)) throw error;
      // A phone may close the page long before the host is back.
      await call("outbox_add", { session, promptId, prompt: params.prompt });
    });
  const { session: after, turnId } = await withRetry(sendOrLeave, {}) ?? {};
  if (!after) return;
  heardOf(after);
  if (steer && turnId === promptId && after.queued > 0) {
    notify(`${after.harness} takes no prompt into this turn, so it is queued`);
  }
}

/** Leaves a prompt to the person, once its daemon has said that it does not have it. */
async function holdUnlessSent(prompt: Unsent, why: string): Promise<void> {
  const { session, promptId } = prompt;
  keep({ ...prompt, enteredAt: 0 });
  const hasIt = async () =>
    (await call("queue", { session })).queue.some((queued) => queued.promptId === promptId) ||
    (await call("events", { session, promptId, limit: 1 })).events.length > 0;
  if (await withRetry(hasIt, {}).catch(() => false)) forget(prompt);
  else keep({ ...prompt, problem: new Failure("daemon.disconnected", why) });
}

/** Takes up what an earlier page left unsent. */
export function resumeUnsent(): void {
  const left = Object.keys(localStorage).flatMap((key) =>
    key.startsWith(PREFIX) && stored<Unsent>(key) || []
  );
  for (const prompt of left.sort((a, b) => a.enteredAt - b.enteredAt)) {
    if (unsent.peek().some(({ promptId }) => promptId === prompt.promptId)) continue;
    const why = prompt.files.length > 0
      ? "the page was closed while this was on its way, and its files were not kept"
      : Date.now() - prompt.enteredAt > STALE_MS && "this was left over when the page was closed";
    if (why) holdUnlessSent({ ...prompt, files: [] }, why);
    else resend(prompt);
  }
}
