#!/bin/bash
# A Slurm job that explains itself if it fails:  sbatch job.sbatch ./app ARGUMENT...
# The verdict goes to the job's output, and the full report to ucs-debug-JOBID/job.html.
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --time=1:00:00

# module load ucs-debug

# Choose a time-out above the longest step in which no rank calls MPI, such as writing a checkpoint.
exec ucs-debug run --hang-timeout 15m --on-hang abort srun --kill-on-bad-exit "$@"
