/* A fault in an atexit handler.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames flush_results main
 */
#include "fault.h"

static void flush_results(void)
{
    *nowhere = 1; /* @frame flush_results */
}

int main(void)
{
    atexit(flush_results);
    exit(0); /* @frame main */
}
