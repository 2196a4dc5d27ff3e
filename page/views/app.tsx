/** The frame: pairing, the navigation, and which views are on the screen. */
import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import { Bar, Empty, Problem, Sheet } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { requestsIn } from "../state/cards.ts";
import { call, fleet, fleetProblem, link, sessions } from "../state/daemon.ts";
import { notice } from "../state/notices.ts";
import { route } from "../state/route.ts";
import { useRead } from "../state/use_call.ts";
import { Changes } from "./changes.tsx";
import { ConversationView } from "./conversation.tsx";
import { Hosts } from "./hosts.tsx";
import { Inbox } from "./inbox.tsx";
import { KEYS, useKeys } from "./keys.ts";
import { NewSession } from "./new_session.tsx";
import { Pair, useStartUp } from "./pair.tsx";
import { SessionList } from "./session_list.tsx";

const TABS = [["inbox", "#/", "Needs you"], ["sessions", "#/sessions", "Sessions"], ["new", "#/new", "New"], [
  "hosts",
  "#/hosts",
  "Hosts",
]] as const;

function mediaSignal(query: string) {
  const media = matchMedia(query);
  const matches = signal(media.matches);
  media.addEventListener("change", () => matches.value = media.matches);
  return matches;
}
const [fitsList, fitsChanges] = [mediaSignal("(min-width: 820px)"), mediaSignal("(min-width: 1200px)")];

export function App() {
  const [showsKeys, setShowsKeys] = useState(false);
  const startUp = useStartUp();
  useKeys(() => setShowsKeys(true));
  if (link.value === "unpaired") return <Pair {...startUp} />;
  const { view, session } = route.value;
  const list = <SessionList />;
  return (
    <div class={session ? "app in-session" : "app"}>
      <div class="side">
        <Navigation />
        {fitsList.value && <aside class="pane" aria-label="Sessions">{list}</aside>}
      </div>
      <main>
        <h1 class="unseen">acpmux</h1>
        {!fleet.value
          ? <Waiting />
          : session
          ? <OpenSession key={session} address={session} />
          : view === "new"
          ? <NewSession />
          : view === "hosts"
          ? <Hosts />
          : view === "sessions" && !fitsList.value
          ? <section class="pane">{list}</section>
          : <Inbox />}
      </main>
      <Notices />
      {showsKeys && (
        <Sheet title="Keys" onClose={() => setShowsKeys(false)}>
          <dl class="keys">
            {KEYS.map(([keys, does]) => (
              <div key={keys}>
                <dt>
                  <kbd>{keys}</kbd>
                </dt>
                <dd>{does}</dd>
              </div>
            ))}
          </dl>
        </Sheet>
      )}
    </div>
  );
}

function Navigation() {
  const count = requestsIn(sessions.value).length;
  useEffect(() => {
    document.title = count > 0 ? `(${count}) acpmux` : "acpmux";
    navigator.setAppBadge?.(count).catch(() => {});
  }, [count]);
  return (
    <nav aria-label="Views">
      {TABS.map(([view, href, label]) => (
        <a
          key={view}
          class={`to-${view}`}
          href={href}
          aria-current={route.value.view === view ? "page" : undefined}
        >
          <Icon name={view} />
          <span>{label}</span>
          {view === "inbox" && count > 0 && <span class="badge">{count}</span>}
        </a>
      ))}
      <span class="unseen" role="status">{count > 0 && `${count} waiting for you`}</span>
    </nav>
  );
}

function Waiting() {
  return (
    <section class="pane">
      <Bar title="acpmux" />
      {(link.value === "down" || fleetProblem.value) && (
        <Empty icon="hosts" title="No connection to the daemon">
          <p>Its machine may be asleep, or the page may have been turned off. This tries again by itself.</p>
          <Problem of={fleetProblem.value} />
        </Empty>
      )}
    </section>
  );
}

/** They float, so that nothing moves when one comes or goes. */
function Notices() {
  const told = notice.value;
  return (
    <section class="notices" aria-label="Notices">
      <div role="status">
        {link.value === "down" && fleet.value && <p class="offline">Not connected. Trying again…</p>}
        {typeof told === "string" && <p class="toast">{told}</p>}
      </div>
      {typeof told === "object" && (
        <Problem of={told}>
          <button
            type="button"
            class="round dismiss"
            aria-label="Dismiss"
            onClick={() => notice.value = undefined}
          >
            <Icon name="close" />
          </button>
        </Problem>
      )}
    </section>
  );
}

function OpenSession({ address }: { address: string }) {
  const now = route.value;
  const listed = sessions.value.find((session) => stableRef(session) === address || session.ref === address);
  // A list leaves out the older closed sessions.
  const asked = useRead(
    async (signal) => listed ? undefined : await call("info", { session: address }, signal),
    [!listed],
  );
  const session = listed ?? asked.value?.session;
  if (!session || !now.session) {
    return (
      <section class="pane">
        <Bar title="Session" back="#/sessions" />
        {asked.problem && (
          <Empty icon="sessions" title="This session cannot be opened">
            {asked.problem.reason === "session.not_found"
              ? <p>It has been removed, or the address is wrong.</p>
              : <Problem of={asked.problem} />}
            <a class="button" href="#/sessions">See the sessions</a>
          </Empty>
        )}
      </section>
    );
  }
  const showsChanges = now.view === "changes" || fitsChanges.value && session.changes !== undefined;
  return (
    <>
      {(now.view === "conversation" || fitsChanges.value) && (
        <ConversationView key={now.at} session={session} at={now.at} />
      )}
      {showsChanges && <Changes session={session} turn={now.turn} />}
    </>
  );
}
