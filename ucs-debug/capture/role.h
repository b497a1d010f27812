/* Who is a rank. Wrapper scripts and children have the rank's variables too. */
#ifndef UCSD_CAPTURE_ROLE_H
#define UCSD_CAPTURE_ROLE_H

#include "capture/processes.h"
#include "protocol/marks.h"

typedef struct {
    ucsd_identity_t identity;
    pid_t forked_from;   /* or 0 */
    bool has_called_mpi; /* itself, as opposed to inheriting its parent's state */
    bool has_launcher;   /* one that `run` knows has started it */
} ucsd_role_facts_t;

/** @param [out] rank_p  The pid of the rank, for UCSD_ROLE_CHILD; else 0. */
ucsd_role_t ucsd_find_role(const ucsd_role_facts_t *facts, pid_t *rank_p);

/** Among one job's ucsd_process_t on this node, the one that stands for each rank of @a world. */
ucsd_list_t ucsd_choose_ranks_of_world(const ucsd_list_t *processes, int world,
                                       ucsd_arena_t *arena);

/** The same for the world of a process that is being reported on here, or else for world 0. */
ucsd_list_t ucsd_choose_ranks(const ucsd_list_t *processes, ucsd_arena_t *arena);

/** Whether the MPI layer is at work in a process. */
bool ucsd_process_has_layer(pid_t pid);

#endif
