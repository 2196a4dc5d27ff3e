#!/bin/sh
# acpmux for @TARGET@. Two archives follow this launcher: the Deno runtime and the program.
# The first run unpacks them into the cache folder. Later runs start no process before the `exec`.

case ${XDG_CACHE_HOME-} in
  /*) _acpmux_cache=$XDG_CACHE_HOME/acpmux ;;
  *) _acpmux_cache=${HOME:+$HOME/.cache/acpmux} ;;
esac
case $0 in
  /*) ACPMUX_LAUNCHER=$0 ;;
  *) ACPMUX_LAUNCHER=$PWD/$0 ;;
esac

_acpmux_ready() {
  [ -O "$_acpmux_cache" ] && [ -x "$_acpmux_cache/@RUNTIME@" ] && [ -s "$_acpmux_cache/@BUNDLE@/@ENTRY@" ]
}

_acpmux_ready || (
  PATH=/usr/bin:/bin${PATH:+:$PATH}
  unset GZIP TAR_OPTIONS
  umask 077
  cache=$_acpmux_cache
  work=$cache/unpacking-$$
  elsewhere="set XDG_CACHE_HOME to a folder of your own where programs may run"

  fail() {
    printf 'acpmux: runtime: %s\n' "$1" >&2
    exit 1
  }

  # archive OFFSET LENGTH
  archive() {
    tail -c "+$(($1 + 1))" "$ACPMUX_LAUNCHER" 2>/dev/null | head -c "$2" | gzip -dc
  }

  # The lock only saves work: what is unpacked appears by rename, so going on without it is safe.
  wait_for_lock() {
    tries=300
    until ln -s "$$" "$cache/lock" 2>/dev/null || _acpmux_ready || [ $((tries -= 1)) = 0 ]; do
      holder=$(readlink "$cache/lock") && ! kill -0 "$holder" 2>/dev/null && rm -f "$cache/lock"
      sleep 0.1
    done
  }

  unpack_runtime() {
    archive @RUNTIME_AT@ @RUNTIME_SIZE@ >"$work/runtime" || fail "$damaged"
    chmod 700 "$work/runtime"
    [ -x "$work/runtime" ] || fail "programs cannot run from $cache (it is mounted noexec); $elsewhere"
    said=$(env -i "$work/runtime" --version 2>&1) ||
      fail "the runtime does not start on this system (on Linux it needs glibc): $said"
    mv -f "$work/runtime" "$cache/@RUNTIME@"
  }

  # The archive names its own folder, so a file replaced under us cannot fill the wrong one.
  unpack_bundle() {
    archive @BUNDLE_AT@ @BUNDLE_SIZE@ >"$work/tar" && (cd "$work" && tar -xmof tar) &&
      [ -d "$work/@BUNDLE@" ] || fail "$damaged"
    [ -s "$cache/@BUNDLE@/@ENTRY@" ] || rm -rf "$cache/@BUNDLE@"
    mv "$work/@BUNDLE@" "$cache" 2>/dev/null
  }

  # Removes what other versions unpacked days ago, unless it is running: an old daemon still loads chunks.
  prune() {
    running=$(cat /proc/[0-9]*/cmdline | tr '\0' ' ' && ps -Aww -o args=)
    [ -n "$running" ] || return
    for old in $(cd "$cache" && find acpmux-* bundle-* unpacking-* -prune -mtime +1); do
      case "$running @RUNTIME@ @BUNDLE@" in
        *"$old"*) ;;
        *) mv "$cache/$old" "$work" ;;
      esac
    done
  }

  case $(uname -sm) in
    @UNAME@) ;;
    *) fail "this file is built for @TARGET@, not $(uname -sm); build one with: deno task build --target TARGET" ;;
  esac
  [ -n "$cache" ] || fail "HOME is not set, so there is nowhere to unpack; $elsewhere"
  mkdir -p "$cache" 2>/dev/null && [ -w "$cache" ] || fail "cannot write to $cache; $elsewhere"
  [ -O "$cache" ] || fail "$cache belongs to another user; $elsewhere"
  damaged="cannot unpack $ACPMUX_LAUNCHER into $cache: the file is damaged or the disk is full"

  trap 'rm -rf "$work"; [ "$(readlink "$cache/lock")" != "$$" ] || rm -f "$cache/lock"' EXIT
  trap 'exit 130' HUP INT TERM
  wait_for_lock
  _acpmux_ready && exit
  rm -rf "$work"
  mkdir "$work" || fail "cannot write to $cache; $elsewhere"
  [ -x "$cache/@RUNTIME@" ] || unpack_runtime
  [ -s "$cache/@BUNDLE@/@ENTRY@" ] || unpack_bundle
  prune 2>/dev/null
  _acpmux_ready || fail "$damaged"
) </dev/null || exit

# Settings meant for the user's own Deno or Node must not steer this one. Agents get them back.
for _acpmux_name in @HIDDEN@; do
  eval "[ \"\${$_acpmux_name+set}\" ]" || continue
  eval "export ACPMUX_HIDDEN_$_acpmux_name=\"\$$_acpmux_name\""
  unset "$_acpmux_name"
done

# Deno caches only what V8 compiles before a file runs, so the commands that run most have it compile all.
# Code that was cached under other flags is thrown away, so they have a folder of their own.
case ${1-} in
  ls | send | __complete) _acpmux_use=eager _acpmux_flags=--v8-flags=--no-lazy ;;
  *) _acpmux_use=usual _acpmux_flags= ;;
esac
# glibc's arenas for other threads would cost the daemon 1.5 MiB.
[ "${1-}" != daemon ] || export MALLOC_ARENA_MAX=1

export ACPMUX_LAUNCHER DENO_DIR="$_acpmux_cache/@BUNDLE@/deno-$_acpmux_use"
export DENO_NO_UPDATE_CHECK=1 DENO_NO_PACKAGE_JSON=1 DENO_DISABLE_NODE_SHIM=1
# Without the last flag, Deno reads every chunk that an `import()` names before it starts.
exec "$_acpmux_cache/@RUNTIME@" run -A --no-config --no-lock --no-npm --no-remote --unstable-lazy-dynamic-imports \
  $_acpmux_flags "$_acpmux_cache/@BUNDLE@/@ENTRY@" "$@"
