#!/usr/bin/env bash
# One everypair job as an array of parts, with no MPI. Each part goes back into the queue until it is done.
#
#   job=$(sbatch --parsable --array=0-63 scripts/slurm/array.sbatch parts knn codes.txt -k 10)
#   sbatch --dependency=afterok:$job --wrap 'everypair merge parts/*.h5 -o neighbours.h5'
#
# The first argument is the folder for the parts. EVERYPAIR is the program (default: the one on the PATH). To run some
# parts again, give their number in all: PARTS=64 sbatch --array=5,17 ...
#SBATCH --job-name=everypair
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

index=${SLURM_ARRAY_TASK_ID:?submit this with --array=0-LAST}
task=${SLURM_ARRAY_JOB_ID}_$index
folder=${1:?the first argument is the folder for the parts}
shift
mkdir -p -- "$folder"

# everypair stops in time for this; Slurm sets it itself from version 23.02.
SLURM_JOB_END_TIME=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$task" --format=%e)
export SLURM_JOB_END_TIME

OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK "${EVERYPAIR:-everypair}" "$@" --part "$index/${PARTS:-$SLURM_ARRAY_TASK_COUNT}" \
  -o "$folder/part-$index.h5" --checkpoint "$folder/part-$index.ckpt" <&0 &

# SIGUSR1 and SIGTERM may reach this shell alone. It passes them on as a request to stop, and waits for the checkpoint.
# After SIGTERM the job does not go back into the queue, since that is how scancel ends it.
ending=false
trap 'kill -USR1 $!' USR1
trap 'ending=true; kill -USR1 $!' TERM
while kill -0 $! 2>/dev/null; do wait $! || true; done
status=0
wait $! || status=$?

if ((status == 75)) && ! $ending; then
  scontrol requeue "$task"
fi
exit "$status"
