#!/bin/bash
# Run the pipeline on one Slurm node, and go back into the queue before the time limit.
# Submit it from the repository, with the Python environment active. Arguments go to `nlibias run`:
#
#     sbatch --partition=gpu scripts/slurm.sbatch [TARGET ...]
#
#SBATCH --job-name=nlibias
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

out_of_time=false
trap 'out_of_time=true; kill -TERM "$run"' USR1
trap 'kill -TERM "$run"' TERM

# Bash runs traps during `wait`, but not during a command in the foreground.
nlibias run "$@" &
run=$!

# A trap ends `wait` early, while the stages are still saving their checkpoints.
while kill -0 "$run" 2>/dev/null; do
    wait "$run"
done
wait "$run"
status=$?

if $out_of_time && ((status != 0)); then
    echo "Near the time limit: requeueing job $SLURM_JOB_ID."
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
