/** A platform that acpmux is built for. */
export interface Target {
  name: string;
  /** Deno's name for it. */
  triple: string;
  /** Deno's npm package with its runtime. */
  runtimePackage: string;
  /** What `uname -sm` prints where that runtime runs. */
  unames: string[];
}

/** Every platform that acpmux is built for. */
export const TARGETS: readonly Target[] = [
  {
    name: "linux-x64",
    triple: "x86_64-unknown-linux-gnu",
    runtimePackage: "@deno/linux-x64-glibc",
    unames: ["Linux x86_64"],
  },
  {
    name: "linux-arm64",
    triple: "aarch64-unknown-linux-gnu",
    runtimePackage: "@deno/linux-arm64-glibc",
    unames: ["Linux aarch64", "Linux arm64"],
  },
  {
    name: "darwin-x64",
    triple: "x86_64-apple-darwin",
    runtimePackage: "@deno/darwin-x64",
    unames: ["Darwin x86_64"],
  },
  {
    name: "darwin-arm64",
    triple: "aarch64-apple-darwin",
    runtimePackage: "@deno/darwin-arm64",
    unames: ["Darwin arm64"],
  },
];
