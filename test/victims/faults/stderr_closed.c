/* The standard streams are closed.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @stderr empty
 */
#include "fault.h"

#include <unistd.h>

int main(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        close(fd);
    }
    *nowhere = 1;
    return 0;
}
