/** One thing that Tab offers. `scripts.ts` says what each kind is; the default is `word`. */
export interface Candidate {
  kind?: "word" | "part" | "note" | "files" | "folders";
  value: string;
  about?: string;
}
