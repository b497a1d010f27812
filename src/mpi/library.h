/* The MPI itself. The layer is not linked to one, so that it can never bring a second one in. */
#ifndef UCSD_MPI_LIBRARY_H
#define UCSD_MPI_LIBRARY_H

#include "mpi/layer.h"

#include <mpi.h>

extern const ucsd_mpi_host_t *ucsd_mpi_host;

/* Open MPI's constants are the addresses of its variables. */
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)ucsd_mpi_host->find(#global))
#endif

/** The MPI's own PMPI_NAME, looked up at the first call. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static void *function_;                                                                    \
        if (UCSD_LOAD(function_) == NULL) {                                                        \
            UCSD_STORE(function_, ucsd_mpi_host->find("PMPI_" #name));                             \
        }                                                                                          \
        (__typeof__(PMPI_##name) *)function_;                                                      \
    })

/** A handle is a pointer in Open MPI, and an int in MPICH. */
#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

#endif
