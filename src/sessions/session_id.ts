import { createHash } from "node:crypto";

/** The id of the session that a start with this `startId` makes. It is a hash, so that no caller can pick an id. */
export function sessionIdFor(startId: string): string {
  const hex = createHash("sha256").update(startId).digest("hex");
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}
