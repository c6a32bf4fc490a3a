#!/usr/bin/env bash
# on_host.sh HOST COMMAND...
#
# Runs a command on one of the hosts of with_hosts.sh. Like ssh, it hands the words to a shell, so mpirun can use
# it to start its daemons.
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host && $*"
