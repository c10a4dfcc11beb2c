#!/usr/bin/env bash
# Runs a command beside a single-node Slurm of its own, whose files go in FOLDER. Needs root.
#
#   private_slurm.sh FOLDER COMMAND...
#
# Network, host name, mounts and processes are private, so nothing outside is reached and the daemons end with it.
set -euo pipefail
if (($$ != 1)); then
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi
mkdir -p "$1/state"
folder=$(realpath "$1")
shift

# Slurm's resolver wants an address besides loopback.
hostname node
ip link set lo up
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up
printf '127.0.0.1 localhost\n192.0.2.1 node\n' >"$folder/hosts"
mount --bind "$folder/hosts" /etc/hosts

# Sockets need short paths, and munge has a fixed one.
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/{munge,spool}
mungekey --create --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --seed-file=/run/munge/seed --log-file="$folder/munged.log"

# A requeued job waits for its credentials to expire.
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=private
SlurmctldHost=node
SlurmUser=root
AuthInfo=cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=pmix
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MailProg=/bin/true
StateSaveLocation=$folder/state
SlurmdSpoolDir=/run/spool
TmpFS=/run
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
GresTypes=gpu
NodeName=node CPUs=4 Gres=gpu:2
PartitionName=all Nodes=node Default=YES
END

# Slurm hands out any device file as a GPU.
mknod /run/gpu0 c 1 3
mknod /run/gpu1 c 1 3
echo 'Name=gpu File=/run/gpu[0-1] Flags=nvidia_gpu_env' >"$folder/gres.conf"

slurmctld
slurmd
for _ in {1..60}; do
  [[ $(sinfo --noheader --format=%T) == idle ]] && break
  sleep 0.5
done
"$@"
