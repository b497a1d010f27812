/* A rank that has ended by itself. */
#include "analyze/verdict.h"
#include "model/fold.h"

/* The call in which MPI itself has exited, if the library has given that exit this @a cause. */
static const char *find_fatal_call(const ucsd_evidence_t *evidence, const char *cause)
{
    ucsd_record_t *record = evidence->record;

    return strcmp(record->cause.name ?: "", cause) == 0
               ? ucsd_trace_mpi_call(ucsd_record_trace(record), &record->arena)
               : NULL;
}

static bool starts_mpi(const char *call)
{
    static const char *const calls[] = {"MPI_Init", "MPI_Init_thread", "MPI_Session_init", NULL};

    return call != NULL && ucsd_is_one_of(call, calls);
}

static bool was_started(const ucsd_record_t *record)
{
    return record->mpi != NULL && record->mpi->world_size > 0;
}

static const char *test_init_failed(const ucsd_evidence_t *evidence)
{
    const ucsd_record_t *record = evidence->record;

    /* The layer knows the call even where the MPI has left no frame of it. */
    const char *call = record->wait != NULL ? record->wait->call : NULL;

    if (strcmp(record->cause.name ?: "", UCSD_CAUSE_NO_FINALIZE) != 0 || !starts_mpi(call)) {
        return NULL;
    }
    return UCSD_SAY(evidence,
                    was_started(evidence->record) ? "%s failed, after MPI had been started"
                                                  : "%s failed",
                    call);
}

static const char *advise_on_init(const ucsd_evidence_t *evidence)
{
    return was_started(evidence->record)
               ? "start MPI only once; a library that may come second can ask MPI_Initialized"
               : "check the MPI's modules, settings and network; its own message is earlier in the "
                 "log";
}

const ucsd_rule_t ucsd_rule_init_failed = {
    .name = "init-failed",
    .needs = UCSD_SOURCE_LIVE,
    .test = test_init_failed,
    .advise = advise_on_init,
};

static const char *test_call_before_init(const ucsd_evidence_t *evidence)
{
    const char *call = find_fatal_call(evidence, UCSD_CAUSE_BEFORE_INIT);

    return call != NULL && !starts_mpi(call)
               ? UCSD_SAY(evidence, "%s was called before MPI_Init", call)
               : NULL;
}

const ucsd_rule_t ucsd_rule_call_before_init = {
    .name = "call-before-init",
    .needs = UCSD_SOURCE_LIVE,
    .test = test_call_before_init,
    .remedy = "call MPI_Init first; in C++, look for the constructor of a global object",
};

static const char *test_call_after_finalize(const ucsd_evidence_t *evidence)
{
    const char *call = find_fatal_call(evidence, UCSD_CAUSE_EXIT_STATUS);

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
