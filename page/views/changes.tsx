/** Changes: the diff by file, comments on its lines, and undo. */
import { useMemo, useState } from "preact/hooks";
import { stableRef } from "../../src/client/follow.ts";
import { commentsAsPrompt, type LineComment, type PatchLine } from "../../src/client/patch.ts";
import { readChanges } from "../../src/client/read_patch.ts";
import type { ChangedFile } from "../../src/protocol/code_shapes.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { clip, inert, inertLine } from "../../src/system/inert_text.ts";
import { acpmux } from "../../src/system/shell_words.ts";
import { Bar, Command, Counts, Empty, Form, Lines, Problem, Sheet } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { sessionPath } from "../paths.ts";
import { call } from "../state/daemon.ts";
import { send } from "../state/outbox.ts";
import { go } from "../state/route.ts";
import { saved } from "../state/saved.ts";
import { useAction, useRead } from "../state/use_call.ts";

/** How many lines are drawn at first, of all files together, and how many more on each request. */
const LINES_AT_ONCE = 300;
const FILES_AT_ONCE = 100;
const MAX_LINE_LENGTH = 2000;
const TONES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

const isOn = (comment: LineComment, path: string, { sign, number, text }: PatchLine) =>
  comment.path === path && comment.line.sign === sign && comment.line.number === number &&
  comment.line.text === text;

export function Changes({ session, turn }: { session: Session; turn?: number }) {
  const address = stableRef(session);
  const comments = saved<LineComment[]>(`comments ${address}`, []);
  const [editing, setEditing] = useState<LineComment>();
  /** The turn that the person is asked about undoing, and how many there were then. */
  const [undoing, setUndoing] = useState<{ turn: number; turns: number }>();
  const [checkpoint, setCheckpoint] = useState<number>();
  const [mostFiles, setMostFiles] = useState(FILES_AT_ONCE);
  const { run, problem: undoProblem, isBusy } = useAction();
  const moment = [
    session.lastTurn?.promptId,
    session.status === "waiting",
    JSON.stringify(session.changes),
    checkpoint,
  ];
  const turns = useRead((signal) => call("info", { session: address }, signal), moment).value?.turns ?? 0;
  const { value: changes, problem } = useRead((signal) => readChanges(call, address, turn, signal), [
    turn,
    ...moment,
  ]);
  const count = comments.value.length;

  const undo = (to?: number) =>
    run(async () => {
      const undone = await call("undo", {
        session: address,
        ...to === undefined ? { turn: undoing?.turn } : { to },
      });
      setCheckpoint(to === undefined ? undone.checkpoint : undefined);
      setUndoing(undefined);
    });
  function keep(comment: LineComment, text: string): void {
    const others = comments.value.filter((other) => !isOn(other, comment.path, comment.line));
    comments.value = text.trim() === "" ? others : [...others, { ...comment, text }];
  }
  // The agent may have changed a line since it was commented on.
  const adrift = comments.value.filter((comment) =>
    (changes ?? problem) &&
    !changes?.lines[changes.files.findIndex(({ path }) => path === comment.path)]?.some((line) =>
      isOn(comment, comment.path, line)
    )
  );
  let room = LINES_AT_ONCE;
  return (
    <section class="pane changes" aria-label="Changes">
      <Bar title="Changes" about={session.ref} back={sessionPath(address)}>
        <select
          aria-label="Which changes"
          value={turn ?? ""}
          onChange={({ currentTarget: { value } }) =>
            go(sessionPath(address, `/changes${value && `?turn=${value}`}`))}
        >
          <option value="">All turns</option>
          {Array.from({ length: Math.min(200, turns) }, (_, at) => turns - at).map((n) => (
            <option key={n} value={n}>Turn {n}</option>
          ))}
        </select>
        {session.changes && turns > 0 && (
          <button
            type="button"
            class="quiet"
            onClick={() => setUndoing({ turn: turn ?? turns, turns })}
          >
            Undo…
          </button>
        )}
      </Bar>
      <div class="scroll">
        <div class="files">
          {checkpoint !== undefined && (
            <p class="strip">
              <span class="grow">The files have been put back.</span>
              <button type="button" class="quiet" disabled={isBusy} onClick={() => undo(checkpoint)}>
                Take that back
              </button>
            </p>
          )}
          {problem?.reason === "code.not_repository"
            ? (
              <Empty icon="changes" title="No changes to show">
                <p>Its folder is not in a git repository.</p>
              </Empty>
            )
            : <Problem of={problem ?? (undoing ? undefined : undoProblem)} />}
          {adrift.map((comment, at) => (
            <p key={at} class="strip">
              <span class="grow">{inertLine(`${comment.path}:${comment.line.number} ${comment.text}`)}</span>
              <button type="button" class="quiet" onClick={() => setEditing(comment)}>Edit</button>
              <button
                type="button"
                class="round"
                aria-label="Remove the comment"
                onClick={() => keep(comment, "")}
              >
                <Icon name="close" />
              </button>
            </p>
          ))}
          {!changes && !problem && (
            <p class="note working">
              <Icon name="running" /> Comparing the files
            </p>
          )}
          {changes?.files.length === 0 && <Empty icon="changes" title="Nothing has changed" />}
          {changes?.warnings.map((warning) => <p key={warning} class="note">{inertLine(warning)}</p>)}
          {changes?.files.slice(0, mostFiles).map((file, at) => {
            const lines = changes.lines[at];
            const isOpen = (room -= lines?.length ?? 0) >= 0 || at === 0;
            return (
              <FileDiff
                key={file.path}
                {...{ file, lines, isOpen }}
                comments={comments.value}
                onPick={setEditing}
              />
            );
          })}
          {changes && changes.files.length > mostFiles && (
            <button
              type="button"
              onClick={() => setMostFiles(mostFiles + FILES_AT_ONCE)}
            >
              More files
            </button>
          )}
          {changes && changes.lines.length < changes.files.length && (
            <Command
              label="The patch is too large to show all of. In a terminal:"
              line={acpmux("diff", session.ref)}
            />
          )}
          {!!changes?.files.length && count === 0 && <p class="note">Choose a line to comment on it.</p>}
        </div>
      </div>
      {count > 0 && (
        <div class="dock">
          <button
            type="button"
            class="primary"
            onClick={() => {
              send(address, commentsAsPrompt(comments.value));
              comments.value = [];
              go(sessionPath(address));
            }}
          >
            Send {count} comment{count > 1 && "s"}
          </button>
        </div>
      )}
      {editing && (
        <Sheet
          title={`${editing.path}:${editing.line.number}`}
          onClose={() => setEditing(undefined)}
        >
          <Lines label="The line" lines={[{ text: inert(clip(editing.line.text, 500)) }]} />
          <Form onDone={() => setEditing(undefined)}>
            <label class="field">
              <span>Comment</span>
              <textarea
                data-first
                rows={3}
                defaultValue={editing.text}
                onInput={({ currentTarget }) => keep(editing, currentTarget.value)}
              />
            </label>
            <button type="submit" class="primary">Done</button>
          </Form>
        </Sheet>
      )}
      {undoing && (
        <Sheet
          title={`Undo turn ${undoing.turn}${undoing.turn < undoing.turns ? " and the later ones" : ""}?`}
          onClose={() => setUndoing(undefined)}
        >
          <p>
            The files of {session.ref}{" "}
            go back to how they were before that turn, and the agent is told. You can take it back.
          </p>
          <Problem of={undoProblem} />
          <button
            type="button"
            class="danger"
            disabled={isBusy || turns !== undoing.turns}
            onClick={() => undo()}
          >
            {turns === undoing.turns ? "Undo it" : "It has had another turn meanwhile"}
          </button>
        </Sheet>
      )}
    </section>
  );
}

interface FileProps {
  file: ChangedFile;
  /** Undefined beyond the part of the patch that has been read. */
  lines?: PatchLine[];
  /** Whether it begins open. */
  isOpen: boolean;
  comments: LineComment[];
  onPick(comment: LineComment): void;
}

function FileDiff({ file, lines, isOpen, comments, onPick }: FileProps) {
  const [most, setMost] = useState(isOpen ? LINES_AT_ONCE : 0);
  const { path } = file;
  return useMemo(
    () => (
      <details
        class="file"
        open={most > 0}
        onToggle={({ currentTarget }) => setMost(currentTarget.open ? most || LINES_AT_ONCE : 0)}
      >
        <summary>
          <Icon name="open" />
          <span class="path">{inertLine(path)}</span>
          {file.status !== "modified" && <span class="hint">{inertLine(file.status)}</span>}
          <Counts of={file} />
        </summary>
        {lines?.slice(0, most).map((line, at) => {
          const text = inert(clip(line.text, MAX_LINE_LENGTH));
          if (line.number === undefined) {
            return (text || at > 0) && <p key={at} class="line hunk">{text || "⋯"}</p>;
          }
          const comment = comments.find((comment) => isOn(comment, path, line));
          return (
            <button
              key={at}
              type="button"
              class={`line ${TONES[line.sign] ?? ""}`}
              onClick={() => onPick(comment ?? { path, line, text: "" })}
            >
              <span class="number">{line.number}</span>
              <span class="sign">{line.sign}</span>
              <span>{text}</span>
              {comment && <span class="comment-on">{comment.text}</span>}
            </button>
          );
        })}
        {most > 0 && lines && lines.length > most && (
          <button
            type="button"
            class="quiet"
            onClick={() => setMost(most + LINES_AT_ONCE)}
          >
            {lines.length - most} more lines
          </button>
        )}
      </details>
    ),
    [file, lines, most, comments],
  );
}
