/** A transcript's items as Markdown that can be pasted into a pull request, where nothing in them is markup of ours. */
import { inert, inertLine } from "../system/inert_text.ts";

/** A fence, after whatever puts it inside a list or a quotation. */
const FENCE = /^([\s>*+\-\d.)]{0,100})(`{3,}|~{3,})(.*)$/;
/** An escaped character, a code span, a stray backtick, or the beginning of a tag or an image. */
const INLINE = /\\.|(?<!`)(``?)(?!`)[^`]+\1(?!`)|`|<(?=[A-Za-z/!?])|!(?=\[)/g;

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
 * Markdown that somebody else wrote, made unable to affect what follows it. HTML is shown instead of applied, and an
 * image becomes a link, so that no reader's browser fetches it. Every fence is closed, and moved out of any list or
 * quotation, because only at the top level is it certain where a renderer ends it.
 */
export function contained(markdown: string): string {
  let open: { fence: string; margin: RegExp } | undefined;
  const lines = inert(markdown).trim().split("\n").flatMap((line) => {
    const [, before = "", fence = "", rest = ""] = FENCE.exec(line) ?? [];
    if (open) {
      const { fence: opening, margin } = open;
      if (!fence.startsWith(opening) || rest.trim() !== "" || /[^\s>]/.test(before)) {
        return line.replace(margin, "");
      }
      open = undefined;
      return opening;
    }
    if (fence === "" || fence[0] === "`" && rest.includes("`")) return withoutHtml(line);
    open = { fence, margin: new RegExp(`^[ ${before.includes(">") ? ">" : ""}]{0,${before.length}}`) };
    return fence + rest;
  });
  return [...lines, ...open ? [open.fence] : []].join("\n");
}

/** A line whose tags and images are text. A code span is text already, unless a table could split it at a `|`. */
function withoutHtml(line: string): string {
  return line.replace(INLINE, (found) => {
    if (found.length === 1) return { "<": "&lt;", "!": "&#33;" }[found] ?? "\\`";
    return found[0] === "`" && found.includes("|")
      ? found.replaceAll("<", "&lt;").replaceAll("![", "&#33;[")
      : found;
  });
}
