/* The MPI state, to JSON and back. Text that is read still belongs to the JSON. */
#ifndef UCSD_MODEL_JSON_MPI_H
#define UCSD_MODEL_JSON_MPI_H

#include "model/json_value.h"
#include "model/waits.h"

/** These two take over @a ranks. */
json_t *ucsd_wait_to_json(const ucsd_wait_t *wait, json_t *ranks);
json_t *ucsd_membership_to_json(const ucsd_membership_t *membership, json_t *ranks);

/** As one string of hex numbers, since a large job has a million. It may refer to @a previous. */
json_t *ucsd_progress_to_json(const ucsd_progress_t *progress, int rank,
                              const ucsd_progress_t *previous);

ucsd_wait_t ucsd_wait_from_json(const json_t *object, ucsd_arena_t *arena);
ucsd_membership_t ucsd_membership_from_json(const json_t *object);

/** Returns the rank, or -1. On entry, @a progress is the list's previous one, or all zeros. */
int ucsd_progress_from_json(const json_t *text, ucsd_arena_t *arena, ucsd_progress_t *progress);

/** The "mpi_threads" of a process. @a view may be NULL. */
json_t *ucsd_mpi_threads_to_json(const ucsd_mpi_view_t *view);
const ucsd_mpi_view_t *ucsd_mpi_threads_from_json(const json_t *array, ucsd_arena_t *arena);

#endif
