import type { Channel } from "../protocol/channel.ts";
import type { Failure } from "../protocol/failure.ts";
import type { HostRoute } from "./route.ts";

/** An open connection to a host, before any message. */
export interface Transport {
  channel: Channel;
  /** Bytes received so far. Part of a large message is a sign of life too. */
  received(): number;
  /** What dialling found out about running commands there. */
  route?: Pick<HostRoute, "ssh" | "program">;
  /** Why a peer token was not sent. */
  note?: string;
  /** Why the connection ended before the host had answered, where the transport knows. */
  diagnose?(): Promise<Failure>;
}
