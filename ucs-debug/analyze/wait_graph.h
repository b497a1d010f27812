/* Who waits for whom in a job. */
#ifndef UCSD_ANALYZE_WAIT_GRAPH_H
#define UCSD_ANALYZE_WAIT_GRAPH_H

#include "analyze/graph.h"
#include "model/job.h"

/** A sealed graph whose first nodes are the ranks. Whatever is in doubt counts as free to go on. */
ucsd_graph_t ucsd_wait_graph(ucsd_job_t *job);

#endif
