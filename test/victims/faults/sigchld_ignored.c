/* Children are reaped by the kernel, so nobody can wait for one.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 * @absent The reporter
 */
#include "fault.h"

#include <signal.h>

int main(void)
{
    signal(SIGCHLD, SIG_IGN);
    *nowhere = 1; /* @frame main */
    return 0;
}
