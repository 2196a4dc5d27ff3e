import { command } from "../framework/command.ts";
import { describeRequest } from "../output/requests.ts";
import { table } from "../output/table.ts";
import { SESSION } from "../framework/values.ts";

export const info = command({
  brief: "Show a session's details, and the models, efforts and modes it offers",
  args: [SESSION],
  examples: [["acpmux info box/api", "Where it runs, and how"]],
  async run(context, _flags, [ref]) {
    const { session, choices } = await context.daemon.call("info", { session: context.session(ref) });
    const setting = (name: keyof typeof choices) =>
      choices[name].length > 0
        ? `${session[name] ?? "default"} (of ${choices[name].join(", ")})`
        : session[name];
    const details = {
      session: session.ref,
      id: session.sessionId,
      status: session.status,
      harness: session.harness,
      model: setting("model"),
      effort: setting("effort"),
      mode: setting("mode"),
      policy: session.policy,
      cwd: session.cwd,
      branch: session.branch,
      shared: session.shared ? "with every holder of the token" : null,
      tags: Object.entries(session.tags).map((tag) => tag.join("=")).join(" "),
      queued: session.queued,
      pid: session.pid,
      created: session.createdAt,
      active: session.updatedAt,
    };
    const rows = Object.entries(details).flatMap(([name, value]) => value ? [[name, String(value)]] : []);
    const requests = session.pending.map((request) => describeRequest(session, request));
    context.print({ ...session, choices }, () => [table(rows), ...requests].join("\n\n"));
  },
});
