/** A conversation: its heading, its transcript, the request that waits, and the place to write. */
import { useEffect, useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import { describeMove, describeUsage } from "../../src/client/progress.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { inertLine } from "../../src/system/inert_text.ts";
import { acpmux } from "../../src/system/shell_words.ts";
import { Bar, Command, Counts, Status } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { RequestCard } from "../parts/request_card.tsx";
import { sessionPath } from "../paths.ts";
import { stateOfCard, useCards } from "../state/cards.ts";
import { useWatch } from "../state/watching.ts";
import { Composer } from "./composer.tsx";
import { SessionSheet } from "./session_sheet.tsx";
import { TranscriptView } from "./transcript.tsx";
import { shifts } from "../state/arming.ts";

/** How long an answered card stays, so that what takes its place is not hit by mistake. */
const LINGER_MS = 1500;

export function ConversationView({ session, at }: { session: Session; at?: number }) {
  const [showsSheet, setShowsSheet] = useState(false);
  const { ref, harness, model, policy, changes, status, held, host } = session;
  const facts = [
    model ? `${harness}/${model}` : harness,
    policy,
    describeUsage(session),
    describeMove(session),
  ];
  useWatch(session.sessionId);
  return (
    <section class="pane conversation" aria-label="Conversation">
      <Bar
        title={ref}
        back="#/sessions"
        about={
          <>
            <Status session={session} /> · {inertLine(facts.filter(Boolean).join(" · "))}
          </>
        }
      >
        <a class="button quiet" href={sessionPath(stableRef(session), "/changes")}>
          <span class="unseen">Changes</span>
          {changes?.added || changes?.removed ? <Counts of={changes} /> : <Icon name="changes" />}
        </a>
        <button type="button" class="round" aria-label="Session settings" onClick={() => setShowsSheet(true)}>
          <Icon name="more" />
        </button>
      </Bar>
      <TranscriptView session={session} at={at} />
      <div class="dock column">
        {status === "unreachable" && (
          <p class="note failed">
            <a href="#/hosts">{host} is down.</a>{" "}
            The daemon keeps a prompt until it is back; one with files needs this page open.
          </p>
        )}
        {!!held && (
          <Command
            label={`${held} held from elsewhere. Review and run them in a terminal:`}
            line={acpmux("queue", ref, "--release")}
          />
        )}
        <WaitingCard session={session} />
        <Composer session={session} />
      </div>
      {showsSheet && <SessionSheet session={session} onClose={() => setShowsSheet(false)} />}
    </section>
  );
}

/** One request at a time. */
function WaitingCard({ session }: { session: Session }) {
  const cards = useCards([session]);
  const [card] = cards.value;
  const isOver = card && stateOfCard(card, [session]) === "over";
  useEffect(() => {
    if (!isOver) return;
    const timer = setInterval(() => {
      // A reason may still be being typed.
      if (document.querySelector(".card dialog")) return;
      cards.value = cards.value.filter((other) => stateOfCard(other, [session]) !== "over");
    }, LINGER_MS);
    return () => clearInterval(timer);
  }, [card, isOver]);
  useEffect(() => {
    // The queue, the draft and the keyboard are below the card, and move it as they grow.
    const observer = new ResizeObserver(() => shifts.value++);
    for (const element of document.querySelectorAll(".app, .conversation .dock, .dock .card")) {
      observer.observe(element);
    }
    return () => observer.disconnect();
  }, [card]);
  return card ? <RequestCard key={card.key} card={card} isNamed /> : null;
}
