/* The main thread has ended, so /proc/PID shows no memory.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames work
 */
#include "fault.h"

#include <pthread.h>

static pthread_t main_thread;

static void *work(void *arg)
{
    pthread_join(main_thread, NULL);
    *nowhere = 1; /* @frame work */
    return arg;
}

int main(void)
{
    pthread_t thread;

    main_thread = pthread_self();
    pthread_create(&thread, NULL, work, NULL);
    pthread_exit(NULL);
}
