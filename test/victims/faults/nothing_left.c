/* No memory, no descriptors and no new process, all at once: raw frames must still come.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @stderr /case\+0x[0-9a-f]+ build-id [0-9a-f]{40}
 * @stderr libc.so.6\+0x
 */
#include "fault.h"

#include <sys/resource.h>

int main(void)
{
    refuse(SYS_clone);
    refuse(SYS_process_vm_readv);
    if (setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}) ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0})) {
        return CANNOT_SET_UP;
    }
    *nowhere = 1;
    return 0;
}
