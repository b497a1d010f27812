/* A program may ask whether it has an MPI by a weak reference, and our stubs must not say yes. */
#ifndef UCSD_PRELOAD_WEAK_MPI_H
#define UCSD_PRELOAD_WEAK_MPI_H

/** If there is no MPI, clear the weak references that the loader has bound to our stubs. */
void ucsd_unbind_weak_mpi(void);

/** The same for modules that were loaded since, once @a mpi, a handle from dlopen(), is known. */
void ucsd_unbind_weak_calls_missing_from(void *mpi);

#endif
