/* RDMA ports, as a failing rank or a collector has found them. */
#ifndef UCSD_MODEL_PORTS_H
#define UCSD_MODEL_PORTS_H

#include "protocol/request.h"
#include "util/list.h"
#include "util/rank_set.h"

typedef struct {
    const char *name;           /* "mlx5_0:1" */
    const char *state;          /* as in sysfs, without the number: "ACTIVE", "DOWN", "INIT" */
    const char *physical_state; /* "LinkUp", "Polling", "Disabled"; or NULL */
    ucsd_list_t addresses;      /* its LIDs and GIDs, as in protocol/ports.h */
    ucsd_rank_set_t ranks;      /* that have its device open */

    /* Since UCX started in the failing rank. A collector leaves them UCSD_NOT_COUNTED. */
    uint64_t counts[UCSD_COUNTER_COUNT];
} ucsd_port_t;

typedef struct {
    ucsd_list_t ports;
    ucsd_rank_set_t detached; /* the ranks that have no device open */
} ucsd_rdma_node_t;

/** @a endpoint may be NULL. */
bool ucsd_endpoint_is_rdma(const ucsd_endpoint_t *endpoint);

bool ucsd_port_is_down(const ucsd_port_t *port);

/** Whether its own node has turned it off, so that the fault is not at the other end. */
bool ucsd_port_is_disabled(const ucsd_port_t *port);

/** How often it is known to have lost its link during the job. */
uint64_t ucsd_port_link_downs(const ucsd_port_t *port);

/** "ACTIVE", or "DOWN (Polling: no signal from the other end)" */
const char *ucsd_port_describe_state(const ucsd_port_t *port, ucsd_arena_t *arena);

/** "6 time-outs, 1 damaged packet"; NULL if no counter has grown. */
const char *ucsd_port_describe_counts(const ucsd_port_t *port, ucsd_arena_t *arena);

#endif
