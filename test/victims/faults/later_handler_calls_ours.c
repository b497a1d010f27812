/* The program finds our handler behind our back, and its own calls that with only the number.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames pass_on main
 */
#include "fault.h"

#include <signal.h>

int __sigaction(int signo, const struct sigaction *action, struct sigaction *old);

static void (*before)(int);

/* The other two arguments are whatever their registers hold. */
static void pass_on(int signo)
{
    ((void (*)(int, long, long))before)(signo, 1, 0); /* @frame pass_on */
}

int main(void)
{
    struct sigaction old;

    __sigaction(SIGSEGV, &(struct sigaction){.sa_handler = pass_on}, &old);
    before = old.sa_handler;
    *nowhere = 1; /* @frame main */
    return 0;
}
