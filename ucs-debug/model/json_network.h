/* What a process or a node knows of a failure of the network, to JSON and back. */
#ifndef UCSD_MODEL_JSON_NETWORK_H
#define UCSD_MODEL_JSON_NETWORK_H

#include "model/job.h"
#include "model/json_value.h"

/** Add to, and read from, the @a object of a process. */
void ucsd_network_to_json(const ucsd_record_t *record, json_t *object);
void ucsd_network_from_json(const json_t *object, ucsd_record_t *record);

/** The RDMA ports of each host that has any, by its name. */
json_t *ucsd_rdma_nodes_to_json(const ucsd_job_t *job);
void ucsd_rdma_nodes_from_json(json_t *object, ucsd_job_t *job);

#endif
