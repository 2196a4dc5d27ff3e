#!/bin/sh
# `deno task test:agents [DENO TEST FLAGS]`: runs the real agents against a mock model, on Linux x64.
#
# They run in private network, PID and mount namespaces, with an empty environment: only loopback is up,
# /tmp is private, and nothing outlives the tests. It needs `unshare` and `ip`, and root or user namespaces.
set -eu
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin

if [ $$ != 1 ]; then
  if [ "$(uname -sm)" != "Linux x86_64" ]; then
    echo "The real agents are tested on Linux x64 only" >&2
    exit 1
  fi
  sh tests/agents/install.sh
  [ "$(id -u)" = 0 ] || become_root=--map-root-user
  exec unshare ${become_root-} --net --pid --fork --kill-child --mount-proc sh tests/agents/run.sh "$@"
fi

ip link set lo up
# Deno, the binary and the repository may themselves be in /tmp, so hold them while it is replaced.
exec 3<"$(deno eval 'console.log(Deno.execPath())')" 4<"${ACPMUX_BIN:-dist/acpmux}"
mount -t tmpfs tmpfs /tmp
mkdir -p "$PWD"
mount --no-canonicalize --bind . "$PWD"
cd "$PWD"
cat <&3 >/tmp/deno
cat <&4 >/tmp/acpmux
exec 3<&- 4<&-
chmod +x /tmp/deno /tmp/acpmux

# No exec: this shell stays as PID 1 and reaps orphans.
env -i HOME=/tmp PATH=/usr/bin:/bin ACPMUX_BIN=/tmp/acpmux DENO_NO_UPDATE_CHECK=1 ${NO_COLOR:+NO_COLOR=1} \
  /tmp/deno test -A --no-check --no-config tests/agents "$@" &
wait $!
