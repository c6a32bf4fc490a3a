#!/usr/bin/env bash
# with_hosts.sh COUNT COMMAND...
#
# Runs a command beside COUNT pretend hosts: network namespaces named host0, host1, ..., whose eth0 has the
# addresses 10.7.0.1 and fd07::1, 10.7.0.2 and fd07::2, ... They hang on one switch, by ports named after them,
# so `ip link set host1 down` cuts a link. Nothing leads outside, and nothing outlives the command.
# on_host.sh runs a program on one of them. Exits with 77 where namespaces cannot be made.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

skip() {
  echo "skipped: $*"
  exit 77
}

if [[ ! ${IS_AMONG_HOSTS-} ]]; then
  isolate=(unshare --net --mount --pid --mount-proc --kill-child)
  ((EUID == 0)) || isolate+=(--map-root-user)
  "${isolate[@]}" sh -c 'ip link add switch type bridge && ip link add type veth' ||
    skip "network namespaces cannot be made here"
  IS_AMONG_HOSTS=1 exec "${isolate[@]}" "$0" "$@"
fi

count=$1
shift
mount -t tmpfs hosts /run
export HOME=/run/home XDG_CONFIG_HOME='' TMPDIR=/run/tmp
mkdir "$HOME" "$TMPDIR"
echo "127.0.0.1 localhost" >/run/hosts
mount --bind /run/hosts /etc/hosts

ip link set lo up
ip link add switch up type bridge
for ((i = 0; i < count; ++i)); do
  ip netns add host$i
  ip link add host$i up master switch type veth peer name eth0 netns host$i
  ip -netns host$i -batch - <<END
address add 10.7.0.$((i + 1))/24 dev eth0
address add fd07::$((i + 1))/64 dev eth0 nodad
link set eth0 up
link set lo up
END
  echo "10.7.0.$((i + 1)) host$i" >>/run/hosts
done

"$@"
