/** Changing a session's model, effort, mode and policy from a screen. */
import { builtInHarness } from "../../../agents/harnesses.ts";
import { stableRef } from "../../../client/follow.ts";
import type { Result } from "../../../protocol/methods.ts";
import {
  approves,
  POLICIES,
  type Policy,
  POLICY_BRIEFS,
  type Setting,
} from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { agree, choose, fetched } from "../dialogs.ts";
import type { MenuTarget } from "./menu_target.ts";
import { runCommand } from "./run_command.ts";

function describe({ display, session }: MenuTarget): Promise<Result<"info">> {
  return display.context.daemon.call("info", { session: stableRef(session) });
}

/** A daemon of the first release does not say which modes ask. */
function askingModesIn({ askingModes, session }: Result<"info">): string[] {
  return askingModes ?? builtInHarness(session.harness)?.askingModes ?? [];
}

/** Steps to the next mode in which the agent asks. */
export async function nextAskingMode(target: MenuTarget): Promise<void> {
  const { display } = target;
  const info = await describe(target);
  const { session, choices } = info;
  const modes = askingModesIn(info).filter((mode) => choices.mode.includes(mode));
  const mode = modes[(modes.indexOf(session.mode ?? "") + 1) % modes.length];
  if (mode === undefined || mode === session.mode) {
    return display.say(
      inertLine(`${session.harness} has no other mode that is known to ask; Ctrl-T has them all`),
    );
  }
  await display.context.daemon.call("set", { session: stableRef(session), mode });
}

/** Has the person pick a value for one setting, unless they have typed it. */
export async function pickSetting(
  target: MenuTarget,
  setting: Setting | "policy",
  typed?: string,
): Promise<void> {
  if (typed !== undefined) return await changeSettings(target, [`${setting}=${typed}`]);
  const { display } = target;
  const info = await fetched(display, setting, describe(target));
  if (!info) return;
  const values = setting === "policy" ? POLICIES : info.choices[setting];
  if (values.length === 0) {
    return display.say(inertLine(`${info.session.harness} offers no choice of ${setting}`));
  }
  const current = info.session[setting] ?? undefined;
  const choices = values.map((value) => {
    const about = setting === "policy"
      ? POLICY_BRIEFS[value as Policy]
      : setting === "mode" && !askingModesIn(info).includes(value)
      ? "May act without asking"
      : "";
    return {
      value,
      label: inertLine(value),
      about: [value === current && "(now)", about].filter(Boolean).join(" "),
    };
  });
  const picked = await choose(display, inertLine(`The ${setting} of ${info.session.ref}`), choices, {
    current,
  });
  if (picked && picked.choice.value !== current) {
    await changeSettings(target, [`${setting}=${picked.choice.value}`]);
  }
}

/** Runs `set` with these pairs. If one lets the agent do more unasked, the person has to agree first. */
export async function changeSettings(target: MenuTarget, pairs: string[]): Promise<void> {
  const { display } = target;
  const info = await fetched(display, "set", describe(target));
  if (!info) return;
  const { session } = info;
  const warnings = pairs.flatMap((pair) => {
    const [key, value = ""] = pair.split(/=(.*)/s);
    const policy = POLICIES.find((policy) => key === "policy" && policy === value);
    if (policy && approves(policy) && POLICIES.indexOf(policy) > POLICIES.indexOf(session.policy)) {
      return [`${policy}: ${POLICY_BRIEFS[policy]}.`];
    }
    const stopsAsking = key === "mode" && value !== session.mode && !askingModesIn(info).includes(value);
    return stopsAsking
      ? [
        `In mode "${value}", ${session.harness} may act without asking.`,
        "No rule or policy sees what it does not ask.",
      ]
      : [];
  });
  const title = inertLine(`Let ${session.ref} do more without asking?`);
  if (warnings.length > 0 && !await agree(display, title, warnings.map(inertLine), "yes")) return;
  await runCommand(display, "set", ["set", stableRef(session), "--", ...pairs]);
}
