/* A handler that was there before ours gets faults first, and gives up on the last one.
 *
 * @build gcc -O0 -g -DLIBRARY -shared -fPIC $SRC -o libruntime.so
 * @build gcc -O0 -g $SRC -o case ./libruntime.so
 * @end SIGSEGV
 * @frames main
 * @stderr at address 0x0\)
 */
#include "fault.h"

char *guarded_page(void);

#ifdef LIBRARY
#include <signal.h>
#include <sys/mman.h>

static char *page;

static void on_fault(int signo, siginfo_t *info, void *context)
{
    if (info->si_addr == page && context != NULL) {
        mprotect(page, 4096, PROT_READ | PROT_WRITE);
    } else {
        signal(signo, SIG_DFL);
    }
}

__attribute__((constructor)) static void start(void)
{
    page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
}

char *guarded_page(void)
{
    return page;
}
#else
int main(void)
{
    *guarded_page() = 1;
    *nowhere = 1; /* @frame main */
    return 0;
}
#endif
