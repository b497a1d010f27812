/* An alternate stack for every thread, given to it by our pthread_create() and thrd_create(). */
#ifndef UCSD_PRELOAD_THREADS_H
#define UCSD_PRELOAD_THREADS_H

/** For a thread that we did not start. */
void ucsd_threads_protect_current(void);

#endif
