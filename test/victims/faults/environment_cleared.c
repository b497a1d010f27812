/* The program clears its environment and leaves its directory.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @env OMPI_COMM_WORLD_RANK=7
 * @frames main
 * @stderr rank 7\] Caught
 */
#include "fault.h"

#include <unistd.h>

int main(void)
{
    if (clearenv() || chdir("/")) {
        return CANNOT_SET_UP;
    }
    *nowhere = 1; /* @frame main */
    return 0;
}
