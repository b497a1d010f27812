/* The program has asked that nobody read its memory, so it unwinds itself.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 */
#include "fault.h"

int main(void)
{
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    *nowhere = 1; /* @frame main */
    return 0;
}
