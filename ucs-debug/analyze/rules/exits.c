/* A rank that has ended by itself. */
#include "analyze/verdict.h"
#include "model/fold.h"

static const char *test_call_after_finalize(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;
    const char *call = strcmp(record->cause.name ?: "", UCSD_CAUSE_EXIT_STATUS) == 0
                           ? ucsd_trace_mpi_call(ucsd_record_trace(record), &record->arena)
                           : NULL;

    return call != NULL ? UCSD_SAY(evidence, "%s was called after MPI_Finalize", call) : NULL;
}

const ucsd_rule_t ucsd_rule_call_after_finalize = {
    .name = UCSD_CAUSE_AFTER_FINALIZE,
    .needs = UCSD_SOURCE_LIVE,
    .test = test_call_after_finalize,
    .remedy = "finalize later; in C++, look for a destructor that runs after MPI_Finalize",
};

/* A rank that exits is held, so one that is gone went first, and the exit may be an answer to it.
 */
bool ucsd_judge_exit_after_death(ucsd_job_t *job)
{
    const ucsd_record_t *first = job->processes.count > 0 ? job->processes.items[0] : NULL;
    const ucsd_ending_t *ending = ucsd_first_ending(job);

    return first != NULL && strcmp(first->cause.name ?: "", UCSD_CAUSE_NO_FINALIZE) == 0 &&
           ending != NULL && ending->signal != 0 && !ending->may_be_launchers &&
           ucsd_rank_set_has(&job->gone, ending->rank) && ucsd_judge_death(job);
}
