/** How far a session's conversation has got, in a few words. */
import type { Session } from "../protocol/shapes.ts";

/** The share of the context that is in use, and the cost. It is empty when the agent has reported neither. */
export function describeUsage({ usage }: Session): string {
  if (!usage) return "";
  const { used, size, cost } = usage;
  const share = size > 0 ? `${Math.round(100 * used / size)}% of context` : `${used} tokens`;
  return cost ? `${share}, ${cost.amount.toFixed(2)} ${cost.currency}` : share;
}

/** The lines that it has added and removed. It is empty when it has changed no file, or that is not known. */
export function describeChanges({ changes }: Session): string {
  return changes?.files ? `+${changes.added} -${changes.removed}` : "";
}

/** Where it has moved to, or that it is on its way. Otherwise it is empty. */
export function describeMove({ moving, movedTo, host }: Session): string {
  if (!movedTo) return moving ? "being moved" : "";
  return `moved to ${host !== null || movedTo.ref.includes("/") ? movedTo.ref : movedTo.by}`;
}

/** Its status, with what a status of `ready` leaves unsaid. */
export function describeStatus({ status, asleep, active }: Session): string {
  return status === "ready" && (asleep || active) ? `ready (${asleep ? "asleep" : "active"})` : status;
}

/** How many steps of the plan are done. It is empty without a plan. */
export function describePlan({ plan }: Session): string {
  return plan?.length
    ? `${plan.filter(({ status }) => status === "completed").length}/${plan.length} done`
    : "";
}

/** The time since an instant, in its largest whole unit. */
export function ago(instant: string, now = Date.now()): string {
  const seconds = Math.max(0, (now - Date.parse(instant)) / 1000 || 0);
  const [size, unit] = ([[86_400, "d"], [3600, "h"], [60, "m"]] as const).find(([size]) => seconds >= size) ??
    [1, "s"];
  return `${Math.floor(seconds / size)}${unit}`;
}
