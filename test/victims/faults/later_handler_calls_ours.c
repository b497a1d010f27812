/* The program's handler calls the one that signal() returned, with only the number.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames pass_on main
 */
#include "fault.h"

#include <signal.h>

static void (*before)(int);

static void pass_on(int signo)
{
    __asm__ volatile("mov $1, %%esi; xor %%edx, %%edx" ::: "rsi", "rdx");
    before(signo); /* @frame pass_on */
}

int main(void)
{
    before = signal(SIGSEGV, pass_on);
    *nowhere = 1; /* @frame main */
    return 0;
}
