/*
 * A wait-for graph in which a node needs all of its successors, or any one of them. Every call
 * takes time in proportion to the nodes and the edges.
 */
#ifndef UCSD_ANALYZE_GRAPH_H
#define UCSD_ANALYZE_GRAPH_H

#include "base/vector.h"

typedef uint32_t ucsd_vertex_t;

/* A node's flags. */
enum {
    UCSD_NODE_NEEDS_ANY = 1 << 0,
    UCSD_NODE_FREE = 1 << 1,    /* it may go on whatever its successors do */
    UCSD_NODE_DEAD = 1 << 2,    /* from ucsd_graph_find_dead() */
    UCSD_NODE_IN_KNOT = 1 << 3, /* from ucsd_graph_find_knots() */
    UCSD_NODE_BEHIND = 1 << 4   /* for ucsd_graph_spread_back() */
};

/** For each node, its neighbours are at nodes[starts[node]] up to nodes[starts[node + 1]]. */
typedef struct {
    uint32_t *starts;
    ucsd_vertex_t *nodes;
} ucsd_adjacency_t;

typedef struct {
    ucsd_vector_t flags; /* uint8_t */
    ucsd_vector_t edges;
    ucsd_adjacency_t forward, backward; /* once it is sealed */
} ucsd_graph_t;

ucsd_graph_t ucsd_graph_create(void);
void ucsd_graph_release(ucsd_graph_t *graph);

ucsd_vertex_t ucsd_graph_add_node(ucsd_graph_t *graph, uint8_t flags);
void ucsd_graph_add_edge(ucsd_graph_t *graph, ucsd_vertex_t from, ucsd_vertex_t to);

/** After the last edge, and before any of the calls below. */
void ucsd_graph_seal(ucsd_graph_t *graph);

static inline uint8_t *ucsd_graph_flags(const ucsd_graph_t *graph, ucsd_vertex_t node)
{
    return (uint8_t *)ucsd_vector_at(&graph->flags, node);
}

static inline uint32_t ucsd_graph_degree(const ucsd_adjacency_t *adjacency, ucsd_vertex_t node)
{
    return adjacency->starts[node + 1] - adjacency->starts[node];
}

/** Mark the nodes that can never go on, even if every other one does all it can for them. */
void ucsd_graph_find_dead(ucsd_graph_t *graph);

/**
 * Among the nodes that have all of the flags @a among, mark those on a cycle from which no edge
 * leads to another such node. Those that wait behind a cycle are thus left out.
 */
void ucsd_graph_find_knots(ucsd_graph_t *graph, uint8_t among);

/** Give UCSD_NODE_BEHIND to every node from which one that has it can be reached. */
void ucsd_graph_spread_back(ucsd_graph_t *graph);

#endif
