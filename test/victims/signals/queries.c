/* Sets actions in every way that glibc offers, and prints all that it can see of them. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* SA_RESTORER. Without it, glibc gives the kernel whatever lay on its stack. */
#define HAS_RESTORER 0x04000000

sighandler_t bsd_signal(int signo, sighandler_t handler);

static int bits_of(const sigset_t *set)
{
    int bits = 0;

    for (int signo = 1; signo < 31; signo++) {
        bits |= sigismember(set, signo) << signo;
    }
    return bits;
}

static void handler(int signo)
{
    void *frames[64];
    sigset_t mask;
    stack_t stack;

    printf("  errno %d in the handler\n", errno);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigaltstack(NULL, &stack);
    printf("  %d frames, mask %x, stack %x\n", backtrace(frames, 64), bits_of(&mask),
           stack.ss_flags);
}

static const char *name_of(sighandler_t function)
{
    return function == SIG_DFL    ? "default"
           : function == SIG_IGN  ? "ignore"
           : function == SIG_HOLD ? "hold"
           : function == handler  ? "handler"
                                  : "stranger";
}

static void show(const char *step, int signo)
{
    struct sigaction action;

    sigaction(signo, NULL, &action);
    printf("%s %d: %s, flags %x, mask %x, restorer %d, errno %d\n", step, signo,
           name_of(action.sa_handler), action.sa_flags, bits_of(&action.sa_mask),
           (action.sa_flags & HAS_RESTORER) != 0 && action.sa_restorer != NULL, errno);
    errno = EDOM;
}

static void try_setter(const char *name, sighandler_t (*set)(int, sighandler_t), int signo)
{
    const sighandler_t steps[] = {handler, SIG_IGN, handler, SIG_DFL};

    for (int i = 0; i < 4; i++) {
        printf("%s replaces %s\n", name, name_of(set(signo, steps[i])));
        show(name, signo);
        if (steps[i] != SIG_DFL) {
            raise(signo);
            show("raised", signo);
        }
    }
}

static void try_signal(int signo)
{
    const int flags[] = {0, SA_SIGINFO, SA_NODEFER, SA_RESETHAND, SA_RESTART | SA_ONSTACK};

    show("at first", signo);
    siginterrupt(signo, 0);
    show("restarting", signo);
    try_setter("signal", signal, signo);
    try_setter("bsd_signal", bsd_signal, signo);
    try_setter("ssignal", ssignal, signo);
    try_setter("sysv_signal", sysv_signal, signo);
    try_setter("__sysv_signal", __sysv_signal, signo);
    try_setter("sigset", sigset, signo);
    printf("held %s\n", name_of(sigset(signo, SIG_HOLD)));
    printf("let go %s\n", name_of(sigset(signo, SIG_DFL)));
    siginterrupt(signo, 1);
    show("interrupting", signo);
    try_setter("signal", signal, signo);
    for (int i = 0; i < 5; i++) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = flags[i]};

        sigaddset(&action.sa_mask, SIGUSR2);
        sigaction(signo, &action, &action);
        show("sigaction", signo);
        raise(signo);
        show("raised", signo);
        sigaction(signo, &action, NULL);
        show("restored", signo);
    }
}

static void show_stack(const char *step)
{
    stack_t stack;

    sigaltstack(NULL, &stack);
    printf("%s: stack %d of %zu, flags %x, errno %d\n", step, stack.ss_sp != NULL, stack.ss_size,
           stack.ss_flags, errno);
}

static void *try_stacks(void *arg)
{
    static char memory[65536];
    stack_t old;

    show_stack("at first");
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof(memory)}, &old);
    show_stack("set");
    sigaltstack(&old, NULL);
    show_stack("restored");
    return arg;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1) {
        show(argv[1], SIGFPE);
        show(argv[1], SIGBUS);
        if (argc > 2) {
            execl(argv[0], argv[0], "second exec", NULL);
        }
        return 0;
    }

    try_signal(SIGSEGV);
    try_signal(SIGABRT);
    try_signal(SIGUSR1);
    try_stacks(NULL);
    pthread_create(&thread, NULL, try_stacks, NULL);
    pthread_join(thread, NULL);

    sigignore(SIGFPE);
    signal(SIGBUS, handler);
    if (vfork() == 0) {
        signal(SIGBUS, exit);
        _exit(0);
    }
    wait(NULL);
    raise(SIGBUS);
    if (fork() == 0) {
        show("forked", SIGBUS);
        execl(argv[0], argv[0], "first exec", "again", NULL);
    }
    wait(NULL);
    return 0;
}
