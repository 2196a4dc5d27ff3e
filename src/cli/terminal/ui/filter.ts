import { hasWords } from "../../../client/has_words.ts";
import type { SearchHit } from "../../../protocol/methods.ts";
import type { Session } from "../../../protocol/shapes.ts";
import type { Display } from "../display.ts";
import type { Key } from "../keys.ts";
import { TextInput } from "../text_input.ts";

/** How long after the last key the transcripts are searched, and the least that is searched for. */
const SEARCH_DELAY_MS = 200;
const MIN_SEARCHED_LENGTH = 2;
const MAX_HITS = 500;

/** What has been typed after `/`. A session passes if its row has every word, or if its transcript has. */
export class Filter {
  readonly input = new TextInput();
  words: string[] = [];
  /** What the search could not reach, or why it has failed. */
  problem = "";
  isSearching = false;
  #hits = new Map<string, SearchHit>();
  #timer?: ReturnType<typeof setTimeout>;
  #search = new AbortController();

  constructor(private readonly display: Display, private readonly changed: () => void) {}

  passes(session: Session): boolean {
    return this.#hits.has(session.ref) || hasWords(session, this.words);
  }

  /** The best place in a session's transcript that has the words. */
  hitIn({ ref }: Session): SearchHit | undefined {
    return this.#hits.get(ref);
  }

  press(key: Key): void {
    this.input.press(key);
    this.#apply();
  }

  clear(): void {
    this.input.text = "";
    this.#apply();
  }

  #apply(): void {
    const words = this.input.text.slice(0, 1000).split(/\s+/).filter(Boolean);
    const text = words.join(" ");
    if (text === this.words.join(" ")) return;
    clearTimeout(this.#timer);
    this.#search.abort();
    [this.words, this.#hits, this.problem] = [words, new Map(), ""];
    this.isSearching = text.length >= MIN_SEARCHED_LENGTH;
    if (this.isSearching) this.#timer = setTimeout(() => this.#searchFor(text), SEARCH_DELAY_MS);
    this.changed();
  }

  async #searchFor(text: string): Promise<void> {
    const { signal } = this.#search = new AbortController();
    const found = await this.display.context.daemon.call("search", { text, limit: MAX_HITS }, signal)
      .catch((error: Error) => error);
    if (signal.aborted) return;
    this.isSearching = false;
    if (found instanceof Error) this.problem = `No search: ${found.message}`;
    else {
      this.#hits = new Map(found.hits.toReversed().map((hit) => [hit.ref, hit]));
      if (found.unreachable.length > 0) this.problem = `Not searched: ${found.unreachable.join(", ")}`;
    }
    this.changed();
  }
}
