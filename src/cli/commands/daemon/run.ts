import { Failure } from "../../../protocol/failure.ts";
import { command } from "../../framework/command.ts";

export const run = command({
  brief: "Run the daemon in the foreground",
  description: "For a service manager. SIGTERM stops it and leaves the agents running.",
  flags: {
    spawned: {
      brief: "Tell the client that started it, on stdout, when it serves or why it cannot",
      hidden: true,
    },
  },
  examples: [["acpmux daemon run", "Until Ctrl-C"]],
  async run(context, { spawned }) {
    const { runDaemon } = await import("../../../daemon/run_daemon.ts");
    const tell = (line: string) => {
      try {
        context.io.out(`${line}\n`);
      } catch {
        // The client that spawned the daemon has stopped listening, but others may still want it.
      }
    };
    try {
      await runDaemon(
        context.home,
        () => spawned ? tell("") : context.say(`acpmux: serving ${context.home.socket}`),
      );
    } catch (error) {
      if (spawned) tell(JSON.stringify(Failure.from(error).toWire()));
      throw error;
    }
  },
});
