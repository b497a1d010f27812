/*
 * The ABIs of MPI that have a layer, for the library and for `doctor`. An MPI is known by its
 * symbols, since vendors give one ABI many sonames: libmpi.so.0, libmpich.so.12, libmpi_cray.so.12.
 */
#ifndef UCSD_PROTOCOL_MPI_FAMILIES_H
#define UCSD_PROTOCOL_MPI_FAMILIES_H

#include "base/compiler.h"

typedef struct {
    const char *title;
    const char *layer; /* in the name of its file */
    const char *symbol;
    const char *absent_symbol; /* or NULL */
} ucsd_mpi_family_t;

/** Whether the MPI, or a library that it needs, defines @a symbol. */
typedef bool ucsd_mpi_defines_t(void *mpi, const char *symbol);

/** NULL for an MPI of another ABI. */
static inline const ucsd_mpi_family_t *ucsd_mpi_family_of(void *mpi, ucsd_mpi_defines_t *defines)
{
    /*
     * The standard ABI comes first, since its library may also have the symbols of the MPI behind
     * it. Every MPI 5 can be asked for its ABI, but only that one has no conversions for Fortran.
     */
    static const ucsd_mpi_family_t families[] = {
        {"the standard ABI", "standard-1", "PMPI_Abi_get_version", "PMPI_Status_c2f"},
        {"Open MPI's ABI", "openmpi-40", "ompi_mpi_comm_world", NULL},
        {"MPICH's ABI", "mpich-12", "MPIR_Dup_fn", NULL}};

    for (const ucsd_mpi_family_t *at = families; at < families + UCSD_COUNT(families); at++) {
        if (defines(mpi, at->symbol) &&
            (at->absent_symbol == NULL || !defines(mpi, at->absent_symbol))) {
            return at;
        }
    }
    return NULL;
}

#endif
