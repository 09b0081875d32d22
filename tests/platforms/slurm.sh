#!/usr/bin/env bash
# Runs jobs under a Slurm of one node, which lives in namespaces of its own and reaches nothing else.
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
source "$root/tests/packaging/checks.sh"
export PATH=$PATH:/usr/sbin:/sbin

if [[ ${1-} != --inside ]]; then
  ((EUID == 0)) || { echo 'SKIP slurm: it needs root' && exit; }
  build_mprun && build //examples/c:token //tests/process:scenes || exit
  exec timeout 300 unshare --net --uts --mount --pid --fork --kill-child --mount-proc "$0" --inside
fi

token=$(built //examples/c:token)
hostname localhost && ip link set lo up && mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /run || exit
# Slurm's look-ups want an address besides 127.0.0.1.
ip address add 10.0.0.1/32 dev lo || exit
mkdir /run/{munge,slurm} && cd /run/slurm || exit
export SLURM_CONF=$PWD/slurm.conf UCX_NET_DEVICES=lo HYDRA_IFACE=lo
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost
StateSaveLocation=$PWD
SlurmdSpoolDir=$PWD
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=localhost CPUs=8
PartitionName=all Nodes=localhost Default=YES
END
# No cgroups are mounted here, and only this version of the plug-in starts without them.
echo CgroupPlugin=cgroup/v1 >cgroup.conf
mungekey --keyfile=key && munged --force --key-file=key --log-file="$PWD/log" --seed-file="$PWD/seed" &&
  slurmctld && slurmd || exit
until [[ $(sinfo --noheader --format=%T) == idle ]]; do sleep 0.2; done

expect "srun --mpi=pmi2 starts one job" 6 srun --mpi=pmi2 -n 3 "$token"
refuses "a bare srun is refused with the cure" --mpi=pmi2 srun -n 4 "$token"
expect "MPSYSTEM_PES=1 allows it" $'1\n1\n1\n1' env MPSYSTEM_PES=1 srun -n 4 "$token"
parent=("$(built //tests/process:scenes)" run_child "$token")
expect "a PE's child is a job of one under srun" 1 srun --mpi=pmi2 -n 2 "${parent[@]}"
expect "and under mprun in a step" 1 srun -n 1 "$root/scripts/mprun" -n 2 --backend local "${parent[@]}"
expect "and under mprun in an allocation" 1 salloc --quiet -n 2 "$root/scripts/mprun" "${parent[@]}"
expect "mprun takes the allocation's tasks" 15 salloc --quiet -n 5 "$root/scripts/mprun" "$token"
expect "so does the local backend" 15 salloc --quiet -n 5 "$root/scripts/mprun" --backend local "$token"
expect "so does the tcp backend" 15 salloc --quiet -n 5 "$root/scripts/mprun" --backend tcp "$token"
# shellcheck disable=SC2016 # for the PE's shell
expect "whose PEs are a step, with the user's variables" $'0 x\n0 x' env WORD=x salloc --quiet -n 2 \
  "$root/scripts/mprun" --backend tcp sh -c 'echo "$SLURM_STEP_ID $WORD"'
expect "-n overrides them" 3 salloc --quiet -n 5 "$root/scripts/mprun" -n 2 "$token"

# Each PE says what it is sent. After SIGTERM, the first needs 5 s to save its state.
cat >pe <<'END'
#!/bin/bash
trap 'echo USR2' USR2
trap '((MPRUN_PE > 1)) || sleep 5; echo saved; exit' TERM
echo ready
until [[ -e flag ]]; do read -rt 0.1 <> <(:) || true; done
END
chmod +x pe
to_step() { scancel --signal="$1" "$2"; }
# What Slurm does in its place where it tracks processes by cgroup, which it cannot do here.
to_task() { kill "-$1" "$(scontrol listpids "$2" | awk '$4 == 0 { print $1 }')"; }
# signalled SIGNAL SENDER: sends it to the job's step, and prints what the PEs have said.
signalled() {
  rm -f flag said
  salloc --quiet -n 2 "$root/scripts/mprun" --backend "$backend" ./pe >said 2>/dev/null &
  until [[ $(grep -sc ready said) == 2 ]]; do sleep 0.1; done
  "$2" "$1" "$(squeue --noheader --steps --format=%i)"
  [[ $1 == TERM ]] || { sleep 2 && touch flag; }
  wait $! || [[ $1 == TERM ]] || return
  grep -v ready said
}
for way in {hybrid,tcp}:{to_step,to_task}; do
  backend=${way%:*} sender=${way#*:}
  expect "each PE gets SIGUSR2 once, and the job goes on ($way)" $'USR2\nUSR2' signalled USR2 "$sender"
  expect "a PE has time to save its state after SIGTERM ($way)" $'saved\nsaved' signalled TERM "$sender"
done
finish
