import { command } from "../../framework/command.ts";
import { SESSION, TIMEOUT } from "../../framework/values.ts";

export const wait = command({
  brief: "Wait until a session is idle or needs approval",
  description:
    "Prints the sessions that it waited for. If one needs approval it exits with 6 instead, and gives the " +
    "command that answers. Each session's own host is asked, so a send --no-wait just before is never missed.",
  args: [{
    ...SESSION,
    brief: "The sessions; all that are busy if none is named",
    optional: true,
    variadic: true,
  }],
  flags: {
    all: { brief: "Wait for each of them, not for the first" },
    tag: { value: "K[=V]", repeat: true, brief: "The busy sessions with this tag", complete: "tag" },
    check: {
      brief: "Wait for each, and fail if any one's last turn did",
      details:
        "With --tag it takes every session that has the tag, also one that has already finished, crashed or been killed.",
    },
    timeout: TIMEOUT,
  },
  examples: [["acpmux wait a box/b --all --timeout 30m", "Until both are done"], [
    "acpmux wait --json",
    "Until any agent is",
  ]],
  run: async (context, flags, named) =>
    await (await import("./wait_for_sessions.ts")).waitForSessions(context, flags, named),
});
