/* Who waits for whom in a job. */
#ifndef UCSD_MERGE_WAIT_GRAPH_H
#define UCSD_MERGE_WAIT_GRAPH_H

#include "merge/graph.h"
#include "merge/job.h"

/** A sealed graph whose first nodes are the ranks. Whatever is in doubt counts as free to go on. */
ucsd_graph_t ucsd_wait_graph(ucsd_job_t *job);

#endif
