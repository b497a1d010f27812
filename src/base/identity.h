/* Who a process is in its job, as its launcher's variables say. */
#ifndef UCSD_BASE_IDENTITY_H
#define UCSD_BASE_IDENTITY_H

#include "base/output.h"

#include <sys/types.h>

typedef struct {
    char host[65];
    pid_t pid;
    int rank;    /* 0 outside MPI */
    int size;    /* 1 outside MPI, 0 if the launcher does not say */
    bool in_job; /* a launcher gave it a rank */
    int world;   /* 0 for the ranks that were launched; above that, for those of MPI_Comm_spawn */
} ucsd_identity_t;

/** Take the rank, its world and that world's size from @a environment, a list that ends with NULL.
 */
void ucsd_identity_read_rank(ucsd_identity_t *identity, char *const *environment);

/** Take this machine's name, without its domain. */
void ucsd_identity_read_host(ucsd_identity_t *identity);

/** Lines on stderr that start with "[host:pid rank N] ". */
ucsd_output_t ucsd_identity_output(const ucsd_identity_t *identity);

#endif
