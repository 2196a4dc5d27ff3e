import { fetchRequest } from "../../../client/fetch_request.ts";
import { command } from "../../framework/command.ts";
import { listSessions } from "../../../client/list_sessions.ts";
import { describeRequest, pendingIn } from "../../output/requests.ts";
import { wholeLines, wholeOf } from "./answer_request.ts";
import { SESSION } from "../../framework/values.ts";

export const pending = command({
  brief: "List the requests and questions that wait, each with the commands that answer it",
  args: [{
    ...SESSION,
    brief: "Only this session's, each whole: its command, diff or plan",
    optional: true,
    complete: "waiting-session",
  }],
  flags: { host: { value: "H", brief: "Only this host's; local means this machine", complete: "host" } },
  examples: [["acpmux pending", "What every agent is asking"]],
  async run(context, { host }, [ref]) {
    const { call } = context.daemon;
    const sessions = ref === undefined
      ? (await listSessions(call, { host, status: "waiting", fresh: true })).sessions
      : [(await call("info", { session: context.session(ref) })).session];
    const waiting = sessions.flatMap((session) => session.pending.map((request) => ({ session, request })));
    const wholes = ref === undefined ? [] : await Promise.all(
      waiting.map(({ session, request }) =>
        fetchRequest(context.daemon.call, session, request, { giveUpMs: 0 })
      ),
    );
    const described = await Promise.all(
      waiting.map(async ({ session, request }, at) =>
        describeRequest(session, request, await wholeLines(context, wholes[at]))
      ),
    );
    const down = ref !== undefined ? [] : (await call("hosts", {})).hosts
      .filter(({ name, connected }) => !connected && name === (host ?? name)).map(({ name }) => name);

    context.print(
      {
        pending: pendingIn(sessions).map((request, at) => ({ ...request, ...wholeOf(wholes[at]) })),
        ...down.length > 0 && { unreachable: down },
      },
      () => described.join("\n\n"),
    );
    if (down.length > 0) context.say(`Not asked, being unreachable: ${down.join(", ")}`);
    else if (described.length === 0) context.say("No request waits.");
  },
});
