/* This node's RDMA ports, and which processes use them. */
#ifndef UCSD_CAPTURE_PROBES_RDMA_H
#define UCSD_CAPTURE_PROBES_RDMA_H

#include "model/record.h"

/** For @a ranks, a list of ucsd_process_t. NULL if the node has no port. */
ucsd_rdma_node_t *ucsd_rdma_node_read(ucsd_arena_t *arena, const ucsd_list_t *ranks);

/** Add the port on which the record's endpoint has failed, if that can be told. */
void ucsd_rdma_add_port(ucsd_record_t *record, const ucsd_port_baseline_t *at_start);

#endif
