/* A message that is larger than its receive, or a collective whose two sides differ in a size. */
#ifndef UCSD_ANALYZE_SIZES_H
#define UCSD_ANALYZE_SIZES_H

#include "model/job.h"
#include "model/payloads.h"

/** For a concluded job. False unless sizes may explain its verdict. */
bool ucsd_choose_payloads(ucsd_job_t *job, ucsd_payload_query_t *query);

/** Begin the verdict's details with what does not fit among @a payloads, the query's answer. */
void ucsd_explain_sizes(ucsd_job_t *job, ucsd_payload_query_t query, const ucsd_list_t *payloads);

#endif
