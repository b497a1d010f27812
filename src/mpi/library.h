/* The MPI itself. The layer is not linked to one, so that it can never bring a second one in. */
#ifndef UCSD_MPI_LIBRARY_H
#define UCSD_MPI_LIBRARY_H

#include "mpi/layer.h"

#ifdef UCSD_STANDARD_ABI
#include "mpi/standard_abi.h"
#else
#include <mpi.h>
#endif

/* A layer that was built with the headers of MPI 3 also serves the MPIs that have sessions. */
#ifndef MPI_SESSION_NULL
typedef MPI_Comm MPI_Session;
int PMPI_Group_from_session_pset(MPI_Session session, const char *name, MPI_Group *group);
#endif

extern const ucsd_mpi_host_t *ucsd_mpi_host;

/** Else it is taken for one of MPICH's family. Either may be behind the standard ABI. */
extern bool ucsd_mpi_is_open_mpi;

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

/** A handle is an int in MPICH, and a pointer elsewhere. */
#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

#endif
