/** `acpmux ui` in tmux. */
import { tmux } from "./tmux.ts";
import { until } from "./until.ts";

export const ANSWER = "[y] allow  [n] deny";

/** Opens the screen, and waits for its first frame. It has what `tmux` gives, and more. */
export async function ui(machine, args = "", options = {}) {
  const terminal = await tmux(machine, `acpmux ui ${args}`, { columns: 120, rows: 36, ...options });
  await terminal.shows(/acpmux .*\d+ sessions?[^]*(keys|Esc list|the request)$/);
  return Object.assign(terminal, {
    /** Types a line, and Enter. */
    async enter(line) {
      await terminal.type(line);
      await terminal.press("Enter");
    },
    /** Presses Escape, and waits for `pattern`: a key that follows at once would be read as one with Alt. */
    async escape(pattern) {
      await terminal.press("Escape");
      await terminal.shows(pattern);
    },
    /** The sessions of the list, from the top. */
    listed: async () =>
      [...(await terminal.text()).matchAll(/^[ ▌]+(?:└ )?[!✗●▸·] (\S+)/gm)].map(([, ref]) => ref),
    async lists(...refs) {
      await until(async () => `${await terminal.listed()}` === `${refs}`).catch(async () => {
        throw new Error(`The list is not ${refs}:\n${await terminal.text()}`);
      });
    },
  });
}
