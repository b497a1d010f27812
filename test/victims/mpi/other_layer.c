/* Lays out its memory as an MPI layer of a later version would, and waits. */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint32_t *size_and_version = (uint32_t *)(memory + page);

    if (memory == MAP_FAILED || mmap(memory, page, PROT_NONE, MAP_PRIVATE | MAP_FIXED,
                                     memfd_create("ucs-debug-mpi", 0), 0) == MAP_FAILED) {
        return 1;
    }
    size_and_version[0] = (uint32_t)page;
    size_and_version[1] = 1000;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    return pause();
}
