/* Preloaded into Open MPI's mpirun or orted, this makes its occasional deadlock a certain one. */
#include <pthread.h>

int PMIx_server_finalize(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    return pthread_mutex_lock(&lock);
}
