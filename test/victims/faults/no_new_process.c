/* The program forbids itself new processes and ptrace, then faults. The handler
 * must print raw frames itself.
 *
 * @build gcc -O0 -g $SRC -o case
 * @end SIGSEGV
 * @stderr #0 /.+/case\+0x[0-9a-f]+ build-id [0-9a-f]{40}
 */
#include "fault.h"

int main(void)
{
    const unsigned calls[] = {SYS_clone, SYS_clone3, SYS_execve, SYS_execveat, SYS_ptrace};

#ifdef SYS_fork
    refuse(SYS_fork);
    refuse(SYS_vfork);
#endif
    for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
        refuse(calls[i]);
    }
    *nowhere = 1;
    return 0;
}
