/*
 * A library that makes a waiting rank sleep and not spin, so that many small steps are quick on few
 * cores. Open MPI needs mpi_yield_when_idle too.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#define NAP_MICROSECONDS 200

int sched_yield(void)
{
    return usleep(NAP_MICROSECONDS);
}

#ifdef MPICH
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*next)(void *);
    static unsigned idle_count;

    next = next ?: dlsym(RTLD_NEXT, "ucp_worker_progress");

    unsigned events = next(worker);
    if (events == 0 && ++idle_count % 16 == 0) {
        sched_yield();
    }
    return events;
}
#endif
