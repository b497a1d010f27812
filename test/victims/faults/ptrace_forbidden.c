/* Without ptrace, full detail still shows a thread that blocks every signal.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @env UCS_REPORT_DETAIL=full
 * @frames main ~progress
 * @x86_64 stderr rip 0x
 * @aarch64 stderr pc 0x
 * @stderr Memory map
 */
#include "fault.h"

#include <pthread.h>
#include <signal.h>

static pthread_barrier_t started;

static void *progress(void *arg)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    for (;;) {
        pthread_barrier_wait(&started);
    }
    return arg;
}

int main(void)
{
    pthread_t thread;

    refuse(SYS_ptrace);
    refuse(SYS_process_vm_readv);
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, progress, NULL);
    pthread_barrier_wait(&started);
    *nowhere = 1; /* @frame main */
    return 0;
}
