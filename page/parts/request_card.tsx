/** A request or a question, whole, with what answers it. Its size never changes. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import { failedWith, type Failure } from "../../src/protocol/failure.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { inert, inertLine } from "../../src/system/inert_text.ts";
import { requestBody } from "../../src/transcript/call_lines.ts";
import { sessionPath } from "../paths.ts";
import { type Card, stateOfCard } from "../state/cards.ts";
import { call, heardOf, link, sessions } from "../state/daemon.ts";
import { report } from "../state/notices.ts";
import { draftOf, store } from "../state/saved.ts";
import { useAction, useRead } from "../state/use_call.ts";
import { Form, Lines, Problem, Sheet } from "./basics.tsx";
import { QuestionFields, valuesIn } from "./question_fields.tsx";
import { useArmed } from "../state/arming.ts";
import { useSeenWhole } from "./seen_whole.ts";

/** What has become of a request that no longer waits. */
async function outcomeOf({ session, waiting: { id, seq } }: Card): Promise<string> {
  const { events } = await call("events", { session: stableRef(session), since: seq, limit: 500 });
  const answer = events.find((event) => event.type === "answer" && event.id === id);
  if (answer?.type !== "answer") return "Answered elsewhere";
  return answer.answer === "cancelled"
    ? "Withdrawn: its turn has ended"
    : `Answered elsewhere: ${answer.answer}`;
}

/** `place` is its position, since a card that has moved is armed anew. */
export function RequestCard({ card, place, isNamed }: { card: Card; place?: number; isNamed?: boolean }) {
  const { session, waiting, whole } = card;
  const target = { session: stableRef(session), id: waiting.id };
  const [answered, setAnswered] = useState("");
  const [sheet, setSheet] = useState<"always" | "reason">();
  const { run, isBusy, problem } = useAction();
  const state = stateOfCard(card, sessions.value);
  const isOver = state === "over" && !isBusy;
  const elsewhere = useRead(async () => isOver && !answered ? await outcomeOf(card) : "", [isOver]).value;
  const lines = useMemo(() => whole.type === "request" ? requestBody(whole.call) : [], []);
  const verdict = answered || (isOver ? elsewhere || "No longer waiting" : "") ||
    (state === "unreachable" ? `${session.host} is down, so it cannot be answered now` : "") ||
    (link.value === "up" ? "" : "Not connected, so it cannot be answered now");
  const { box, isSeen, showMore } = useSeenWhole();
  const disabled = !useArmed(place, verdict, isSeen) || verdict !== "" || isBusy;

  // It is sent once and never kept for later, because the person may have changed their mind by then.
  const answer = (word: string, send: () => Promise<{ session: Session }>) =>
    run(async () => {
      try {
        const { session } = await send();
        store(`answer ${card.key}`, undefined);
        setAnswered(word);
        setSheet(undefined);
        heardOf(session);
      } catch (error) {
        if (sheet) throw error;
        if (!failedWith(error, "permission.not_pending")) report(error);
      }
    });
  const deny = (message?: string) =>
    answer(whole.type === "question" ? "Declined" : "Denied", () => call("deny", { ...target, message }));
  const allow = (more: { optionId?: string; always?: "session"; rules?: string[] }) =>
    answer(more.always ? "Allowed, with a rule" : "Allowed", () => call("allow", { ...target, ...more }));
  const button = (text: string, onClick: () => void, kind?: string) => (
    <button type="button" class={kind} disabled={disabled} onClick={onClick}>{text}</button>
  );
  const allowOnce = button(
    waiting.allowOption ? "Allow ALWAYS" : "Allow",
    () => allow({ optionId: waiting.allowOption }),
    "primary",
  );
  const actions = (buttons: ComponentChildren) => (
    <div class="answers">
      <div inert={verdict !== ""}>{buttons}</div>
      <p role="status">{inertLine(verdict)}</p>
    </div>
  );
  const sheetProps = { card, verdict, problem, isBusy, onClose: () => setSheet(undefined) };

  return (
    <article
      class={answered || isOver ? "card over" : "card"}
      aria-label={`${session.ref}: ${inertLine(waiting.title)}`}
    >
      <div class="asked" ref={box} tabIndex={isNamed ? 0 : undefined}>
        {!isNamed && (
          <p class="from">
            <a href={sessionPath(target.session)}>{session.ref}</a>{" "}
            <span class="hint">{inertLine(session.title ?? "")}</span>
          </p>
        )}
        <h3>
          {whole.type === "question"
            ? inert(whole.message)
            : whole.call.title === whole.call.command
            ? "Run this command?"
            : inert(whole.call.title || whole.title)}
        </h3>
        {lines.length > 0 && <Lines label="The whole request" lines={lines} />}
        {whole.type === "request" && (
          <p class="hint">
            {inertLine(
              [
                `${session.harness} · ${whole.kind} · in ${session.cwd.replace(/^.+(?=(\/[^/]+){2}$)/, "…")}`,
                waiting.because,
              ].filter(Boolean)
                .join(". Why it asks: "),
            )}
          </p>
        )}
        {whole.type === "question" && (
          <Form
            onDone={(form) =>
              disabled ||
              answer("Answered", () => call("answer", { ...target, values: valuesIn(form, whole.fields) }))}
          >
            <QuestionFields fields={whole.fields} keptAs={card.key} />
            {actions(
              <>
                {button("Decline", () => deny())}
                <button type="submit" class="primary" disabled={disabled}>Answer</button>
              </>,
            )}
          </Form>
        )}
      </div>
      {whole.type === "request" && actions(
        <>
          {button("Deny", () => deny())}
          {isSeen ? allowOnce : <button type="button" onClick={showMore}>Show the rest ↓</button>}
          {button("Deny, and say why…", () => setSheet("reason"), "quiet")}
          {!waiting.allowOption && isSeen && button("Always…", () => setSheet("always"), "quiet")}
        </>,
      )}
      {sheet === "always" && (
        <AlwaysSheet
          {...sheetProps}
          onDone={(rules) => allow({ always: "session", rules })}
        />
      )}
      {sheet === "reason" && <ReasonSheet {...sheetProps} onDone={deny} />}
    </article>
  );
}

interface SheetProps<T> {
  card: Card;
  /** Why it can no longer be answered. */
  verdict: string;
  problem?: Failure;
  isBusy: boolean;
  onClose(): void;
  onDone(value: T): void;
}

function AlwaysSheet(
  { card: { session, waiting }, verdict, problem, isBusy, onClose, onDone }: SheetProps<string[]>,
) {
  const proposal = useRead(
    (signal) => call("rule_suggest", { session: stableRef(session), id: waiting.id }, signal),
    [],
  );
  const rules = proposal.value?.rules;
  const disabled = !useArmed(rules) || !rules || verdict !== "" || isBusy;
  return (
    <Sheet title="Always allow" onClose={onClose}>
      {rules && <p>This is allowed, and from now on {session.ref} does not ask about:</p>}
      {rules && <Lines label="The rules" lines={rules.map((rule) => ({ text: inertLine(rule) }))} />}
      <Problem of={problem ?? proposal.problem} />
      <button type="button" class="primary" disabled={disabled} onClick={() => onDone(rules!)}>
        {verdict || "Allow and add the rule"}
      </button>
    </Sheet>
  );
}

function ReasonSheet({ card, verdict, problem, isBusy, onClose, onDone }: SheetProps<string>) {
  const [reason, setReason] = useState("");
  const close = () => {
    const draft = draftOf(stableRef(card.session));
    // It may have been answered elsewhere while the reason was being typed.
    if (verdict && reason) draft.value = [draft.value, reason].filter(Boolean).join("\n");
    onClose();
  };
  return (
    <Sheet title="Deny with a reason" onClose={close}>
      <Form onDone={() => onDone(reason.trim())}>
        <label class="field">
          <span>What the agent is told</span>
          <textarea
            data-first
            rows={3}
            value={reason}
            onInput={({ currentTarget }) => setReason(currentTarget.value)}
          />
        </label>
        <Problem of={problem} />
        <button type="submit" class="primary" disabled={reason.trim() === "" || verdict !== "" || isBusy}>
          {verdict || "Deny"}
        </button>
      </Form>
    </Sheet>
  );
}
