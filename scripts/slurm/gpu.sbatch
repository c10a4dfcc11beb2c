#!/usr/bin/env bash
# One everypair job on GPU nodes, a rank to a GPU. It goes back into the queue until it is done.
#
#   sbatch --ntasks=32 scripts/slurm/gpu.sbatch knn codes.txt -k 10 -o neighbours.h5
#
# EVERYPAIR is a CUDA build (default: the one on the PATH). CHECKPOINT names the checkpoint (default: by the job's id).
# srun uses the site's MPI plugin, unless SLURM_MPI_TYPE names another.
#SBATCH --job-name=everypair
#SBATCH --ntasks=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

checkpoint=${CHECKPOINT:-everypair-$SLURM_JOB_ID.ckpt}

# everypair stops in time for this; Slurm sets it itself from version 23.02.
SLURM_JOB_END_TIME=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$SLURM_JOB_ID" --format=%e)
export SLURM_JOB_END_TIME

# A rank that fails must end the others, but status 75 is no failure, and a signal is for everypair, not this shell.
# shellcheck disable=SC2016
rank='trap : USR1 TERM; "$@"; status=$?; exit $((status == 75 ? 0 : status))'
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --gpus-per-task=1 --kill-on-bad-exit=1 \
  bash -c "$rank" rank "${EVERYPAIR:-everypair}" "$@" --checkpoint "$checkpoint" <&0 &

# SIGUSR1 and SIGTERM may reach this shell alone. It passes them on as a request to stop, and waits for the checkpoint.
# After SIGTERM the job does not go back into the queue, since that is how scancel ends it.
ending=false
trap 'kill -USR1 $!' USR1
trap 'ending=true; kill -USR1 $!' TERM
while kill -0 $! 2>/dev/null; do wait $! || true; done
wait $!

# A finished run removes its checkpoint.
[[ -e $checkpoint ]] || exit 0
if $ending; then
  exit 75
fi
scontrol requeue "$SLURM_JOB_ID"
