/** The transcript. It hangs from its end, so older history comes in above without moving anything. */
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import { markRead } from "../../src/client/mark_read.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { inertLine } from "../../src/system/inert_text.ts";
import { Empty, Problem } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { ItemView } from "../parts/item.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { call } from "../state/daemon.ts";
import { type Block, Feed } from "../state/feed.ts";
import { isWatched } from "../state/watching.ts";

/** How much is drawn at first, and how much more each time the top comes near. An item counts as one, and text by its length. */
const AT_ONCE = 12;
const CHARACTERS_FOR_ONE = 400;
/** Further than this from the end it takes no new events, so that what is being read holds still. */
const END_PX = 60;

function lastOf(blocks: Block[], most: number): Block[] {
  let from = blocks.length;
  for (let left = most; left > 0 && from > 0;) {
    const block = blocks[--from]!;
    left -= 1 + ("piece" in block ? block.piece.text.length / CHARACTERS_FOR_ONE : 0);
  }
  return blocks.slice(from);
}

/** `at` is the event that a search has found. */
export function TranscriptView({ session, at }: { session: Session; at?: number }) {
  const feed = useMemo(() => new Feed(stableRef(session)), []);
  const scroller = useRef<HTMLDivElement>(null);
  const [most, setMost] = useState(at ? Infinity : AT_ONCE);
  const [isFollowing, setFollowing] = useState(!at);
  const isPlaced = useRef(!at);
  const { window, version: { value: version } } = feed;
  const blocks = useMemo(() => feed.blocks, [version]);
  const shown = lastOf(blocks, most);
  const foundSeq = at && blocks.findLast(({ seq }) => seq <= at)?.seq;

  function toEnd(): void {
    scroller.current!.scrollTop = 0;
    window.follow(session.lastSeq);
    setMost(Math.min(most, 4 * AT_ONCE));
    setFollowing(true);
  }
  function fillTop(): void {
    const { scrollHeight, scrollTop, clientHeight } = scroller.current!;
    // In a reversed column `scrollTop` is 0 at the end, and negative above it.
    if (version === 0 || scrollHeight + scrollTop > 2.5 * clientHeight) return;
    if (shown.length < blocks.length) setMost(most + AT_ONCE);
    else if (!window.isFlooded) window.stepBack();
  }
  function scrolled(): void {
    const isAtEnd = scroller.current!.scrollTop > -END_PX;
    if (!isAtEnd && isFollowing) {
      window.pause();
      setFollowing(false);
    } else if (isAtEnd && !isFollowing && (!at || window.end >= session.lastSeq)) toEnd();
    fillTop();
  }

  useEffect(() => {
    if (at) window.jumpTo(at, session.lastSeq);
    else window.follow(session.lastSeq);
    return () => window[Symbol.dispose]();
  }, []);
  useEffect(fillTop, [version, most]);
  useLayoutEffect(() => {
    if (isPlaced.current || version === 0) return;
    isPlaced.current = true;
    scroller.current!.querySelector(".found")?.scrollIntoView({ block: "center" });
    scrolled();
  }, [version]);
  useEffect(() => {
    if (isFollowing && isWatched.value && window.end >= session.lastSeq) markRead(call, session);
  }, [session.unread, version, isFollowing, isWatched.value]);

  return (
    <div class="transcript">
      <div
        class="scroll"
        ref={scroller}
        onScroll={scrolled}
        tabIndex={0}
        role="region"
        aria-label="Transcript"
      >
        <div class="column">
          {version > 0 && blocks.length === 0 && window.start === 0 && (
            <Empty icon="sessions" title="Nothing has been said yet">
              <p>It works in {inertLine(session.cwd)}</p>
            </Empty>
          )}
          {version === 0 && session.status === "unreachable" && (
            <Empty icon="hosts" title={`It can be read once ${session.host} is back`} />
          )}
          {shown.map((block) => (
            <div key={block.key} class={block.seq === foundSeq ? "block found" : "block"}>
              {"piece" in block
                ? <Markdown {...block.piece} />
                : <ItemView item={block.item} media={block.media} />}
            </div>
          ))}
          {isFollowing && session.status === "running" && (
            <p class="note working">
              <Icon name="running" /> Working
            </p>
          )}
          <Problem of={feed.problem.value}>
            <button type="button" onClick={toEnd}>Try again</button>
          </Problem>
        </div>
      </div>
      <p class="unseen" role="status">{session.status === "ready" && inertLine(session.lastLine ?? "")}</p>
      {!isFollowing && (
        <div class="latest">
          {!!at && window.end < session.lastSeq && (
            <button
              type="button"
              onClick={() => location.replace(location.hash.replace(/at=\d+/, `at=${window.end}`))}
            >
              Later
            </button>
          )}
          <button type="button" onClick={toEnd}>
            <Icon name="down" /> Latest
          </button>
        </div>
      )}
    </div>
  );
}
