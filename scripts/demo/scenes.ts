/** What the stand-in agent plays for each prompt of the pictures and demos. No model is asked. @module */

/** One thing that the agent does. */
export type Step =
  | { say: string }
  | { think: string }
  | { plan: string[]; done: number }
  | { read: string }
  | { edit: string; text: string }
  | { command: string; output: string; exit?: number; asks?: true }
  | { question: string; choices: string[] }
  | { context: number; cost: number }
  | { workFor: number };

/** The repository that the sessions work in. */
export const FILES = {
  "src/retry.ts": `/** Calls \`send\` until it succeeds. */
export async function retry<T>(send: () => Promise<T>): Promise<T> {
  for (let attempt = 1;; attempt++) {
    try {
      return await send();
    } catch (error) {
      if (attempt === 5) throw error;
      await sleep(100);
    }
  }
}
`,
  "README.md": "# shop\n\nThe shop's API.\n",
};

const PLAN = ["Find why the test fails now and then", "Back off between attempts", "Run the whole suite"];
const HOUR_MS = 3_600_000;

/** The scenes, by prompt. */
export const SCENES: Record<string, Step[]> = {
  "Fix the flaky checkout test": [
    { think: "It fails about once in ten runs, so it is probably a race." },
    { plan: PLAN, done: 0 },
    { read: "src/retry.ts" },
    { command: "npm test -- checkout", output: "FAIL checkout.test.ts\n  429 Too Many Requests", exit: 1 },
    {
      say:
        "All five attempts fall inside the gateway's **one-second** rate limit, so `retry` has to back off:\n\n" +
        "```ts\n// 100, 200, 400 and 800 ms\nawait sleep(100 * 2 ** (attempt - 1));\n```\n\n" +
        "| Pause | Runs | Failures |\n| --- | --- | --- |\n| Fixed | 200 | 19 |\n| Doubling | 200 | 0 |\n",
    },
    {
      edit: "src/retry.ts",
      text: FILES["src/retry.ts"].replace("sleep(100)", "sleep(100 * 2 ** (attempt - 1))"),
    },
    { plan: PLAN, done: 2 },
    { context: 0.42, cost: 0.31 },
    { command: "npm test", output: "148 passed", asks: true },
    { plan: PLAN, done: 3 },
    { say: "All 148 tests pass." },
  ],
  "Review the payments branch": [
    { read: "src/retry.ts" },
    {
      say:
        "Two things to fix before it is merged:\n\n1. A refund is not idempotent.\n2. The webhook's signature is never checked.",
    },
    { context: 0.18, cost: 0.09 },
  ],
  "Upgrade to Postgres 18": [
    { context: 0.63, cost: 1.2 },
    { say: "Replaying the migrations on a copy of the data." },
    { workFor: HOUR_MS },
  ],
  "Document the orders endpoint": [
    { edit: "README.md", text: `${FILES["README.md"]}\n## Orders\n\n\`POST /orders\` places one.\n` },
    { say: "The README now describes it." },
    { context: 0.07, cost: 0.02 },
  ],
  "Add a cache for the catalogue": [
    { context: 0.12, cost: 0.05 },
    { question: "Where should the cache live?", choices: ["In each process", "In Redis"] },
    { say: "Noted. I will begin with the product pages." },
  ],
  "Find unused feature flags": [{ context: 0.25, cost: 0.14 }, { say: "Eleven so far." }, {
    workFor: HOUR_MS,
  }],
};
