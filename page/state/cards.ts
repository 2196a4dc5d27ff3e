/** The requests that a view shows. A card keeps its place after it has been answered, so that none moves under a finger. */
import { type Signal, useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { fetchRequest } from "../../src/client/fetch_request.ts";
import { stableRef } from "../../src/client/follow.ts";
import type { PendingRequest, Session } from "../../src/protocol/shapes.ts";
import type { PermissionRequest, Question } from "../../src/transcript/items.ts";
import { call } from "./daemon.ts";
import { report } from "./notices.ts";

export interface Card {
  key: string;
  /** As it was when the card appeared. */
  session: Session;
  waiting: PendingRequest;
  whole: PermissionRequest | Question;
}

const keyOf = (session: Session, { id }: PendingRequest) => `${stableRef(session)} ${id}`;

/** The requests that wait in these sessions, the oldest first. */
export function requestsIn(sessions: Session[]): Omit<Card, "whole">[] {
  return sessions.filter(({ status }) => status === "waiting")
    .flatMap((session) =>
      session.pending.map((waiting) => ({ key: keyOf(session, waiting), session, waiting }))
    )
    .sort((a, b) => Date.parse(a.waiting.createdAt) - Date.parse(b.waiting.createdAt));
}

/** Whether a card's request still waits, cannot be reached, or is over. */
export function stateOfCard(card: Card, sessions: Session[]): "waits" | "unreachable" | "over" {
  const now = sessions.find((session) => stableRef(session) === stableRef(card.session));
  return now?.status === "unreachable"
    ? "unreachable"
    : now?.pending.some(({ id }) => id === card.waiting.id)
    ? "waits"
    : "over";
}

/** A card for each request that these sessions have had since the view opened. A new one is added last, once it is whole. */
export function useCards(sessions: Session[]): Signal<Card[]> {
  const cards = useSignal<Card[]>([]);
  const { asked, closed } = useMemo(() => ({ asked: new Set<string>(), closed: new AbortController() }), []);
  useEffect(() => () => closed.abort(), []);
  useEffect(() => {
    for (const request of requestsIn(sessions).filter(({ key }) => !asked.has(key))) {
      const { signal } = closed;
      asked.add(request.key);
      fetchRequest(call, request.session, request.waiting, { signal }).then(
        (whole) => cards.value = [...cards.value, { ...request, whole }],
        (error) => signal.aborted || report(error),
      );
    }
  });
  return cards;
}
