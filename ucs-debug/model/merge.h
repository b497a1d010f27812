/* Merging records into a job. */
#ifndef UCSD_MODEL_ADD_H
#define UCSD_MODEL_ADD_H

#include "model/job.h"

/**
 * Merge a record of any number of ranks. What the job knows of a rank already stays.
 *
 * @return NULL, or why the record cannot be used; then the job is unchanged.
 */
const char *ucsd_job_add_text(ucsd_job_t *job, const char *text, size_t size);

/** The same for one that is not written yet. */
const char *ucsd_job_add_process(ucsd_job_t *job, ucsd_record_t *record);

/* The parts of that. The first returns why a record is refused; the others need one that is not. */
const char *ucsd_job_check(ucsd_job_t *job, json_t *record, ucsd_arena_t *scratch);
void ucsd_job_add_details(ucsd_job_t *job, json_t *record, ucsd_arena_t *scratch);
void ucsd_job_add_mpi(ucsd_job_t *job, const json_t *mpi, ucsd_arena_t *scratch);

/** The ranks in the member @a key; empty if they are absent or are not ranks of this job. */
ucsd_rank_set_t ucsd_job_read_ranks(const ucsd_job_t *job, const json_t *object, const char *key,
                                    ucsd_arena_t *scratch);

#endif
