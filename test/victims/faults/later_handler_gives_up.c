/* The program's handler cleans up, restores the default action and raises the signal.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 * @stderr ^cleaned up
 */
#include "fault.h"

#include <signal.h>
#include <stdio.h>

static void clean_up(int signo)
{
    fputs("cleaned up\n", stderr);
    signal(signo, SIG_DFL);
    raise(signo);
}

int main(void)
{
    signal(SIGSEGV, clean_up);
    *nowhere = 1; /* @frame main */
    return 0;
}
