/* Every page that the limit allows is mapped.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 */
#include "fault.h"

#include <sys/mman.h>
#include <sys/resource.h>

int main(void)
{
    if (setrlimit(RLIMIT_AS, &(struct rlimit){512 << 20, 512 << 20})) {
        return CANNOT_SET_UP;
    }
    for (size_t size = 1 << 20; size >= 4096; size /= 2) {
        while (mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
        }
    }
    *nowhere = 1; /* @frame main */
    return 0;
}
