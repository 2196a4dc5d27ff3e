/**
 * What a device's own daemon refuses before any other sees the call. A host takes this daemon for a peer, which may
 * do more than a device, and for `allow` it is also told that a person is behind the call.
 */
import { checkMayDiscard } from "../../guard/access.ts";
import { checkOptions } from "../../guard/start_check.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Method, Params } from "../../protocol/methods.ts";
import type { RoutingRequest } from "../services.ts";

type Judge<M extends Method> = (params: Params<M>, request: RoutingRequest) => Params<M> | Promise<Params<M>>;

const JUDGES: { [M in Method]?: Judge<M> } = {
  start(params, { principal, config }) {
    checkOptions(principal, params, config.current);
    return params;
  },

  kill(params, { principal }) {
    if (params.discard) checkMayDiscard(principal);
    return params;
  },

  async allow(params, { call }) {
    const { session, id, optionId, always, rules } = params;
    const refuse = (what: string) => new Failure("policy.person_required", `a device cannot ${what}`);
    if (id === undefined) {
      throw new Failure("rpc.invalid_params", "a device names the request that it allows");
    }
    if (always === "folder") throw refuse("add a rule for a folder");
    if (optionId !== undefined) {
      // An agent's own "always" may do anything, even change its mode. It is taken only where there is no other way to allow.
      const waiting = (await call("info", { session })).session.pending.find((request) => request.id === id);
      if (!waiting) throw new Failure("permission.not_pending", `request ${id} no longer waits`);
      if (optionId !== waiting.allowOption) {
        throw refuse("pick another of the agent's answers than allowing once");
      }
    }
    if (
      rules && JSON.stringify(rules) !== JSON.stringify((await call("rule_suggest", { session, id })).rules)
    ) {
      throw refuse("add other rules than those that are proposed for the request");
    }
    return { ...params, rules: undefined };
  },
};

/** Refuses a device's call, or gives the parameters to make it with. */
export async function judgeDeviceCall<M extends Method>(
  method: M,
  params: Params<M>,
  request: RoutingRequest,
): Promise<Params<M>> {
  return await JUDGES[method]?.(params, request) ?? params;
}
