/* Stderr is a full pipe that nobody will ever read. The record is still saved.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @env UCS_REPORT_DIR=records
 * @creates records
 * @stderr empty
 */
#include "fault.h"

#include <fcntl.h>
#include <unistd.h>

int main(void)
{
    int ends[2];

    if (pipe(ends) || dup2(ends[1], STDERR_FILENO) < 0 || fcntl(ends[1], F_SETFL, O_NONBLOCK)) {
        return CANNOT_SET_UP;
    }
    while (write(STDERR_FILENO, "x", 1) == 1) {
    }
    fcntl(ends[1], F_SETFL, 0);
    *nowhere = 1;
    return 0;
}
