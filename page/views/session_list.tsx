/** Sessions: every one on every host, with a filter that also searches the transcripts. */
import { signal } from "@preact/signals";
import { useMemo, useRef, useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import { hasWords } from "../../src/client/has_words.ts";
import { inOrder, nextPositions, type Position, STEADY_MS } from "../../src/client/list_order.ts";
import { describeMove } from "../../src/client/progress.ts";
import type { SearchHit } from "../../src/protocol/methods.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { inertLine } from "../../src/system/inert_text.ts";
import { delay } from "../../src/system/waiting.ts";
import { Counts, Empty, Problem, Status } from "../parts/basics.tsx";
import { sessionPath } from "../paths.ts";
import { call, fleet, sessions } from "../state/daemon.ts";
import { route } from "../state/route.ts";
import { useRead } from "../state/use_call.ts";

const ROWS_AT_ONCE = 40;
const SEARCH_DELAY_MS = 200;

const typed = signal("");

async function search(text: string, signal: AbortSignal) {
  if (text.length < 2) return undefined;
  await delay(SEARCH_DELAY_MS, signal);
  return { text, ...await call("search", { text, limit: 200 }, signal) };
}

export function SessionList() {
  const [most, setMost] = useState(ROWS_AT_ONCE);
  const steady = useRef({ until: 0, positions: new Map<string, Position>() }).current;
  const text = typed.value.trim().slice(0, 1000);
  const { value, problem } = useRead((signal) => search(text, signal), [text]);
  const found = value?.text === text ? value : undefined;
  const hits = new Map(found?.hits.toReversed().map((hit) => [hit.ref, hit]));
  const open = route.value.session;
  steady.positions = nextPositions(sessions.value, steady.positions, {
    isSteady: Date.now() < steady.until,
    current: open,
  });
  const words = text.split(/\s+/).filter(Boolean);
  const rows = inOrder(
    sessions.value.filter((session) => hits.has(session.ref) || hasWords(session, words)),
    (session) => steady.positions.get(stableRef(session))!,
  );
  const listed = new Set(sessions.value.map(({ ref }) => ref));
  const older = [...hits.values()].filter(({ ref }) => !listed.has(ref));
  const hold = () => steady.until = Date.now() + STEADY_MS;
  return (
    <>
      <div class="bar">
        <input
          type="search"
          aria-label="Filter sessions, and search their transcripts"
          placeholder="Filter or search"
          value={typed.value}
          onInput={({ currentTarget }) => typed.value = currentTarget.value}
        />
      </div>
      <div
        class="scroll"
        onPointerMove={hold}
        onPointerDown={hold}
        onClick={hold}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          scrollHeight - scrollTop < 2 * clientHeight && most < rows.length && setMost(most + ROWS_AT_ONCE)}
      >
        <ul class="sessions">
          {rows.slice(0, most).map(({ session, depth }) => (
            <SessionRow
              key={stableRef(session)}
              session={session}
              depth={depth}
              hit={hits.get(session.ref)}
              isOpen={stableRef(session) === open}
            />
          ))}
          {older.map(({ ref, seq, snippet }) => (
            <li key={ref}>
              <a class="session" href={sessionPath(ref, `?at=${seq}`)}>
                <b>{ref}</b>
                <span class="hint">{inertLine(snippet)}</span>
              </a>
            </li>
          ))}
        </ul>
        {fleet.value && rows.length + older.length === 0 && (
          <Empty
            icon="sessions"
            title={!text
              ? "No sessions yet"
              : found || problem || text.length < 2
              ? "Nothing matches"
              : "Searching…"}
          >
            {!text && <a class="button" href="#/new">Start one</a>}
          </Empty>
        )}
        {!!found?.unreachable.length && <p class="note">Not searched: {found.unreachable.join(", ")}</p>}
        <Problem of={problem} />
        {fleet.value?.hosts.filter(({ connected }) => !connected).map(({ name }) => (
          <p key={name} class="note">
            <a href="#/hosts">{name} is down</a>
          </p>
        ))}
      </div>
    </>
  );
}

export function SessionRow(
  { session, depth = 0, hit, isOpen }: {
    session: Session;
    depth?: number;
    hit?: SearchHit;
    isOpen?: boolean;
  },
) {
  return useMemo(() => {
    const { ref, title, harness, usage, changes, lastLine, status, pending: [request] } = session;
    const asks = status === "waiting" && request && `Asks: ${request.title}`;
    const href = sessionPath(stableRef(session), hit ? `?at=${hit.seq}` : "");
    return (
      <li class={`depth-${Math.min(3, depth)}`}>
        <a class="session" href={href} aria-current={isOpen ? "page" : undefined}>
          <span>
            <b>{ref}</b>
            <span class="hint grow">{inertLine(harness)}</span>
            <Status session={session} />
          </span>
          <span>
            <span class="grow">{inertLine(title ?? "No prompt yet")}</span>
            <Counts of={changes} />
          </span>
          <span class="hint">
            <span class={asks && !hit ? "grow asks" : "grow"}>
              {inertLine(hit?.snippet ?? (asks || describeMove(session) || lastLine || ""))}
            </span>
            {!!usage?.size && <span title="Context used">{Math.round(100 * usage.used / usage.size)}%</span>}
          </span>
        </a>
      </li>
    );
  }, [session, depth, hit, isOpen]);
}
