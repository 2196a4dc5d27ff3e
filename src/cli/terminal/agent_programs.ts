/** `native` and `login`: an agent's own programs, run in this terminal, here or on a host. */
import { stableRef } from "../../client/follow.ts";
import { callWithRetry } from "../../client/retry.ts";
import { installCommand, ownCommand } from "../../hint/agent_commands.ts";
import { flag, onHost } from "../../hint/commands.ts";
import { type HostRoute, routeTo } from "../../hosts/route.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Program } from "../../protocol/machine_shapes.ts";
import { EXIT_STATUS } from "../../protocol/reasons.ts";
import { refOf, splitRef } from "../../protocol/vocabulary.ts";
import { acpmux } from "../../system/shell_words.ts";
import type { Context } from "../framework/context.ts";
import { dialledHost, requirePerson, runInTerminal, runOverSsh, tooOld } from "./run_in_terminal.ts";

/** The variables that describe this terminal. The rest of the program's environment is the session's. */
const OF_TERMINAL =
  /^(TERM(_PROGRAM.*|INFO.*)?|COLORTERM|TMUX(_PANE)?|STY|(WAYLAND_)?DISPLAY|LANG|NO_COLOR|SSH_(TTY|CONNECTION|CLIENT|AUTH_SOCK)|(LC|KITTY|WEZTERM|ITERM)_.*)$/;
const TAKE_BACK_MS = 30_000;

/** Runs the agent's own program on a session's conversation, and then gives that back to the session. */
export async function openNative(context: Context, ref: string, knownAs?: string): Promise<void> {
  const { call } = context.daemon;
  const { host } = splitRef(ref);
  if (host !== null) {
    const route = routeTo(await dialledHost(context, host));
    if (route.firstRelease) throw tooOld(route, "native");
    const { session } = await call("info", { session: ref });
    await runOverSsh(
      context,
      route,
      onHost(route, [["acpmux", "native", session.name, ...route.ssh ? ["--known-as", route.name] : []]], {
        terminal: true,
      }),
      ["native", ref],
    );
    return context.print((await call("info", { session: stableRef(session) })).session, () => "");
  }
  await requirePerson(context, ["native", ref]);
  const opening = context.waitingFor("the agent to hand the conversation over", 3000);
  const { session, program, leftOut } = await call("native", { session: ref }).finally(() =>
    opening[Symbol.dispose]()
  );
  const without = leftOut.length > 0 ? ` It goes without the session's ${leftOut.join(" and ")}.` : "";
  context.notice(
    `opening ${session.ref} in ${session.harness}'s own program. The policy ${session.policy} does not hold there: ` +
      `its own settings decide.${without} Prompts wait until you exit`,
  );
  // These programs are left by pressing Ctrl-C several times, and one press too many must not end this command.
  using _ignored = context.io.onSignal("SIGINT", () => {});
  const status = await runInTerminal(context, forThisTerminal(context, program));
  using _closing = context.waitingFor("the session to take the conversation back", 3000);
  const back = await callWithRetry(call, "native_end", { session: stableRef(session) }, {
    giveUpMs: TAKE_BACK_MS,
  });
  const next = acpmux("attach", refOf(knownAs, session.name));
  if (status !== 0 && status !== EXIT_STATUS.interrupted) {
    throw new Failure(
      "program.failed",
      `${session.harness} exited with status ${status}; ${session.ref} has the conversation back`,
      { exitStatus: status, try: next },
    );
  }
  context.print(back.session, () => "");
  context.say(`${session.ref} has the conversation back; ${next} goes on with it`);
}

/** Runs an agent's login. */
export async function logIn(
  context: Context,
  name: string | undefined,
  host: string | undefined,
): Promise<void> {
  const args = ["login", ...flag("-m", name)];
  if (host !== undefined) {
    const route = routeTo(await dialledHost(context, host));
    const script = route.firstRelease
      ? ownCommand(route, name ?? "", "login")
      : onHost(route, [["acpmux", ...args]], { terminal: true });
    if (!script) throw tooOld(route, "login");
    if (route.ssh && route.servedAs === "peer") await checkInstalled(context, route, name);
    await runOverSsh(context, route, script, [...args, "--host", host]);
    return context.print({ harness: name ?? null, host }, () => "");
  }
  const { harness, program } = await context.daemon.call("login", {
    harness: name,
    shellEnv: context.io.environment(),
  });
  const status = await runInTerminal(context, program);
  if (status !== 0) {
    throw new Failure("program.failed", `${harness}'s login exited with status ${status}`, {
      exitStatus: status,
      try: acpmux("login", "-m", harness),
    });
  }
  context.print({ harness, host: null }, () => "");
}

/** The host's own error for a missing agent would suggest a command for that machine, not for this one. */
async function checkInstalled(
  { daemon }: Context,
  route: HostRoute,
  name: string | undefined,
): Promise<void> {
  const { harnesses } = await daemon.call("health", { host: route.name });
  const missing = harnesses.find((it) =>
    it.path === null && it.install && (name ? it.name === name : it.default)
  );
  if (!missing) return;
  const facts = { host: route.name, harness: missing.name, try: installCommand(route, missing.name).line };
  throw new Failure("harness.not_installed", `${missing.name} is not installed on ${route.name}`, facts);
}

function forThisTerminal({ io }: Context, program: Program): Program {
  const rest = Object.entries(program.env).filter(([name]) => !OF_TERMINAL.test(name));
  const terminal = Object.entries(io.environment()).filter(([name]) => OF_TERMINAL.test(name));
  return { ...program, env: Object.fromEntries([...rest, ...terminal]) };
}
