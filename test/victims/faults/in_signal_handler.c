/* A fault in the program's own handler of another signal: the stack crosses that frame.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames on_checkpoint compute main
 * @stderr <signal handler called>
 */
#include "fault.h"

#include <signal.h>

static void on_checkpoint(int signo)
{
    *nowhere = signo; /* @frame on_checkpoint */
}

static void compute(void)
{
    raise(SIGUSR1); /* @frame compute */
}

int main(void)
{
    signal(SIGUSR1, on_checkpoint);
    compute(); /* @frame main */
    return 0;
}
