/* Reading saved records into a job. */
#ifndef UCSD_MODEL_LOAD_H
#define UCSD_MODEL_LOAD_H

#include "model/job.h"

typedef struct {
    size_t merged;
    size_t skipped;
} ucsd_load_result_t;

/**
 * Merge files, and the *.json of directories. Of several jobs, the latest is taken.
 *
 * @param [in] paths        Ends with NULL.
 * @param [in] names_skips  Whether to say on stderr which files were skipped, and why.
 */
ucsd_load_result_t ucsd_job_load(ucsd_job_t *job, char *const *paths, bool names_skips);

#endif
