/*
 * Has the processor check every indirect branch into the preloaded library, enters it in each way,
 * and faults. The loader would turn that check on if the C library's start files allowed it.
 */
#include "../faults/fault.h"

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define PROTECT_BRANCHES 0x10 /* PROT_BTI */

static int protect(struct dl_phdr_info *module, size_t size, void *arg)
{
    for (int i = 0; strstr(module->dlpi_name, "libucs-debug.so") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        size_t in_page = segment->p_vaddr % getauxval(AT_PAGESZ);

        if (segment->p_flags & PF_X) {
            return !mprotect((char *)module->dlpi_addr + segment->p_vaddr - in_page,
                             in_page + segment->p_memsz, PROT_READ | PROT_EXEC | PROTECT_BRANCHES);
        }
    }
    return 0;
}

static void *work(void *arg)
{
    *nowhere = 1;
    return arg;
}

int main(void)
{
    pthread_t thread;

    if (!dl_iterate_phdr(protect, NULL) || !dlopen("libm.so.6", RTLD_NOW)) {
        return CANNOT_SET_UP;
    }
    MPI_Init(NULL, NULL);
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
