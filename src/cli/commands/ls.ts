import { STATUSES } from "../../protocol/vocabulary.ts";
import { command } from "../framework/command.ts";
import { listSessions } from "../../client/list_sessions.ts";
import { sessionTable } from "../output/session_table.ts";

export const ls = command({
  brief: "List the sessions on every host",
  description:
    "Those that need you come first. It never waits on the network: a host's sessions are as last heard of, " +
    "and unreachable while it is down.",
  aliases: ["list"],
  mistakenAs: ["status", "ps", "sessions"],
  flags: {
    host: { value: "H", brief: "Only this host's; local means this machine", complete: "host" },
    status: { value: "S", choices: STATUSES, brief: "Only those with this status" },
    tag: { value: "K[=V]", repeat: true, brief: "Only those with this tag", complete: "tag" },
    all: { short: "a", brief: "Every closed session too, not only each machine's latest 20" },
    tree: { brief: "Show each session under the one whose agent started it", conflicts: ["watch"] },
    watch: {
      short: "w",
      brief: "Keep the list up to date",
      details:
        "A terminal gets a live screen. Anything else gets the list again at each change: with --json, a line each.",
    },
  },
  examples: [["acpmux ls --status waiting", "Who needs an answer"], [
    "acpmux ls --tag job=42 --json",
    "One job's sessions",
  ]],
  async run(context, { host, status, tag, all, watch, tree }) {
    const filter = { host, status, tags: tag, all };
    if (watch) return await (await import("../terminal/watch.ts")).watchSessions(context, filter);
    const { sessions: listed, omitted, undelivered } = await listSessions(context.daemon.call, filter);
    const placed = tree ? (await import("../../client/family.ts")).inFamilies(listed) : undefined;
    const sessions = placed?.map(({ session }) => session) ?? listed;
    const shown = placed?.map(({ session, depth }) => ({
      ...session,
      ref: "  ".repeat(Math.min(depth, 10)) + session.ref,
    }));
    context.print(
      { sessions, ...omitted > 0 && { omitted }, undelivered },
      () => sessions.length > 0 ? sessionTable(shown ?? sessions, context.io) : "",
    );
    for (const ref of undelivered ?? []) {
      context.say(`A prompt that waited for ${ref} was refused: acpmux queue ${ref} shows it.`);
    }
    if (sessions.length === 0) context.say("No sessions.");
    if (omitted > 0) {
      context.say(
        `${omitted} older closed sessions are left out: acpmux ls --all lists them, acpmux prune deletes them.`,
      );
    }
  },
});
