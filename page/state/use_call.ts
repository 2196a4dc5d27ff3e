import { useEffect, useState } from "preact/hooks";
import { withRetry } from "../../src/client/retry.ts";
import { Failure } from "../../src/protocol/failure.ts";

/** What a read gives, which is made again when an input changes. The earlier value stays meanwhile. Outages are waited out. */
export function useRead<T>(
  read: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
): { value?: T; problem?: Failure } {
  const [state, setState] = useState<{ value?: T; problem?: Failure }>({});
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    withRetry(() => read(signal), { signal }).then(
      (value) => signal.aborted || setState({ value }),
      (error) => signal.aborted || setState({ problem: Failure.from(error) }),
    );
    return () => stop.abort();
  }, inputs);
  return state;
}

/** Runs a person's action once, and says whether it is under way and why it has failed. */
export function useAction(): {
  isBusy: boolean;
  problem?: Failure;
  run(action: () => Promise<unknown>): void;
} {
  const [state, setState] = useState<{ isBusy: boolean; problem?: Failure }>({ isBusy: false });
  return {
    ...state,
    run(action) {
      if (state.isBusy) return;
      setState({ isBusy: true });
      action().then(
        () => setState({ isBusy: false }),
        (error) => setState({ isBusy: false, problem: Failure.from(error) }),
      );
    },
  };
}
