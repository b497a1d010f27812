/* A fault inside the vDSO.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames stamp main
 * @stderr \[vdso\]
 */
#include <time.h>

static void stamp(void)
{
    clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)8); /* @frame stamp */
}

int main(void)
{
    stamp(); /* @frame main */
    return 0;
}
