/* Main would end the process with status 0 as soon as the report begins.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames work
 */
#include "fault.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *arg)
{
    *nowhere = 1; /* @frame work */
    return arg;
}

int main(void)
{
    pthread_t thread;
    siginfo_t child;
    sigset_t all;

    pthread_create(&thread, NULL, work, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
    }
    _exit(0);
}
