#!/bin/sh
# An agent that answers every request at once and costs almost no memory, for holding hundreds of sessions.
while read -r line; do
  case $line in *'"id":'*) ;; *) continue ;; esac
  id=${line#*\"id\":}
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" \
    '{"protocolVersion":1,"agentCapabilities":{"loadSession":true},"sessionId":"idle","stopReason":"end_turn"}'
done
