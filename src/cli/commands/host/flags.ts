import type { Flag } from "../../framework/command.ts";

export const BINARY_FLAG = {
  value: "FILE",
  brief: "The binary to copy, for a host of another platform",
  default: "this one",
  complete: "file",
} as const satisfies Flag;

export const HOME_FLAG = {
  value: "DIR",
  brief: "The daemon's ACPMUX_HOME there, if it is not the login's default",
} as const satisfies Flag;
