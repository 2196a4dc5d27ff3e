#!/bin/sh
# Runs tests against the linux-arm64 build on an x64 Linux, under qemu: those of this folder, or the files named.
# It needs Debian's qemu-user-static, libc6-arm64-cross and libgcc-s1-arm64-cross, and Linux 6.7 or later, from
# which a user namespace has its own binfmt_misc. Nothing outside that namespace is changed.
set -eu
cd "$(dirname "$0")/../.."

qemu=/usr/bin/qemu-aarch64-static
libraries=/usr/aarch64-linux-gnu/lib
for file in $qemu $libraries/libc.so.6 $libraries/libgcc_s.so.1; do
  [ -e "$file" ] && continue
  echo "$file is missing: apt-get install qemu-user-static libc6-arm64-cross libgcc-s1-arm64-cross" >&2
  exit 1
done

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/lib" "$stage/binfmt"
# The libraries go where an arm64 system has them. qemu's own -L would also put them in the place of "/".
ln -s $libraries "$stage/lib/aarch64-linux-gnu"
ln -s $libraries/ld-linux-aarch64.so.1 "$stage/lib"
cp /usr/bin/uname "$stage/real-uname"
printf '#!/bin/sh\n"%s" "$@" | sed s/x86_64/aarch64/g\n' "$stage/real-uname" >"$stage/uname"
chmod +x "$stage/uname"
# The first 20 bytes of an arm64 ELF program, and which of their bits count.
magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'

[ $# -gt 0 ] || set -- tests/arm64
STAGE=$stage HANDLER=":arm64:M::$magic:$mask:$qemu:" ACPMUX_BIN=dist/acpmux-linux-arm64 DEADLINE_MS=180000 \
  unshare --user --map-root-user --mount sh -ec '
    mount -t binfmt_misc none "$STAGE/binfmt"
    printf %s "$HANDLER" >"$STAGE/binfmt/register"
    mount -t overlay -o "lowerdir=$STAGE/lib:/usr/lib" none /usr/lib
    mount --bind "$STAGE/uname" /usr/bin/uname
    exec deno test -A --no-check "$@"' sh "$@"
