/** Packing checkouts for a session that is to have a copy of them. */
import type { Haves, Offers } from "../protocol/code_shapes.ts";
import { absolute, expandHome } from "../system/paths.ts";
import { readIfPresent } from "../system/files.ts";
import { smallFileText } from "../system/strict_paths.ts";
import { type Checkout, keyOf, type Taken } from "./checkouts.ts";
import type { LedgerCheckout } from "./ledger.ts";
import { gitSettings, type Marks, type SentCheckout } from "./manifest.ts";
import { packObjects, withShallow } from "./packs.ts";
import type { ParcelWriter } from "./parcel.ts";
import { naming, type Repo, toText, under } from "./repo.ts";
import type { TemporaryFolder } from "./temporary_folder.ts";

/** How many of a checkout's latest commits a receiver is asked about. */
const RECENT_COMMITS = 200;

/** A checkout's history as it is sent. */
interface History {
  project: string;
  first?: string;
  /** The commits whose parents are left out, and the latest ones. */
  shallow: string[];
  recent: string[];
}

/** How much of a history is sent. */
export interface Reach {
  depth?: number;
  /** For a folder that acpmux made: what is known of a checkout in it, unless the agent has made that. */
  entryOf?(checkout: Checkout): LedgerCheckout | undefined;
}

/** The latest commits of `head`. */
export async function recentCommits(repo: Repo, head: string | null): Promise<string[]> {
  return head === null ? [] : await repo.lines(["rev-list", `--max-count=${RECENT_COMMITS}`, head]);
}

/** The commit that a project began with, as far as this repository knows. */
function firstCommit(repo: Repo, head: string): Promise<string> {
  return repo.run(["rev-list", "--first-parent", "--max-parents=0", head]);
}

/** The commits whose parents a repository lacks. */
export function shallowCommits({ commonDir }: Repo): string[] {
  return (readIfPresent(`${commonDir}/shallow`) ?? "").split("\n").filter(Boolean);
}

/** The commits by which a project is known in another checkout of it. */
export async function marksOfProject(repo: Repo, head: string | null): Promise<string[]> {
  return head === null ? [] : [...new Set([head, await firstCommit(repo, head)])];
}

/** Histories that are cut in different ways get repositories of their own, since git marks a cut for a whole one. */
async function historyOf(
  checkout: Checkout,
  head: string | null,
  { depth, entryOf }: Reach,
): Promise<History> {
  const { repo, plain } = checkout;
  if (head === null) {
    return { project: keyOf(plain, repo.commonDir, Deno.hostname()), shallow: [], recent: [] };
  }
  const [first, recent, cut] = await Promise.all([
    firstCommit(repo, head),
    recentCommits(repo, head),
    depth === undefined
      ? []
      : cutAt(repo, head, depth, entryOf ? entryOf(checkout)?.marks.returnedHead ?? null : head),
  ]);
  const own = shallowCommits(repo);
  const shallow = [...own, ...cut];
  const project = shallow.length === 0
    ? keyOf(first)
    : `${keyOf(first, own, cut.length > 0 && depth)}-shallow`;
  return { project, first, shallow, recent };
}

/** Where a history is cut to `depth` commits. Those that are not behind `safe` exist nowhere else, and come on top. */
async function cutAt(repo: Repo, head: string, depth: number, safe: string | null): Promise<string[]> {
  const base = safe && (await repo.attempt(["merge-base", safe, head])).stdout.trim();
  if (!base) return [];
  const list = (...args: string[]) => repo.lines(["rev-list", "--parents", "--topo-order", ...args]);
  const commits = [...await list(head, `^${base}`), ...await list(`--max-count=${depth}`, base)].map((line) =>
    line.split(" ")
  );
  const sent = new Set(commits.map(([id]) => id));
  return commits.filter((ids) => ids.some((id) => !sent.has(id))).map(([id]) => id!);
}

/** What a receiver needs to say which objects it has. */
export async function offersOf(checkouts: Checkout[], reach: Reach = {}): Promise<Offers> {
  const offers: Offers = [];
  for (const checkout of checkouts) {
    const { project, recent } = await historyOf(checkout, await checkout.repo.commit("HEAD"), reach);
    offers.push({ path: checkout.path, project, recent });
  }
  return offers;
}

/** What is sent of some checkouts. */
export interface Sending extends Reach {
  haves: Haves;
  temp: TemporaryFolder;
  /** For a receiver that has the history already: the commit to send, if any, and where its history is cut. */
  update?(checkout: Taken): Promise<{ head: string | null; shallow: string[] }>;
}

/** Packs each checkout's commits, index and files. */
export async function packCheckouts(
  writer: ParcelWriter,
  taken: Taken[],
  { haves, temp, update, ...reach }: Sending,
): Promise<{ checkouts: SentCheckout[]; warnings: string[] }> {
  const checkouts: SentCheckout[] = [];
  const [pointers, filtered]: [string[], string[]] = [[], []];
  for (const checkout of taken) {
    const { path, repo, plain, index, work, snapshot } = checkout;
    const [history, updating, shared, settings, converted] = await Promise.all([
      historyOf(checkout, update ? null : checkout.head, reach),
      update?.(checkout),
      reach.entryOf && sharedWithUser(repo, reach.entryOf(checkout)),
      settingsOf(repo),
      filteredFiles(snapshot.repo),
    ]);
    const { marks, known = history.first ? [checkout.head!, history.first!] : [] } = shared ?? {};
    const head = updating ? updating.head : checkout.head;
    const cut = updating ? [...shallowCommits(repo), ...updating.shallow] : history.shallow;
    const marked = marks ? [marks.base, marks.returned, ...Object.values(marks.common)] : [];
    const packed = await packObjects(withShallow(repo, cut, temp.next()), writer, {
      tips: [head, updating ? null : index, work, ...marked],
      haves: haves.find((one) => one.path === path)?.ids ?? [],
      treesOnly: history.shallow.length > 0,
      work,
    });
    const { project, shallow } = history;
    const { pack, lfs } = packed;
    checkouts.push({
      path,
      project,
      plain,
      head,
      index,
      work,
      known,
      shallow,
      pack,
      lfs,
      marks,
      ...settings,
    });
    pointers.push(...packed.pointers.map((file) => under(path, file)));
    filtered.push(...converted.map((file) => under(path, file)));
  }
  const warnings = [
    ...pointers.length > 0 ? [`sent as LFS pointers, for want of their contents: ${naming(pointers)}`] : [],
    ...filtered.length > 0
      ? [`sent as git stores them, since their filter stays behind: ${naming(filtered)}`]
      : [],
  ];
  return { checkouts, warnings };
}

/** What a session's checkout shares with its user's. In a repository that the agent has made, all is the agent's. */
async function sharedWithUser(
  repo: Repo,
  entry?: LedgerCheckout,
): Promise<{ marks?: Marks; known?: string[] }> {
  if (!entry) return { marks: { base: await repo.emptyTree(), common: {}, returnedHead: null }, known: [] };
  return { marks: entry.marks, known: entry.known ?? await marksOfProject(repo, entry.sentHead) };
}

/** The files that a filter other than LFS converts. */
async function filteredFiles(repo: Repo): Promise<string[]> {
  const filters = await repo.attempt([
    "config",
    "--name-only",
    "--get-regexp",
    "^filter\\..*\\.(smudge|process)$",
  ]);
  const names = new Set(filters.stdout.match(/(?<=^filter\.)[\w-]+(?=\.\w+$)/gm));
  names.delete("lfs");
  if (names.size === 0) return [];
  return (await repo.entries(["ls-files", "-z", "--", ...[...names].map((name) => `:(attr:filter=${name})`)]))
    .map(toText);
}

async function settingsOf(repo: Repo): Promise<Pick<SentCheckout, "settings" | "excludes">> {
  const keys = "^(user\\.(name|email)|core\\.(autocrlf|eol|excludesfile))$";
  const { stdout } = await repo.attempt(["config", "-z", "--get-regexp", keys]);
  const found = Object.fromEntries(
    toText(stdout).split("\0").slice(0, -1).map((entry) => [...entry.split(/\n(.*)/s), "true"].slice(0, 2)),
  );
  const autocrlf = String(found["core.autocrlf"]).toLowerCase().replace(/^(yes|on|1)$/, "true");
  const home = repo.git.variable("HOME") ?? "/";
  const usual = `${repo.git.variable("XDG_CONFIG_HOME") || `${home}/.config`}/git/ignore`;
  const lists = [
    absolute(expandHome(found["core.excludesfile"] ?? usual, home), repo.top),
    `${repo.commonDir}/info/exclude`,
  ];
  return {
    settings: gitSettings.parse({ ...found, "core.autocrlf": autocrlf }),
    excludes: lists.map((list) => `${(smallFileText(list) ?? "").replace(/^\ufeff/, "")}\n`).join(""),
  };
}
