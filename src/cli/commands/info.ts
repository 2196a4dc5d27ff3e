import type { Result } from "../../protocol/methods.ts";
import { inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";
import {
  describeChanges,
  describeMove,
  describePlan,
  describeStatus,
  describeUsage,
} from "../../client/progress.ts";
import { command } from "../framework/command.ts";
import { describeRequest } from "../output/requests.ts";
import { table } from "../output/table.ts";
import { CACHED, SESSION } from "../framework/values.ts";

export const info = command({
  brief: "Show a session's details, and the models, efforts and modes it offers",
  args: [SESSION],
  flags: { cached: CACHED },
  examples: [["acpmux info box/api", "Where it runs, and how"]],
  async run(context, { cached }, [typed]) {
    const ref = context.session(typed);
    const heard = cached ? await (await import("./turn/offline.ts")).lastHeard(context, ref) : undefined;
    const { session, choices, given, staysAwake }: Result<"info"> = heard
      ? { session: heard.session, choices: { model: [], effort: [], mode: [] } }
      : await context.daemon.call("info", { session: ref, whyAwake: true });
    const setting = (name: keyof typeof choices) =>
      choices[name].length > 0
        ? `${session[name] ?? "default"} (of ${choices[name].join(", ")})`
        : session[name];
    const details = {
      session: session.ref,
      id: session.sessionId,
      parent: session.parent,
      title: session.title,
      status: session.native
        ? `${session.status}, and open in its own terminal program`
        : describeStatus(session),
      "stays awake": staysAwake,
      harness: session.harness,
      model: setting("model"),
      effort: setting("effort"),
      mode: setting("mode"),
      policy: session.policy,
      rules: given?.rules && `${given.rules}; ${acpmux("rule", "ls", "--session", session.ref)} lists them`,
      preset: session.preset,
      cwd: session.cwd,
      branch: session.branch,
      changes: describeChanges(session),
      move: describeMove(session),
      "more folders": given?.additionalDirectories.join(", "),
      variables: given?.env.join(", "),
      "MCP servers": given?.mcpServers.join(", "),
      "system prompt": given?.systemPrompt && "added to",
      questions: given?.questions && "offered",
      shared: session.shared ? "with every holder of the token" : null,
      tags: Object.entries(session.tags).map((tag) => tag.join("=")).join(" "),
      usage: session.usage &&
        `${describeUsage(session)} (${session.usage.used} of ${session.usage.size} tokens)`,
      plan: describePlan(session),
      "last line": session.lastLine,
      queued: session.queued,
      held: session.held &&
        `${session.held}; ${acpmux("queue", session.ref, "--release")} shows and runs them`,
      pid: session.pid,
      created: session.createdAt,
      active: session.updatedAt,
    };
    const rows = Object.entries(details).flatMap(([name, value]) => value ? [[name, String(value)]] : []);
    const requests = session.pending.map((request) => describeRequest(session, request));
    const marks: Record<string, string> = { completed: "x", in_progress: ">" };
    const plan = (session.plan ?? []).map(({ status, content }) =>
      `[${Object.hasOwn(marks, status) ? marks[status] : " "}] ${content}`
    );
    const parts = [plan, session.warnings ?? []].map((lines) => lines.map(inertLine).join("\n"));
    context.print(
      { ...session, choices, given, staysAwake, ...heard?.age },
      () => [table(rows), ...parts, ...requests].filter(Boolean).join("\n\n"),
    );
  },
});
