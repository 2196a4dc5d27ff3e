/** The names in a path, without empty ones and `.`. A `..` stays: only the disk can resolve it. */
export function components(path: string): string[] {
  return path.split("/").filter((name) => name !== "" && name !== ".");
}

/** The absolute path of `path`, taken from `base` when it is relative. */
export function absolute(path: string, base = "/"): string {
  return "/" + components(path.startsWith("/") ? path : `${base}/${path}`).join("/");
}

/** The folder that holds an absolute path. */
export function parentOf(path: string): string {
  return "/" + components(path).slice(0, -1).join("/");
}

/** Replaces a leading `~` with the home folder. */
export function expandHome(path: string, home: string): string {
  return path === "~" || path.startsWith("~/") ? home + path.slice(1) : path;
}

/** Whether canonical `path` is canonical `folder` or lies below it. */
export function isInside(path: string, folder: string): boolean {
  return folder === "/" || path === folder || path.startsWith(`${folder}/`);
}

/** The path with every link resolved, or null when it leads nowhere that can be reached. */
export function realPath(path: string): string | null {
  try {
    return Deno.realPathSync(path);
  } catch {
    return null;
  }
}

/** What is at a path, not following a last link; null when nothing can be seen there. */
export function entryAt(path: string): Deno.FileInfo | null {
  try {
    return Deno.lstatSync(path);
  } catch {
    return null;
  }
}

/** Whether the path leads to a folder. */
export function isFolder(path: string): boolean {
  const real = realPath(path);
  return real !== null && entryAt(real)?.isDirectory === true;
}

/** Where a write to absolute `path` would land, or null when the disk cannot tell yet. */
export function resolveForWrite(path: string): string | null {
  // Every command comes here, and a process's first `lstat` takes half a millisecond.
  const existing = path.startsWith("/") && realPath(path);
  if (existing) return existing;
  const names = components(path);
  const missing: string[] = [];
  while (!entryAt(`/${names.join("/")}`)) missing.unshift(names.pop()!);
  const base = realPath(`/${names.join("/")}`);
  return base === null || missing.includes("..") ? null : absolute(missing.join("/"), base);
}

/** The executable file that `program` names on a `PATH`, or null. */
export function findProgram(program: string, searchPath: string): string | null {
  const places = program.includes("/")
    ? [program]
    : searchPath.split(":").filter((folder) => folder.startsWith("/")).map((folder) =>
      `${folder}/${program}`
    );
  return places.find((place) => {
    const real = realPath(place);
    const entry = real === null ? null : entryAt(real);
    return entry?.isFile && (entry.mode ?? 0) & 0o111;
  }) ?? null;
}

/** An absolute path with each `..` taken as written, whatever links there are on the way. */
export function withoutDots(path: string): string {
  const names: string[] = [];
  for (const name of components(path)) {
    if (name === "..") names.pop();
    else names.push(name);
  }
  return `/${names.join("/")}`;
}
