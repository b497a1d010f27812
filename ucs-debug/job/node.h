/* A collector's work: one job's processes on this node. It is not an MPI program. */
#ifndef UCSD_JOB_NODE_H
#define UCSD_JOB_NODE_H

#include "launch/launcher.h"
#include "model/json.h"
#include "protocol/asks.h"
#include "protocol/reporter.h"

typedef struct {
    ucsd_arena_t *arena;
    const char *kind;
    const char *key;
    uid_t user;
    ucsd_time_t patience; /* for a rank that is in the middle of its own report */
    ucsd_list_t processes;
    bool wants_threads; /* all threads of the ranks that do not only wait in MPI */
    int world; /* whose ranks to read; with 0, that of a failing rank here, if there is one */
} ucsd_node_t;

/** This node, for a question that needs no second job. */
ucsd_node_t ucsd_node_of_launch(const ucsd_launch_t *launch);

/** How many processes the job has here: ranks, their wrappers and their children. */
size_t ucsd_node_count(ucsd_node_t *node);

/** Add each rank's stack and MPI state to @a job, without names. Every rank goes on as it was. */
void ucsd_node_read(ucsd_node_t *node, ucsd_job_t *job);

/** Add only each rank's MPI state, for which no thread is stopped or signalled. */
void ucsd_node_read_calls(ucsd_node_t *node, ucsd_job_t *job);

/** The ucsd_process_t of each rank. It reads only /proc. */
ucsd_list_t ucsd_node_ranks(ucsd_node_t *node);

/** Let the failing rank with @a pid die, or with 0 all of them. */
void ucsd_node_release(ucsd_node_t *node, pid_t pid);

/**
 * Answer the watchdogs.
 *
 * @return The least idle time, as protocol/asks.h explains it, or UCSD_NEVER if no rank is running.
 */
ucsd_time_t ucsd_node_probe(ucsd_node_t *node, ucsd_ask_t answer);

/** Write the named frames at each of @a offsets, "13a4,1611"; none if the module is not here. */
void ucsd_node_name(ucsd_node_t *node, const ucsd_config_t *config,
                    const ucsd_module_record_t *module, const char *offsets, FILE *answer);

#endif
