/** Which parts of an act the allow rules cover. An act is allowed only if they cover all of it. */
import { hostOf, type PathPattern } from "../protocol/rule_syntax.ts";
import { absolute, components, expandHome, isInside } from "../system/paths.ts";
import { entryIfAny } from "../system/strict_paths.ts";
import { isProtectedFileName, ProtectedFiles } from "../workspace/protected_files.ts";
import { coverageOf, isExactly } from "./allowed_commands.ts";
import type { Command, CommandLine, ReadAct } from "./command_line.ts";
import { type Folders, isWithinSession, placesOf, protectedNamesIn } from "./folders.ts";
import { FileFinder } from "./file_finder.ts";
import { filesOf } from "./named_files.ts";
import { hasGlob, literalName, type PathMatcher } from "./path_patterns.ts";
import { isInterpreter, NAME_ONLY, programName } from "./programs.ts";
import type { Scoped } from "./rule_set.ts";
import { hasWildcard, matchesText } from "./wildcards.ts";
import { isPlain, type Word } from "./words.ts";

/** A part of an act that no rule covers. One with neither a command nor a file takes a rule for the whole act. */
export interface Gap {
  why: string;
  command?: Command;
  file?: { tool: "Read" | "Edit"; path: string };
}

/** The allow rules' view of one act. */
export class Allowance {
  readonly #by = new Set<Scoped>();
  readonly #gaps: Gap[] = [];
  readonly #finder: FileFinder;
  #protected?: ProtectedFiles;

  constructor(private readonly rules: Scoped[], private readonly matcher: PathMatcher) {
    this.#finder = new FileFinder(matcher.place);
  }

  /** The rules that cover parts of the act, and the parts that none covers. */
  of(act: ReadAct): { by: Scoped[]; gaps: Gap[] } {
    try {
      this.#cover(act);
    } catch {
      this.#gaps.push({ why: "its files cannot be looked at" });
    }
    return { by: [...this.#by], gaps: this.#gaps };
  }

  #cover(act: ReadAct): void {
    switch (act.tool) {
      case "Bash":
        return this.#line(act.line, act.dir);
      case "Read":
      case "Edit":
        if (!act.complete) {
          const why = "it does not name all its files";
          this.#need({ why }, ({ rule }) => act.tool === "Read" && rule.tool === "Read" && !rule.pattern);
        }
        for (const text of act.paths) this.#file(act.tool, { text }, [this.matcher.place.cwd]);
        return;
      case "WebFetch":
        for (const host of act.urls.length > 0 ? act.urls.map(hostOf) : [null]) {
          this.#need(
            { why: `no rule allows ${host ?? "a fetch that names no address"}` },
            ({ rule }) =>
              rule.tool === "WebFetch" &&
              (!rule.pattern || host !== null && matchesText(rule.pattern.split("*"), host)),
          );
        }
        return;
      case "WebSearch":
        return this.#need({ why: "no rule allows a search" }, ({ rule }) => rule.tool === "WebSearch");
      case "mcp":
        for (const name of act.names) {
          this.#need(
            { why: `no rule allows ${name}` },
            ({ rule }) => rule.tool === "mcp" && matchesText(rule.pattern, name),
          );
        }
    }
  }

  #need(gap: Gap, covers: (scoped: Scoped) => boolean): void {
    const found = this.rules.find(covers);
    if (found) this.#by.add(found);
    else this.#gaps.push(gap);
  }

  #line(line: CommandLine, dir = "."): void {
    const { place } = this.matcher;
    const inFolder = isWithinSession(absolute(expandHome(dir, place.userHome), place.cwd), place);
    const exact = inFolder && line.text !== "" &&
      this.rules.find(({ rule }) =>
        rule.tool === "Bash" && rule.pattern && isExactly(rule.pattern, line.text, !line.unknown)
      );
    if (exact) return void this.#by.add(exact);
    const bare = this.rules.find(({ rule }) => rule.tool === "Bash" && !rule.pattern);
    const why = !inFolder
      ? "it runs outside the session's folder"
      : line.unknown ?? (line.irregular ? "no pattern can cover its shell syntax" : undefined);
    if (bare) this.#by.add(bare);
    else if (why) this.#gaps.push({ why });

    for (const command of line.commands) this.#command(command);
    for (const { tool, word, folders, needsRule } of line.redirects) {
      this.#file(tool, word, folders, bare ?? (needsRule ? undefined : [...this.#by][0]));
    }
  }

  #command(command: Command): void {
    const { assignments, words, fed, needsRule } = command;
    const guarded = this.#protectedAmong(command);
    const text = [...assignments, ...words].map(({ text }) => text).join(" ");
    const why = guarded.length > 0 ? `no rule for ${text} names ${guarded[0]}` : `no rule allows ${text}`;
    const namesThem = ({ rule }: Scoped) =>
      rule.tool === "Bash" && rule.pattern && !hasWildcard(rule.pattern.line) ||
      guarded.every((name) => rule.text.split(/[\s/()'"=]+/).includes(name));
    if (!needsRule) {
      // It runs inside a command that has been judged.
      if (guarded.length > 0 && ![...this.#by].some(namesThem)) this.#gaps.push({ why });
      return;
    }
    const covers = coverageOf(command);
    // A rule for the bare interpreter is not one for all that it might be fed.
    const runsInput = fed && isInterpreter(programName(words[0]?.text ?? "")) &&
      words.slice(1).every(({ text }) => text[0] === "-");
    this.#need({ why, command }, (scoped) => {
      const { rule } = scoped;
      return rule.tool === "Bash" &&
        (!rule.pattern || covers(rule.pattern) && (!runsInput || hasWildcard(rule.pattern.line))) &&
        namesThem(scoped);
    });
  }

  /** The names of git's and the agents' own files that a command is given. */
  #protectedAmong(command: Command): string[] {
    const { place } = this.matcher;
    const { words: [program, ...args], folders } = command;
    const changed = filesOf(command).filter(({ tool }) => tool === "Edit").map(({ word }) => word);
    // find acts on what its patterns match, unless they are negated.
    const acts = args.some(({ text }) => /^-(delete|exec|execdir)$/.test(text)) &&
      !args.some(({ text }) => /^(!|-not|-prune)$/.test(text));
    const isPattern = (at: number) =>
      /^--(exclude|ignore)/.test(args[at]!.text) ||
      !acts && /^(-i?(path|name|wholename)|--exclude(-dir)?)$/.test(args[at - 1]?.text ?? "");
    const named = NAME_ONLY.has(programName(program?.text ?? "")) && program?.text !== "find" ? [] : args
      .filter(({ text }, at) => !isPattern(at) && !text.includes("\n"))
      .map((word) => word.open ? word : { text: word.text.replace(/^(-[\w-]+|\w+)=|^-\w+(?=[./~])/, "") });
    return [...changed, ...named].flatMap((word) => {
      const spellings = this.#finder.spellingsOf(word, folders);
      const isChanged = changed.includes(word);
      if (!spellings) {
        return this.#finder.exhausted || isChanged ? ["all its files"] : protectedNamesIn(word.text, place);
      }
      return spellings.flatMap((spelling) =>
        (placesOf(spelling) ?? [spelling]).flatMap((path) => {
          const names = [spelling, path].flatMap((path) => protectedNamesIn(path, place));
          return names.length === 0 && isChanged && this.#isProtected("Edit", spelling, path)
            ? components(path).slice(-1)
            : names;
        })
      );
    });
  }

  /** With `otherwise`, an ordinary file is covered by that rule. */
  #file(tool: "Read" | "Edit", word: Word, folders: Folders, otherwise?: Scoped): void {
    const { place } = this.matcher;
    // A glob may match other files by the time that the line runs.
    const spellings = isPlain(word) || otherwise ? this.#finder.spellingsOf(word, folders) : null;
    const why = `no rule allows ${tool === "Read" ? "reading" : "changing"} ${word.text}`;
    if (!spellings?.length) {
      return void (otherwise && protectedNamesIn(word.text, place).length === 0 || this.#gaps.push({ why }));
    }
    for (const spelling of spellings) {
      const paths = placesOf(spelling);
      if (!paths) this.#gaps.push({ why });
      for (const path of paths ?? []) {
        const names = [spelling, path].flatMap((path) => protectedNamesIn(path, place));
        const covering = this.rules.filter(({ rule }) =>
          rule.tool === tool && (!rule.pattern || this.matcher.allows(rule.pattern, path))
        );
        const guarded = (otherwise || covering.length > 0) &&
          (names.length > 0 || this.#isProtected(tool, spelling, path));
        const found = guarded
          ? covering.find(({ rule }) =>
            rule.tool === tool && rule.pattern && this.#names(rule.pattern, path, names)
          )
          : otherwise ?? covering[0];
        if (found) this.#by.add(found);
        else {this.#gaps.push({
            why: guarded ? `${why}, which a rule has to name` : why,
            file: { tool, path },
          });}
      }
    }
  }

  #isProtected(tool: "Read" | "Edit", spelling: string, path: string): boolean {
    const { cwd, env } = this.matcher.place;
    const entry = entryIfAny(path);
    // The other names of a file with hard links could be anywhere.
    if (tool === "Edit" && entry?.isFile && (entry.nlink ?? 1) > 1) return true;
    return isProtectedFileName(spelling) || (this.#protected ??= new ProtectedFiles(cwd, env)).has(path);
  }

  /** Whether a pattern that covers a protected file names it: by each protected name on its way, or else by its own. */
  #names(pattern: PathPattern, path: string, protectedNames: string[]): boolean {
    const literal = pattern.names.filter((name) => !hasGlob(name)).map(literalName);
    const inside = isInside(path, this.matcher.place.cwd) || pattern.base !== "anywhere";
    const wanted = protectedNames.length > 0 ? protectedNames : components(path).slice(-1);
    return inside && wanted.every((name) => literal.includes(name));
  }
}
