/* Another PMPI tool, which says what it sees. */
#include <mpi.h>
#include <stdio.h>

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    printf("the tool saw a receive from %d\n", source);
    fflush(stdout);
    return PMPI_Recv(buffer, count, type, source, tag, comm, status);
}
