/** A transcript's items as Markdown that can be pasted into a pull request, where nothing in them is markup of ours. */
import { inert, inertLine } from "../system/inert_text.ts";

const FENCE = /^\s*(`{3,}|~{3,})(.*)$/;

/** Text that Markdown shows as it is, on one line. */
export function plain(text: string): string {
  return inertLine(text).replace(/[\\`*_[\]~|#]/g, "\\$&").replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

/** Text inside an HTML element. */
export function html(text: string): string {
  return inertLine(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A block of code, in a fence that nothing in it can close. */
export function codeBlock(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${inert(text)}\n${fence}`;
}

/**
 * Markdown that somebody else wrote, made unable to affect what follows it. A fence that it leaves open is closed,
 * HTML is shown instead of applied, and an image becomes a link, so that no reader's browser fetches it.
 */
export function contained(markdown: string): string {
  let open: { fence: string; closing: string } | undefined;
  const lines = inert(markdown).trim().split("\n").map((line) => {
    const [, fence = "", rest = ""] = FENCE.exec(line) ?? [];
    if (open) {
      if (fence.startsWith(open.fence) && rest.trim() === "") open = undefined;
      return line;
    }
    if (fence === "" || fence[0] === "`" && rest.includes("`")) return withoutHtml(line);
    open = { fence, closing: line.slice(0, line.length - rest.length) };
    return line;
  });
  return [...lines, ...open ? [open.closing] : []].join("\n");
}

/** A line whose tags and images are text. What is in single backticks is text already. */
function withoutHtml(line: string): string {
  return line.replace(
    /\\`|(?<!`)`[^`]+`(?!`)|<(?=[A-Za-z/!?])|!(?=\[)/g,
    (found) => found === "<" ? "&lt;" : found === "!" ? "&#33;" : found,
  );
}
