#!/usr/bin/env bash
# Runs jobs of the tcp backend through a real sshd, on hosts that are namespaces and reach nothing
# else. mprun runs on "front", 10.0.0.1. A bridge there joins it to "two" and "three".
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
source "$root/tests/packaging/checks.sh"
export PATH=$PATH:/usr/sbin:/sbin

programs=(//tools/mprun:mprun //examples/c:token //tests/endings:actor //tests/stress:scenarios_as_processes)
if [[ ${1-} != --inside ]]; then
  ((EUID == 0)) || { echo 'SKIP ssh: it needs root' && exit; }
  build "${programs[@]}" || exit
  exec timeout 900 unshare --net --uts --mount --pid --fork --kill-child --mount-proc "$0" --inside
fi

# Everything is where another user can read it, and both users' home is this folder.
mount -t tmpfs tmpfs /run && mount -t sysfs sysfs /sys && mkdir -p /run/{sshd,home/.ssh} && cd /run/home || exit
for program in "${programs[@]}"; do install -m 755 "$(built "$program")" . || exit; done
printf '%s\n' "root:*:0:0::$PWD:/bin/sh" "ann:*:1234:1234::$PWD:/bin/sh" 'sshd:*:1235:1235::/run/sshd:/bin/false' >passwd
printf '%s\n' '127.0.0.1 localhost' '10.0.0.1 front' '10.0.0.2 two' '10.0.0.3 three' >names
echo 'passwd: files'$'\n''hosts: files' >lookups
mount --bind passwd /etc/passwd && mount --bind names /etc/hosts && mount --bind lookups /etc/nsswitch.conf || exit
ssh-keygen -qN '' -t ed25519 -f .ssh/id_ed25519 && ssh-keygen -qN '' -t ed25519 -f host_key || exit
cp .ssh/id_ed25519.pub .ssh/authorized_keys
echo "* $(<host_key.pub)" >.ssh/known_hosts
printf '%s\n' 'ConnectTimeout 10' 'Host alias-of-two' 'HostName 10.0.0.2' 'Host alias-of-three' 'HostName 10.0.0.3' >.ssh/config

on() { ip netns exec "$@"; }
# nowhere PREFIX...: a first interface, whose address every host has. What is sent to the rest of its
# network is lost.
nowhere() {
  printf '%s\n' 'link set lo up' 'link add stray type veth peer name void' 'link set void up' \
    'link set stray arp off up' 'address add 172.30.0.1/16 dev stray' | "$@" ip -batch -
}
hostname front && nowhere env && ip link add bridge type bridge && ip link set bridge up &&
  ip address add 172.30.1.1/16 dev stray && ip address add 10.0.0.1/24 dev bridge &&
  ip address add fd00::1/64 dev bridge nodad || exit
for host in two:2 three:3; do
  name=${host%:*} number=${host#*:}
  ip netns add "$name" && nowhere on "$name" && ip link add "to-$name" type veth peer name wire netns "$name" &&
    ip link set "to-$name" master bridge up || exit
  printf '%s\n' "address add 172.30.1.$number/16 dev stray" "address add 10.0.0.$number/24 dev wire" \
    "address add fd00::$number/64 dev wire nodad" 'link set wire up' | on "$name" ip -batch - || exit
  on "$name" unshare --uts sh -c "hostname $name && exec /usr/sbin/sshd -f /dev/null -h $PWD/host_key \
    -o StrictModes=no -o PidFile=none" || exit
done
until ssh -q two true && ssh -q three true; do sleep 0.2; done

# job 'HOST...' [OPTION...] PROGRAM...
job() {
  tr ' ' '\n' <<<"$1" >hosts
  timeout 300 ./mprun --backend tcp --hostfile hosts "${@:2}" </dev/null
}
scenarios() {
  head -c 4096 /dev/zero >board
  TEST_BOARD=$PWD/board job 'two:2 three front' "$@" ./scenarios_as_processes >said 2>&1 || ! tail -n 20 said
}
# shellcheck disable=SC2016 # for the PE's shell
says_where() { job "$@" sh -c 'echo "$MPRUN_PE $(id -un) $(hostname) $PWD $WORD"' | sort; }
is_clear() {
  for _ in {1..100}; do
    pgrep -x 'actor|pe-agent' >/dev/null || pgrep -x 'mprun|ssh' >/dev/null || return 0
    sleep 0.1
  done
  return 1
}
# while_running 'COMMAND' ARGUMENT...: runs the command once a job's four PEs have begun.
while_running() {
  job "${@:2}" '0 synced say_pid' '0 synced exchange_for_ever' >out &
  until [[ $(grep -sc pid out) == 4 ]]; do sleep 0.1; done
  sleep 1 && eval "$1"
  wait $!
  local status=$?
  is_clear && rm out || return 0
  return "$status"
}

expect "a job runs on three hosts" 15 job 'front two:2 three:2' ./token
expect "and in plain text, with the main PE elsewhere" 10 job 'three:2 two:2' --plaintext ./token
expect "and on one other host" 6 job 'two:3' ./token
expect "hosts that only ssh knows are found past interfaces that lead nowhere" 10 \
  job 'alias-of-two:2 alias-of-three:2' ./token
WORD="it's \$here" expect "a PE gets its user, directory and variables" \
  "1 ann two $PWD it's \$here"$'\n'"2 root three $PWD it's \$here" says_where 'ann@two three'
expect "two users share a job" 10 job 'ann@two:2 three front' ./token
expect "seeded shutdowns check every message" '' scenarios
refuses "a host that cannot be reached is named" 'cannot reach host 10.0.0.9' job 'two 10.0.0.9' ./token
refuses "so is a user who cannot log in" 'cannot reach host two' job 'bob@two three' ./token
expect "those left nothing" '' is_clear

# drop RULE: on three, for what comes in.
drop() { on three nft "flush ruleset; table inet t { chain c { type filter hook input priority 0; $1; }; }"; }
drop 'iif wire ip saddr 10.0.0.2 drop; iif wire ip6 saddr fd00::2 drop'
refuses "hosts that cannot reach each other are named" 'PE 2 on three has no link to PE 1 on two: cannot connect' \
  job 'two three' --host-timeout 2 ./token
drop 'iif wire ip saddr 10.0.0.2 tcp flags != (syn|ack) drop; iif wire ip6 saddr fd00::2 drop'
refuses "and those whose link dies while it is being made" 'PE 2 on three has no link' \
  job 'two three' --host-timeout 2 ./token
drop 'iif lo accept'
refuses "a cut between two workers' hosts ends the job" 'nothing has come over it for 2 s' while_running \
  "drop 'iif wire ip saddr 10.0.0.2 drop; iif wire ip6 saddr fd00::2 drop'" 'two:2 three:2' --host-timeout 2 ./actor
drop 'iif lo accept'
refuses "a host that is cut off ends the job, and its own PEs" 'lost host three' while_running \
  'ip link set to-three down' 'two:2 three:2' --host-timeout 2 ./actor
ip link set to-three up || exit
until ssh -q three true; do sleep 0.2; done

drop 'iif wire meta l4proto tcp numgen random mod 100 < 1 drop'
expect "no message is lost when 1% of packets are" '' scenarios
drop 'iif lo accept'

ip address del 10.0.0.1/24 dev bridge && on two ip address del 10.0.0.2/24 dev wire &&
  on three ip address del 10.0.0.3/24 dev wire || exit
expect "IPv6 alone is enough" 10 job '[fd00::2]:2 ann@[fd00::3] localhost' ./token
ip address add 10.0.0.1/24 dev bridge && on two ip address add 10.0.0.2/24 dev wire &&
  on three ip address add 10.0.0.3/24 dev wire || exit

# Three's link now passes through a filter that delays it both ways.
printf '%s\n' 'tuntap add mode tap inner' 'tuntap add mode tap outer' 'link add slow type bridge' \
  'link set slow up' 'link set to-three master slow' 'link set inner master slow up' \
  'link set outer master bridge up' | ip -batch - || exit
vde_switch --daemon --hub --tap inner --sock "$PWD/hub" </dev/null >/dev/null 2>&1 || exit
setsid -f sh -c "sleep infinity | wirefilter -v $PWD/hub:tap://outer -d 3+1" </dev/null >/dev/null 2>&1
until ssh -q three true; do sleep 0.2; done
expect "nor with a delay of 3 ms" '' scenarios --plaintext
finish
