import { renderUnicodeCompact } from "uqr";
import { isLoopback } from "../../../config/addresses.ts";
import type { Result } from "../../../protocol/methods.ts";
import { findProgram } from "../../../system/paths.ts";
import type { Context } from "../../framework/context.ts";
import { NO_STYLE, styleOf } from "../../output/style.ts";
import { wrap } from "../../output/text_width.ts";

/** Prints a pairing link, its QR code and its short code, and opens it where there is a browser. */
export function showCode(context: Context, { url, code }: Result<"web_pair">, opens: boolean): void {
  const { io } = context;
  const { bold } = styleOf(io, "stdout");
  const { origin, hostname, port } = new URL(url);
  // The light modules are the ink, so with these colours it reads the same on any background.
  const paint = bold("x") === NO_STYLE.bold("x") ? String : (row: string) => `\x1b[97;40m${row}\x1b[0m`;
  const notes = [
    `Open the link, or go to ${origin} and type the code. It pairs one device, within five minutes.`,
    ...isLoopback(hostname)
      ? [
        `Only this machine reaches that address. For a phone, put HTTPS in front of it, as tailscale serve --bg ${port} does, and name that with --url.`,
      ]
      : [],
    "The page is down while this machine sleeps. acpmux daemon install brings it back after a restart.",
  ].flatMap((note) => wrap(note, Math.min(100, io.size().columns - 1)));
  const qr = renderUnicodeCompact(url, { border: 2 }).split("\n").map((row) => paint(row));
  io.out([...qr, "", `Link  ${url}`, `Code  ${bold(code)}`, "", ...notes, ""].join("\n"));
  if (opens && isLoopback(hostname)) openBrowser(context, url);
}

function openBrowser({ io }: Context, url: string): void {
  const onDesktop = Deno.build.os === "darwin"
    ? !io.env("SSH_CONNECTION") && "open"
    : (io.env("DISPLAY") || io.env("WAYLAND_DISPLAY")) && "xdg-open";
  const name = io.env("BROWSER") || onDesktop;
  const program = name && findProgram(name, io.env("PATH") ?? "");
  if (!program) return;
  const apart = { stdin: "null", stdout: "null", stderr: "null", detached: true } as const;
  new Deno.Command(program, { args: [url], env: io.environment(), clearEnv: true, ...apart }).spawn().unref();
}
