/** The POSIX scripts that put acpmux on a host. They report on stdout in lines that start with `MARK`. */
import { ROLLBACK_SUFFIX } from "../store/rollback.ts";
import { homeSetting } from "./ssh_command.ts";

/** Begins a line of the report: the mark, a key, a space and a value. What a login prints has no such lines. */
export const MARK = "acpmux-install ";

/** How the install script ends when it does not succeed. */
export const OUTCOME = { unwritable: 70, damaged: 71, doesNotRun: 72, rolledBack: 73, down: 74 } as const;

/** Seconds that the new binary gets to print its version, and then to bring its daemon up. */
const TIMEOUT_S = 60;

const COMMON = `
bin=$HOME/.local/bin; target=$bin/acpmux
sum() { { sha256sum || shasum -a 256; } <"$1" 2>/dev/null | cut -c1-64; }
report() { printf '\\n${MARK}%s\\n' "$*"; }`;

/** Reports the host's `platform` and `home`, and the `sum` of the binary that it has. */
export const PROBE_SCRIPT = `${COMMON}
report platform "$(uname -sm)"; report home "$HOME"
if [ -x "$target" ]; then report sum "$(sum "$target")"; fi`;

/**
 * Makes the host's daemon run the binary with this checksum, which comes on stdin if `copy` is set. Reports
 * its `version`, and `restarted`. Once the copy has arrived it needs nothing more of the connection, so a
 * dropped one cannot leave it half done.
 *
 * A roll-back also puts back the database from before a migration, if that is still there once the new daemon has
 * stopped. The new daemon deletes it before it first acknowledges anything.
 */
export function installScript(checksum: string, copy: boolean, home: string | undefined): string {
  return `${homeSetting(home)}${COMMON}
staged=$bin/.acpmux-staged-$$; previous=$bin/.acpmux-previous-$$
quit() { rm -f "$staged" "$previous"; printf '%s\\n' "$said" >&2; exit "$1"; }
limited() {
  "$@" </dev/null & job=$!
  (n=0; while kill -0 $job; do [ $((n += 1)) -le ${TIMEOUT_S} ] || kill -9 $job; sleep 1; done) >/dev/null 2>&1 &
  wait $job
}
serve() {
  version=$(limited "$1" --version --json) || return
  build=\${version##*build}; build=build\${build%?}
  case $(limited "$1" daemon status --json) in *"$build"*) return;; esac
  restarted=yes; status=$(limited "$1" daemon restart --json) || return
  case $status in *"$build"*) ;; *) echo "another build came up; a service may name another binary" >&2; false;; esac
}
if ${copy}; then
  said=$({ mkdir -p "$bin" && cat >"$staged" && chmod 755 "$staged"; } 2>&1) || quit ${OUTCOME.unwritable}
  [ "$(sum "$staged")" = ${checksum} ] || quit ${OUTCOME.damaged}
  said=$(limited "$staged" --version --json 2>&1) || quit ${OUTCOME.doesNotRun}
  case $said in *'"build"'*) ;; *) quit ${OUTCOME.doesNotRun};; esac
  said=$({ { [ ! -e "$target" ] || cp -Pp "$target" "$previous"; } && mv -f "$staged" "$target"; } 2>&1) ||
    quit ${OUTCOME.unwritable}
fi
if said=$(serve "$target" 2>&1 && report version "$version" && report restarted "$restarted"); then
  rm -f "$previous"; printf '%s\\n' "$said"; exit
fi
${copy} || quit ${OUTCOME.down}
if [ -e "$previous" ]; then mv -f "$previous" "$target"; else rm -f "$target"; target=$(command -v acpmux); fi
db=\${ACPMUX_HOME:-$HOME/.acpmux}/acpmux.db
if [ -n "$target" ] && [ -e "$db${ROLLBACK_SUFFIX}" ] && limited "$target" daemon stop >/dev/null 2>&1; then
  [ ! -e "$db${ROLLBACK_SUFFIX}" ] || { rm -f "$db-wal" "$db-shm" && mv -f "$db${ROLLBACK_SUFFIX}" "$db"; }
fi
[ -n "$target" ] && serve "$target" >/dev/null 2>&1 && quit ${OUTCOME.rolledBack}
quit ${OUTCOME.down}`;
}
