/* Linked into a victim, it prints the frames that Open MPI's handler would, without their labels. */
#include <execinfo.h>
#include <signal.h>
#include <stddef.h>

static void print_trace(int signo)
{
    void *frames[16];
    int count = backtrace(frames, 16);

    (void)signo;
    backtrace_symbols_fd(frames + 1, count - 1, 2);
}

__attribute__((constructor)) static void install(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = print_trace, .sa_flags = SA_RESETHAND},
              NULL);
}
