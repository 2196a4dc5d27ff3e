import { command } from "../../framework/command.ts";
import { remedyLines } from "../../output/failure.ts";
import { table } from "../../output/table.ts";

export const ls = command({
  brief: "List the hosts, and how each serves this machine",
  aliases: ["list"],
  examples: [["acpmux host ls", "Which are up, and why one is not"]],
  async run(context) {
    const { hosts } = await context.daemon.call("hosts", {});
    const rows = hosts.map(({ name, url, servedAs, version, sessions, error }) => [
      name,
      url,
      servedAs ?? (error ? "down" : "connecting"),
      version ?? "",
      String(sessions),
    ]);
    context.print(
      { hosts },
      () => rows.length > 0 ? table([["HOST", "URL", "LINK", "VERSION", "SESSIONS"], ...rows]) : "",
    );
    if (hosts.length === 0) context.say("No hosts. acpmux host setup HOST adds one that you reach by ssh.");
    for (const { name, note, error } of hosts) {
      if (note) context.say(`${name} is served as remote: ${note}`);
      if (error) context.say([error.message, ...remedyLines(error)].join("\n"));
    }
  },
});
