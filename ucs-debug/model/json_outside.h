/* In JSON: who was signalled, how long each rank was idle, and which nodes lacked memory. */
#ifndef UCSD_MODEL_JSON_OUTSIDE_H
#define UCSD_MODEL_JSON_OUTSIDE_H

#include "model/job.h"
#include "model/json_value.h"

/** Each returns a list, for the key "signalled", "idle" or "shortages". */
json_t *ucsd_signalled_to_json(ucsd_job_t *job);
json_t *ucsd_idle_times_to_json(ucsd_job_t *job);
json_t *ucsd_shortages_to_json(ucsd_job_t *job);

/** Merge those three, after the document's hosts. */
void ucsd_outside_from_json(ucsd_job_t *job, const json_t *document);

#endif
