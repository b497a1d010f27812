/* Nobody reads stderr any more; SIGPIPE must not take the fault's place.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @stderr empty
 */
#include "fault.h"

#include <unistd.h>

int main(void)
{
    int ends[2];

    if (pipe(ends) || close(ends[0]) || dup2(ends[1], STDERR_FILENO) < 0) {
        return CANNOT_SET_UP;
    }
    *nowhere = 1;
    return 0;
}
