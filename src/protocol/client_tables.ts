// Written by `deno task generate` from the declarations, which the client cannot load without zod.
// deno-fmt-ignore-file

/** The parameters that came after the first release, and what to do when a daemon has not announced one. */
export const ADDED_PARAMETERS: Record<string, "drop" | "refuse"> = {
  "allow.always": "refuse",
  "allow.rules": "refuse",
  "cancel.promptId": "refuse",
  "deny.message": "refuse",
  "kill.discard": "refuse",
  "queue.relay": "drop",
  "queue.release": "refuse",
  "send.attachments": "refuse",
  "send.onPermission": "drop",
  "send.retryOf": "drop",
  "start.allow": "refuse",
  "start.arrival": "refuse",
  "start.ask": "refuse",
  "start.copy": "refuse",
  "start.deny": "refuse",
  "start.depth": "refuse",
  "start.fork": "refuse",
  "start.lease": "drop",
  "start.parent": "drop",
  "start.preset": "refuse",
  "start.presetSetup": "refuse",
  "start.progressId": "drop",
  "start.questions": "refuse",
  "start.resume": "refuse",
  "start.setup": "refuse",
  "start.shellFolder": "drop",
  "start.showsQuestions": "drop",
  "start.staged": "refuse",
  "start.startId": "drop",
  "start.storeEnv": "refuse",
  "start.sync": "refuse",
  "start.systemPrompt": "refuse"
};

/** The event types and enum values that came after the first release. A reader lists them in `initialize`. */
export const ADDED_VALUES: string[] = [
  "event.question",
  "answer.answered"
];

/** The methods that are safe to call again: always, or when the named parameter is given. */
export const SAFE_TO_RETRY: Record<string, true | string> = {
  "start": "ensure",
  "info": true,
  "send": "promptId",
  "upload": true,
  "events": true,
  "wait": true,
  "queue": true,
  "allow": "id",
  "deny": "id",
  "answer": "id",
  "native_end": true,
  "cancel": "promptId",
  "kill": true,
  "rules": true,
  "rule_check": true,
  "rule_suggest": true,
  "diff": true,
  "check": true,
  "pull": true,
  "stage": true,
  "progress": true,
  "parcel_write": true,
  "parcel_read": true,
  "parcel_drop": true,
  "code_prepare": true,
  "code_state": true,
  "code_pack": true,
  "code_returned": true,
  "code_prune": true,
  "move_offer": true,
  "move_settle": true,
  "move_land": true,
  "list": true,
  "changes": true,
  "search": true,
  "prune": "dryRun",
  "explain": true,
  "lease": true,
  "roots": true,
  "folders": true,
  "health": true,
  "harnesses": true,
  "presets": true,
  "conversations": true,
  "login": true,
  "status": true,
  "hosts": true,
  "host_add": true,
  "root_add": true,
  "listen": true
};

/** The flags of a start that a host refuses from a peer. */
export const LOCAL_FLAGS: string[] = [
  "mode",
  "env",
  "mcp",
  "add-dir",
  "share"
];
