/** The keys of a desktop. None answers a request: that takes its button. */
import { useEffect } from "preact/hooks";
import { sessionPath } from "../paths.ts";
import { go, route } from "../state/route.ts";

export const KEYS = [
  ["j k", "The next session, the one before"],
  ["Enter", "Write to it; Esc comes back"],
  ["d", "Its changes"],
  ["i", "Who needs you"],
  ["/", "Filter and search"],
  ["n", "A new session"],
  ["h", "Hosts"],
  ["Shift-Enter", "A new line in a prompt"],
  ["Ctrl-Enter", "Steer a prompt into the running turn"],
] as const;

function step(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("a.session")];
  const row = rows[Math.max(0, rows.findIndex(({ ariaCurrent }) => ariaCurrent) + by)];
  row?.scrollIntoView({ block: "nearest" });
  row?.click();
}

export function useKeys(showKeys: () => void): void {
  useEffect(() => {
    const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();
    const actions: Record<string, () => unknown> = {
      "j": () => step(1),
      "k": () => step(-1),
      "Enter": () => focus(".composer textarea"),
      "d": () => route.value.session && go(sessionPath(route.value.session, "/changes")),
      "i": () => go("#/"),
      "/": () => focus("[type=search]"),
      "n": () => go("#/new"),
      "h": () => go("#/hosts"),
      "?": showKeys,
    };
    addEventListener("keydown", (event) => {
      const { key, target, ctrlKey, metaKey, altKey } = event;
      if (!(target instanceof HTMLElement) || ctrlKey || metaKey || altKey || target.closest("dialog")) {
        return;
      }
      if (target.closest("input, textarea, select")) return void (key === "Escape" && target.blur());
      if (!actions[key] || key === "Enter" && target.closest("a, button, summary")) return;
      event.preventDefault();
      actions[key]();
    });
  }, []);
}
