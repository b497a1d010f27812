/* A worker thread faults while main spins, with a local variable for a debugger to read. */
#include "faults/fault.h"

#include <pthread.h>

static void *relax(void *arg)
{
    int residual = 4711;

    *nowhere = residual; /* @frame relax */
    return arg;
}

int main(void)
{
    static volatile long spins;
    pthread_t thread;

    pthread_create(&thread, NULL, relax, NULL);
    for (;;) {
        spins++;
    }
}
