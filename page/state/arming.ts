/** A button that answers works only once it has been in its place, and in sight, for a moment. */
import { signal } from "@preact/signals";
import { useEffect, useMemo, useState } from "preact/hooks";

/** Raise it when something has moved or uncovered such buttons. */
export const shifts = signal(0);

/** How long a button must have been in its place before it works, since a finger may be on its way to something else. */
const ARMING_MS = 600;

/** Whether `ARMING_MS` have passed since the part appeared, shifted, or an input changed. */
export function useArmed(...inputs: unknown[]): boolean {
  const moment = useMemo(() => ({}), [shifts.value, ...inputs]);
  const [armed, setArmed] = useState<object>();
  useEffect(() => {
    const timer = setTimeout(() => setArmed(moment), ARMING_MS);
    return () => clearTimeout(timer);
  }, [moment]);
  return armed === moment;
}
