/* The families of MPI that have a layer, for the library and for `doctor`. */
#ifndef UCSD_PROTOCOL_MPI_FAMILIES_H
#define UCSD_PROTOCOL_MPI_FAMILIES_H

/** Each has a symbol that no other has, and keeps its ABI for one number in its soname. */
static const struct {
    const char *name;
    const char *symbol;
} ucsd_mpi_families[] = {{"openmpi", "ompi_mpi_comm_world"}, {"mpich", "MPIR_Dup_fn"}};

#endif
