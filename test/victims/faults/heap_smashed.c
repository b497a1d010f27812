/* The whole heap is overwritten before the fault.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 */
#include "fault.h"

#include <string.h>
#include <unistd.h>

int main(void)
{
    char *end = (char *)malloc(1) + 64;
    char *start = end;

    while ((char *)sbrk(0) - start < 132 * 1024) {
        start -= 16;
    }
    memset(start, 0x5a, (size_t)((char *)sbrk(0) - start));
    *nowhere = 1; /* @frame main */
    return 0;
}
