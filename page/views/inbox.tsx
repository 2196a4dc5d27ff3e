/** Needs you: every request and question on every host. */
import { stableRef } from "../../src/client/follow.ts";
import { isUnread } from "../../src/client/list_order.ts";
import { Bar, Empty } from "../parts/basics.tsx";
import { RequestCard } from "../parts/request_card.tsx";
import { requestsIn, stateOfCard, useCards } from "../state/cards.ts";
import { fleet, sessions } from "../state/daemon.ts";
import { SessionRow } from "./session_list.tsx";
import { FailedPrompts } from "./waiting_prompts.tsx";

const MAX_OTHERS = 5;

export function Inbox() {
  const all = sessions.value;
  const cards = useCards(all);
  const count = requestsIn(all).length;
  const open = cards.value.filter((card) => stateOfCard(card, all) !== "over");
  const down = fleet.value?.hosts.filter(({ connected }) => !connected).map(({ name }) => name) ?? [];
  const running = all.filter(({ status }) => status === "running").length;
  const others = all.filter((session) =>
    session.status === "crashed" || session.held || isUnread(session) && session.status !== "waiting"
  );
  const about = [
    count > 0 && `${count} waiting`,
    running > 0 && `${running} running`,
    down.length > 0 && `${down.join(", ")} down`,
  ];
  return (
    <section class="pane">
      <Bar title="Needs you" about={about.filter(Boolean).join(" · ")}>
        {open.length < cards.value.length && (
          <button
            type="button"
            class="quiet"
            onClick={() => cards.value = open}
          >
            Clear answered
          </button>
        )}
      </Bar>
      <div class="scroll">
        <div class="column">
          {cards.value.map((card, place) => <RequestCard key={card.key} card={card} place={place} />)}
          {cards.value.length + count === 0 && (
            <Empty icon="done" title={all.length > 0 ? "Nobody is waiting" : "No sessions yet"}>
              <p>When an agent asks for permission or has a question, it appears here.</p>
              {down.length > 0 && (
                <p>
                  <a href="#/hosts">Nothing is known of {down.join(", ")}</a>
                </p>
              )}
              {all.length === 0 && <a class="button primary" href="#/new">Start a session</a>}
            </Empty>
          )}
          <FailedPrompts />
          {others.length > 0 && <h3 class="heading">To look at</h3>}
          <ul class="sessions">
            {others.slice(0, MAX_OTHERS).map((session) => (
              <SessionRow key={stableRef(session)} session={session} />
            ))}
          </ul>
        </div>
      </div>
    </section>
  );
}
