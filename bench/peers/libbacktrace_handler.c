/* The least that prints a crash with lines through libbacktrace. To be preloaded. */
#include <backtrace.h>
#include <signal.h>
#include <stddef.h>

static struct backtrace_state *state;

static void on_fault(int signo)
{
    (void)signo;
    backtrace_print(state, 0, stderr);
}

__attribute__((constructor)) static void install(void)
{
    state = backtrace_create_state(NULL, 0, NULL, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_RESETHAND}, NULL);
}
