/** The small parts that views share. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { stateOf } from "../../src/client/list_order.ts";
import type { Facts } from "../../src/protocol/failure.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { inert, inertLine } from "../../src/system/inert_text.ts";
import type { ShownLine } from "../../src/transcript/diff_lines.ts";
import { Icon, type IconName } from "./icon.tsx";
import { shifts } from "../state/arming.ts";

type Children = { children?: ComponentChildren };

/** Lines are drawn in runs of one tone, so that a long request is few elements. */
export function Lines({ lines, label }: { lines: ShownLine[]; label: string }) {
  const runs: { tone?: string; texts: string[] }[] = [];
  for (const { text, tone } of lines) {
    if (runs.length > 0 && runs.at(-1)!.tone === tone) runs.at(-1)!.texts.push(text);
    else runs.push({ tone, texts: [text] });
  }
  return (
    <div class="lines" role="group" aria-label={label}>
      {runs.map(({ tone, texts }, at) => <div key={at} class={tone}>{texts.join("\n")}</div>)}
    </div>
  );
}

/** A command to type in a terminal. */
export function Command({ line, label }: { line: string; label?: string }) {
  const [copied, setCopied] = useState("");
  return (
    <div class="command">
      {label && <p class="hint">{label}</p>}
      <div>
        <code>{inert(line)}</code>
        <button
          type="button"
          class="quiet"
          onClick={() => navigator.clipboard.writeText(line).then(() => setCopied(line))}
        >
          {copied === line ? "Copied" : "Copy"}
        </button>
      </div>
    </div>
  );
}

/** Why something has failed, and the command that helps. */
export function Problem({ of, children }: { of?: { message: string; facts: Facts } } & Children) {
  if (!of) return null;
  const { try: first, runOn, then, thenOn } = of.facts;
  const where = (host: unknown) => `in a terminal on ${host ?? "the machine that serves this page"}:`;
  const message = inert(of.message.replace(`; instead: ${first}`, ""));
  return (
    <div class="problem" role="alert">
      <p>
        {message.replace(
          /^(the|a|that|this|there|only|no|it|on|cannot) /,
          (word) => word[0]!.toUpperCase() + word.slice(1),
        )}
      </p>
      {children}
      {first && <Command line={first} label={`Try ${where(runOn)}`} />}
      {typeof then === "string" && <Command line={then} label={`Then ${where(thenOn)}`} />}
    </div>
  );
}

export function Status({ session }: { session: Session }) {
  const { word, tone } = stateOf(session);
  return <span class={`status ${tone}`}>{word}</span>;
}

export function Counts({ of }: { of?: { added: number; removed: number } }) {
  if (!of || of.added + of.removed === 0) return null;
  return (
    <span class="counts">
      <ins>+{of.added}</ins> <del>−{of.removed}</del>
    </span>
  );
}

/** A view's heading. `back` is the address above it, which only a narrow screen needs. */
export function Bar(
  { title, about, back, children }: { title: string; about?: ComponentChildren; back?: string } & Children,
) {
  return (
    <header class="bar">
      {back && (
        <a class="button round back" href={back} aria-label="Back">
          <Icon name="back" />
        </a>
      )}
      <div class="titles">
        <h2>{inertLine(title)}</h2>
        {about && <p>{about}</p>}
      </div>
      {children}
    </header>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string } & Children) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      {children}
    </div>
  );
}

/** A modal dialog: a sheet from the bottom on a phone. It is open for as long as it is drawn. */
export function Sheet({ title, onClose, children }: { title: string; onClose(): void } & Children) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current!, document.activeElement];
    element.showModal();
    element.querySelector<HTMLElement>("[data-first]")?.focus();
    return () => {
      element.close();
      shifts.value++;
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onCancel={onClose}
      onClick={({ target }) => target === dialog.current && onClose()}
    >
      <div class="sheet">
        <Bar title={title}>
          <button type="button" class="round" aria-label="Close" onClick={onClose}>
            <Icon name="close" />
          </button>
        </Bar>
        {children}
      </div>
    </dialog>
  );
}

/** A form that hands over its fields. */
export function Form({ onDone, children }: { onDone(fields: FormData): void } & Children) {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        onDone(new FormData(event.currentTarget));
      }}
    >
      {children}
    </form>
  );
}

/** A labelled choice among `[value, label]` pairs. */
export function Select(
  { label, value, choices, onPick }: {
    label: string;
    value: string;
    choices: string[][];
    onPick(value: string): void;
  },
) {
  return (
    <label class="field">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={({ currentTarget }) => onPick(currentTarget.value)}>
        {choices.map(([value = "", text = value]) => (
          <option key={value} value={value}>{inertLine(text)}</option>
        ))}
      </select>
    </label>
  );
}
