/* Our own handler faults, since the unwinder's code is gone. The first signal still kills.
 *
 * @build gcc -O0 -g -D_GNU_SOURCE $SRC -o case
 * @end SIGABRT
 * @stderr Caught signal 6
 * @absent Caught signal 11
 * @absent #0 
 */
#include "fault.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __aarch64__
/* libunwind is not used there. This replaces a function with which the unwinder reads the maps. */
static int is_broken;

size_t strcspn(const char *text, const char *rejected)
{
    size_t length = 0;

    if (is_broken && strcmp(rejected, "- ") == 0) {
        *nowhere = 1;
    }
    while (strchr(rejected, text[length]) == NULL) {
        length++;
    }
    return length;
}

static int break_unwinder(struct dl_phdr_info *module, size_t size, void *arg)
{
    return is_broken = 1;
}
#else
static int break_unwinder(struct dl_phdr_info *module, size_t size, void *arg)
{
    for (int i = 0; strstr(module->dlpi_name, "libunwind-") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

        if (segment->p_flags & PF_X) {
            return !mprotect((char *)module->dlpi_addr + (segment->p_vaddr & -4096),
                             segment->p_memsz, PROT_NONE);
        }
    }
    return 0;
}
#endif

int main(void)
{
    refuse(SYS_clone);
    if (!dl_iterate_phdr(break_unwinder, NULL)) {
        return CANNOT_SET_UP;
    }
    abort();
}
