#include "analyze/graph.h"

#include "util/memory.h"

#include <stdlib.h>

#define FOR_EACH_NEIGHBOUR(at, adjacency, node)                                                    \
    for (const ucsd_vertex_t *(at) = (adjacency)->nodes + (adjacency)->starts[node];               \
         (at) < (adjacency)->nodes + (adjacency)->starts[(node) + 1]; (at)++)

typedef struct {
    ucsd_vertex_t ends[2];
} edge_t;

static uint32_t *new_array(size_t count)
{
    return ucsd_checked(calloc(count + 2, sizeof(uint32_t)));
}

static void free_array(uint32_t *const *array_p)
{
    free(*array_p);
}

#define SCOPED_ARRAY(name, count) UCSD_AUTO(free_array) uint32_t *(name) = new_array(count)

ucsd_graph_t ucsd_graph_create(void)
{
    return (ucsd_graph_t){.flags = UCSD_VECTOR_OF(uint8_t), .edges = UCSD_VECTOR_OF(edge_t)};
}

void ucsd_graph_release(ucsd_graph_t *graph)
{
    ucsd_vector_release(&graph->flags);
    ucsd_vector_release(&graph->edges);
    free(graph->forward.starts);
    free(graph->forward.nodes);
    free(graph->backward.starts);
    free(graph->backward.nodes);
}

ucsd_vertex_t ucsd_graph_add_node(ucsd_graph_t *graph, uint8_t flags)
{
    ucsd_checked(ucsd_vector_push(&graph->flags, &flags));
    return (ucsd_vertex_t)graph->flags.count - 1;
}

void ucsd_graph_add_edge(ucsd_graph_t *graph, ucsd_vertex_t from, ucsd_vertex_t to)
{
    ucsd_checked(ucsd_vector_push(&graph->edges, &(edge_t){{from, to}}));
}

/* A counting sort of the edges by one of their ends. */
static ucsd_adjacency_t index_edges(const ucsd_graph_t *graph, int end)
{
    ucsd_adjacency_t result = {new_array(graph->flags.count), new_array(graph->edges.count)};
    const edge_t *edges = graph->edges.items;

    for (size_t i = 0; i < graph->edges.count; i++) {
        result.starts[edges[i].ends[end] + 2]++;
    }
    for (size_t node = 0; node < graph->flags.count; node++) {
        result.starts[node + 2] += result.starts[node + 1];
    }
    for (size_t i = 0; i < graph->edges.count; i++) {
        result.nodes[result.starts[edges[i].ends[end] + 1]++] = edges[i].ends[1 - end];
    }
    return result;
}

void ucsd_graph_seal(ucsd_graph_t *graph)
{
    graph->forward = index_edges(graph, 0);
    graph->backward = index_edges(graph, 1);
    ucsd_vector_release(&graph->edges);
}

void ucsd_graph_find_dead(ucsd_graph_t *graph)
{
    uint8_t *flags = graph->flags.items;
    SCOPED_ARRAY(needed, graph->flags.count);
    SCOPED_ARRAY(freed, graph->flags.count);
    size_t count = 0;

    for (ucsd_vertex_t node = 0; node < graph->flags.count; node++) {
        uint32_t degree =
            (flags[node] & UCSD_NODE_FREE) != 0 ? 0 : ucsd_graph_degree(&graph->forward, node);

        needed[node] = (flags[node] & UCSD_NODE_NEEDS_ANY) != 0 ? UCSD_MIN(degree, 1U) : degree;
        if (needed[node] == 0) {
            freed[count++] = node;
        } else {
            flags[node] |= UCSD_NODE_DEAD;
        }
    }
    for (size_t next = 0; next < count; next++) {
        FOR_EACH_NEIGHBOUR(waiter, &graph->backward, freed[next])
        {
            if (needed[*waiter] > 0 && --needed[*waiter] == 0) {
                flags[*waiter] &= (uint8_t)~UCSD_NODE_DEAD;
                freed[count++] = *waiter;
            }
        }
    }
}

/* Depth first along the reversed edges, without recursion: a ring has a million ranks in a row. */
static size_t order_by_finish(const ucsd_graph_t *graph, uint8_t among, uint32_t *order)
{
    const uint8_t *flags = graph->flags.items;
    SCOPED_ARRAY(taken, graph->flags.count); /* 1 + the edges that have been followed */
    SCOPED_ARRAY(path, graph->flags.count);
    size_t count = 0;

    for (ucsd_vertex_t root = 0; root < graph->flags.count; root++) {
        size_t depth = taken[root] == 0 && (flags[root] & among) == among;

        taken[root] += depth;
        for (path[0] = root; depth > 0;) {
            ucsd_vertex_t node = path[depth - 1];

            if (taken[node] > ucsd_graph_degree(&graph->backward, node)) {
                order[count++] = path[--depth];
                continue;
            }

            ucsd_vertex_t next =
                graph->backward.nodes[graph->backward.starts[node] + taken[node]++ - 1];
            if (taken[next] == 0 && (flags[next] & among) == among) {
                taken[next] = 1;
                path[depth++] = next;
            }
        }
    }
    return count;
}

/* Kosaraju's algorithm: in this order, what a node newly reaches is its strong component. */
void ucsd_graph_find_knots(ucsd_graph_t *graph, uint8_t among)
{
    uint8_t *flags = graph->flags.items;
    SCOPED_ARRAY(order, graph->flags.count);
    SCOPED_ARRAY(component, graph->flags.count);
    SCOPED_ARRAY(members, graph->flags.count);

    for (size_t number = order_by_finish(graph, among, order); number > 0; number--) {
        size_t count = component[order[number - 1]] == 0;
        bool has_cycle = false;
        bool has_exit = false;

        members[0] = order[number - 1];
        component[members[0]] = component[members[0]] ?: (uint32_t)number;
        for (size_t i = 0; i < count; i++) {
            FOR_EACH_NEIGHBOUR(next, &graph->forward, members[i])
            {
                if ((flags[*next] & among) != among) {
                    continue;
                }
                if (component[*next] == 0) {
                    component[*next] = (uint32_t)number;
                    members[count++] = *next;
                }
                if (component[*next] == number) {
                    has_cycle = true;
                } else {
                    has_exit = true;
                }
            }
        }
        for (size_t i = 0; i < count && has_cycle && !has_exit; i++) {
            flags[members[i]] |= UCSD_NODE_IN_KNOT;
        }
    }
}

void ucsd_graph_spread_back(ucsd_graph_t *graph)
{
    uint8_t *flags = graph->flags.items;
    SCOPED_ARRAY(reached, graph->flags.count);
    size_t count = 0;

    for (ucsd_vertex_t node = 0; node < graph->flags.count; node++) {
        if ((flags[node] & UCSD_NODE_BEHIND) != 0) {
            reached[count++] = node;
        }
    }
    for (size_t next = 0; next < count; next++) {
        FOR_EACH_NEIGHBOUR(waiter, &graph->backward, reached[next])
        {
            if ((flags[*waiter] & UCSD_NODE_BEHIND) == 0) {
                flags[*waiter] |= UCSD_NODE_BEHIND;
                reached[count++] = *waiter;
            }
        }
    }
}
