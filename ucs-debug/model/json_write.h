/* A job as the JSON of docs/record.schema.json. */
#ifndef UCSD_MODEL_JSON_WRITE_H
#define UCSD_MODEL_JSON_WRITE_H

#include "model/job.h"

#include <stdio.h>

/** A concluded job, to be kept. */
void ucsd_job_write(ucsd_job_t *job, FILE *stream);

/** One node's part, to be merged: no verdict yet, and all that a verdict needs. */
void ucsd_job_write_part(ucsd_job_t *job, FILE *stream);

#endif
