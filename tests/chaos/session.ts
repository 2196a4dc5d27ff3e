/** One session as its user drives it: what was acknowledged, and what was seen. `checks.ts` judges that. */
import assert from "node:assert/strict";
import { checkProgress, checkRequest, checkSession } from "./checks.ts";
import { pause } from "./round.ts";

export const ALLOW_RULE = "Bash(echo *)";
export const DENY_RULE = "Bash(rm *)";

/** What each kind of prompt adds to the agent's plan, and the answer that its agent must get. */
const KINDS = {
  "request allowed": { command: "make all", answer: "allowed" },
  "request denied": { command: "make clean", answer: "denied" },
  "allow rule": { command: "echo hello", answer: "allowed", byRule: true },
  "deny rule": { command: "echo hello && rm hello", answer: "denied", byRule: true },
  "question": { question: true },
};
/** How long a request is left waiting, so that faults meet it. */
const THINKING_MS = 100;
const READING_MS = 150;

export class DrivenSession {
  /** Each acknowledged prompt, oldest first. It gets `end`, its turn's last event, and `endedAt`. */
  prompts = [];
  events = [];
  /** When its agent or keeper was killed, or its disk was full. Each is `{ kind, at }`. */
  harms = [];
  #cursor = 0;
  #progressAt = performance.now();

  /** Only a `mortal` session's agent is killed, so that in the others nothing can hide a turn that hangs. */
  constructor(round, site, name, { mortal }) {
    Object.assign(this, { round, site, name, mortal, random: round.random(name) });
  }

  get ref() {
    return this.site.host ? `${this.site.host}/${this.name}` : this.name;
  }

  get unfinished() {
    return this.prompts.filter(({ end }) => !end);
  }

  /** Counts `attempt` as work of a kind, and repeats it through faults. */
  async work(kind, attempt, { sites = [this.site], excuses, ...options } = {}) {
    const done = this.round.tally.begin([kind], [this, ...this.round.placesOf(...sites)]);
    this.round.log(`${this.ref}: ${kind}`);
    const result = await this.round.persist(sites, attempt, {
      ...options,
      excuses: (error, began) => excuses?.(error) || this.#wasKilled(error, began),
    });
    done();
    this.#progressAt = performance.now();
    return result;
  }

  /** One call about this session. */
  call(method, params) {
    return this.round.call(method, { session: this.ref, ...params });
  }

  async start(kind, options) {
    this.round.sessions.add(this);
    const start = { host: this.site.host, name: this.name, ensure: true, ...options };
    ({ session: this.summary } = await this.work(kind, () => this.round.call("start", start), {
      long: true,
    }));
  }

  /** Sends a prompt of a kind, and returns once it is acknowledged. `more` adds to the agent's plan. */
  async send(kind, more) {
    const { round, site, random } = this;
    const id = `${this.name}#${this.prompts.length}`;
    const { command, question, answer = question && `word-${id}`, byRule } = KINDS[kind] ?? {};
    const plan = { id, session: this.name, chunks: random.below(12), command, question, ...more };
    const files = kind === "attachment" ? [`${id} `.repeat(1 + random.below(3000))] : [];
    const params = { promptId: id, prompt: [{ type: "text", text: JSON.stringify(plan) }] };
    const kinds = kind === "prompt" ? [kind] : ["prompt", kind];
    if (this.unfinished.length > 0) kinds.push("queued prompt");
    const done = round.tally.begin(kinds, [this, ...round.placesOf(site)]);
    const sentAt = performance.now();
    round.log(`${this.ref}: sending ${id}, ${kind}`);
    if (kind === "when-online") await round.persist([], () => this.call("outbox_add", params));
    else await this.#sendWithFiles(params, files);
    round.log(`${this.ref}: acknowledged ${id}`);
    this.#progressAt = performance.now();
    this.prompts.push({ id, plan, files, answer, byRule, sentAt, done });
  }

  /** Reads one page of events, and answers what waits. */
  async follow() {
    const { round, site } = this;
    const read = () => this.call("events", { since: this.#cursor, wait: true });
    const page = await round.persist([site], read);
    [this.#cursor, this.summary] = [page.next, page.session];
    if (page.events.length > 0) site.pages++;
    for (const event of page.events) {
      this.events.push(event);
      this.#progressAt = performance.now();
      const prompt = event.type === "turn_end" && this.unfinished.find(({ id }) => id === event.promptId);
      if (!prompt) continue;
      round.log(`${this.ref}: ${prompt.id} ended with ${event.error?.message ?? event.stopReason}`);
      Object.assign(prompt, { end: event, endedAt: performance.now() }).done();
    }
    checkProgress(this, performance.now() - this.#progressAt > round.patience);
    await pause(page.session.pending.length > 0 ? THINKING_MS : READING_MS);
    for (const request of page.session.pending) await this.#answer(request);
  }

  async drain() {
    while (this.unfinished.length > 0) await this.follow();
  }

  /** Closes the session, and checks it against its whole transcript and its agent's journal. */
  async close() {
    const { round, site } = this;
    await this.drain();
    await this.work("kill", () => this.call("kill"));
    const stored = [];
    for (let since = 0, last = Infinity; since < last;) {
      const page = await round.persist([site], () => this.call("events", { since }));
      stored.push(...page.events);
      [since, last] = [page.next, page.session.lastSeq];
    }
    checkSession(this, stored);
    round.tally.note("events", stored.length);
    return stored;
  }

  /** Removes the closed session, or with `ref` what a move has left of it on another site. */
  async purge(ref = this.ref, site = this.site) {
    let attempts = 0;
    const attempt = () =>
      this.round.call("kill", { session: ref, purge: ++attempts > 0 }).catch((error) => {
        if (error.reason !== "session.not_found" || attempts === 1) throw error;
        return { purged: true };
      });
    const { purged, unreturned, kept, keptBecause } = await this.work("purge", attempt, {
      sites: [site],
      long: true,
    });
    assert.ok(purged, `${ref} was not purged: ${unreturned}`);
    assert.ok(!kept, `folder left: ${kept} of ${ref}, because ${keptBecause}`);
    if (ref === this.ref) this.round.sessions.delete(this);
  }

  async #sendWithFiles(params, files) {
    let attachments;
    const attempt = async () => {
      attachments ??= await Promise.all(files.map((text) => this.#upload(`${params.promptId}.txt`, text)));
      await this.call("send", { ...params, ...files.length > 0 && { attachments } }).catch((error) => {
        // A refusal uses the uploads up. After an outage they are named again, as `send` does.
        if (/^(attachment|store)\./.test(error.reason)) attachments = undefined;
        throw error;
      });
    };
    await this.round.persist([this.site], attempt, {
      excuses: ({ reason }) => reason === "attachment.incomplete",
    });
  }

  async #upload(name, text) {
    const [uploadId, bytes] = [crypto.randomUUID(), new TextEncoder().encode(text)];
    for (let offset = 0; offset < bytes.length;) {
      const chunk = { uploadId, offset, data: bytes.subarray(offset, offset + 16_384).toBase64() };
      ({ size: offset } = await this.round.persist([this.site], () => this.call("upload", chunk)));
    }
    return { uploadId, name: name.replace("#", "-"), size: bytes.length };
  }

  async #answer({ id, promptId }) {
    const prompt = this.prompts.find((prompt) => prompt.id === promptId);
    checkRequest(this, prompt, promptId);
    const [method, params] = prompt.plan.question
      ? ["answer", { id, values: { word: prompt.answer } }]
      : [prompt.answer === "allowed" ? "allow" : "deny", { id }];
    prompt.offered = true;
    const attempt = () =>
      this.call(method, params).then(() => true, (error) => {
        if (error.reason !== "permission.not_pending") throw error;
      });
    prompt.answered = await this.round.persist([this.site], attempt);
    this.round.log(
      `${this.ref}: ${method} for ${promptId} ${prompt.answered ? "acknowledged" : "not pending"}`,
    );
  }

  #wasKilled({ reason }, since) {
    return /^agent\.(crashed|output_lost)$/.test(reason) && this.harms.some(({ at }) => at > since);
  }
}
