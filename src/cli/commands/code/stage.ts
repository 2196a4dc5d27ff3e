import { command } from "../../framework/command.ts";
import { parseCount } from "../../framework/values.ts";
import { CHECKOUT, COPY, DEPTH } from "./flags.ts";

/** The suggestion for a refused `--sync` start uses it. */
export const stage = command({
  brief: "Send this checkout's work to a host, where it waits an hour for new --staged ID",
  hidden: true,
  args: [{ name: "ID", brief: "A UUID to know it by" }],
  flags: {
    host: { value: "H", brief: "The host", complete: "host" },
    cwd: CHECKOUT,
    copy: COPY,
    depth: DEPTH,
  },
  examples: [["acpmux stage 8b1d5c0e-3f6a-4c2b-9e7d-1a2b3c4d5e6f --host box", "Send the work ahead"]],
  async run(context, { host, cwd = ".", copy, depth }, [id]) {
    const params = { id, host, cwd: context.path(cwd), copy, depth: parseCount("--depth", depth) };
    const { withProgress } = await import("./with_progress.ts");
    await withProgress(context, (shell) => context.daemon.call("stage", { ...params, ...shell }));
    context.print({ id }, () => "");
  },
});
