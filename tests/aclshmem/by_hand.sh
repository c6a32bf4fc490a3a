#!/usr/bin/env bash
# Usage: by_hand.sh PROGRAM
# Starts the three processes of examples/aclshmem_ring.cpp as its comment says, without a launcher.
set -eu
address=tcp://127.0.0.1:$((10000 + $$ % 20000))
processes=()
for pe in 0 1 2; do
  "$1" $pe 3 "$address" &
  processes+=($!)
done
status=0
for process in "${processes[@]}"; do wait "$process" || status=$?; done
exit $status
