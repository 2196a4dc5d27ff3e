/**
 * The permissions that a method or a start option can require. `src/guard/authority.ts` says who holds each, and
 * does not compile until it has a row for every name here.
 */
export type Permission =
  | "start"
  | "read"
  | "drive"
  | "inspect"
  | "administer"
  | "lease"
  | "reachHosts"
  | "orchestrate"
  | "nameMode"
  | "share"
  | "worktree"
  | "changes"
  | "code"
  | "push"
  | "checkout"
  | "systemPrompt"
  | "presets"
  | "conversations"
  | "localOptions";
