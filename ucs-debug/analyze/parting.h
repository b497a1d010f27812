/* Where the members of a communicator went different ways, from their latest collectives. */
#ifndef UCSD_ANALYZE_PARTING_H
#define UCSD_ANALYZE_PARTING_H

#include "model/history.h"
#include "model/job.h"

/** What two ranks' calls of one number differ in, although MPI requires them to agree. */
typedef enum {
    UCSD_DIFFERS_NOT,
    UCSD_DIFFERS_IN_CALL,
    UCSD_DIFFERS_IN_ROOT,
    UCSD_DIFFERS_IN_SIZE,
    UCSD_DIFFERS_IN_OP
} ucsd_difference_t;

typedef struct {
    ucsd_rank_set_t ranks;
    const ucsd_past_call_t *call; /* at the parting; NULL if they have not come that far */
    ucsd_list_t history;          /* ucsd_past_call_t, of one of them */
    uint64_t last;                /* the number of the newest in that */
} ucsd_side_t;

typedef struct {
    const char *comm_name;
    uint64_t number;
    ucsd_difference_t difference;
    ucsd_side_t odd, usual; /* the odd side has no more ranks than the other */
} ucsd_parting_t;

/**
 * The first collective on a communicator in which its members disagree. Many MPIs let a broadcast
 * go into a larger buffer, so the sizes of a rooted call count only if its number is @a failing.
 */
bool ucsd_find_mismatch(ucsd_job_t *job, uint64_t comm_id, uint64_t failing,
                        ucsd_parting_t *parting);

/** One of the ranks @a among that has not come as far as @a collective, or -1. */
int ucsd_first_absent(ucsd_job_t *job, const ucsd_operation_t *collective, ucsd_rank_set_t *among);

/** The first collective on a communicator that some members have called, and @a rank has not. */
bool ucsd_find_missed(ucsd_job_t *job, uint64_t comm_id, int rank, ucsd_parting_t *parting);

/** Add to the verdict what the lines of the calls up to the parting say of its reason. */
void ucsd_explain_parting(ucsd_job_t *job, const ucsd_parting_t *given);

/** ", in solve (tide.c:12)", or "" if the line is not known. */
const char *ucsd_past_call_place(ucsd_job_t *job, const ucsd_past_call_t *call);

/** Call each communicator that has no name by the line that made it. */
void ucsd_name_communicators(ucsd_job_t *job);
const char *ucsd_comm_name(const ucsd_job_t *job, uint64_t comm_id);

#endif
