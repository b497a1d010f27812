/* The program's alternate stack has little more room than the kernel's own frame needs.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 */
#include "fault.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

int main(void)
{
    size_t size = (getauxval(AT_MINSIGSTKSZ) ?: 4096) + 2048;
    size_t page = getauxval(AT_PAGESZ);
    char *pages = mmap(0, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mprotect(pages, page, PROT_NONE) ||
        sigaltstack(&(stack_t){.ss_sp = pages + page, .ss_size = size}, 0)) {
        return CANNOT_SET_UP;
    }
    *nowhere = 1; /* @frame main */
    return 0;
}
