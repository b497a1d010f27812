/*
 * Linked into a victim, this keeps MPICH 4.0 from hanging in MPI_Finalize on three nodes. It closes
 * each connection there with a flush, which a peer that has finished its own no longer answers.
 */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
