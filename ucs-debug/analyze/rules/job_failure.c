/* The verdicts that follow from a process's own report. */
#include "analyze/verdict.h"

static ucsd_standing_t first_standing(const ucsd_job_t *job)
{
    return job->processes.count > 0 ? ucsd_standing_of(job->processes.items[0])
                                    : UCSD_STANDING_HEALTHY;
}

/* MPI turns a lost connection into an error of its own. */
static bool follows_lost_peer(const ucsd_job_t *job, const ucsd_record_t *failure)
{
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (ucsd_standing_of(process) == UCSD_STANDING_LOST_PEER &&
            process->time <= failure->time) {
            return true;
        }
    }
    return job->gone.count > 0 && strcmp(failure->cause.name ?: "", "mpi-abort") != 0;
}

bool ucsd_first_failure_is_effect(const ucsd_job_t *job)
{
    if (first_standing(job) != UCSD_STANDING_OWN_FAULT) {
        return first_standing(job) == UCSD_STANDING_LOST_PEER;
    }

    const ucsd_record_t *first = job->processes.items[0];
    return first->kind == UCSD_VERDICT_MPI_ERROR && follows_lost_peer(job, first);
}

static bool blame_first_if(ucsd_job_t *job, bool applies)
{
    if (applies) {
        ucsd_blame(job, job->processes.items[0]);
    }
    return applies;
}

bool ucsd_judge_own_failure(ucsd_job_t *job)
{
    return blame_first_if(job, first_standing(job) <= UCSD_STANDING_SIGNALLED &&
                                   !ucsd_first_failure_is_effect(job));
}

/* Nothing says why the peer was lost, but those that wait now only do so as a result. */
bool ucsd_judge_lost_peer(ucsd_job_t *job)
{
    return blame_first_if(job, ucsd_first_failure_is_effect(job));
}

/* A child's failure counts only if nothing else has. */
bool ucsd_judge_any_failure(ucsd_job_t *job)
{
    return blame_first_if(job, first_standing(job) < UCSD_STANDING_CHILD ||
                                   (first_standing(job) == UCSD_STANDING_CHILD &&
                                    job->recorded.kind == UCSD_VERDICT_NONE));
}
