/*
 * Leaves a message for dlerror() and a value in errno, makes a call that we interpose, and prints
 * what has become of them. With -DLIBRARY it does so in a constructor that runs before ours.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static void fail(void)
{
    dlopen("./absent.so", RTLD_NOW);
    errno = EDOM;
}

static void show(const char *step)
{
    int error = errno;
    const char *message = dlerror();

    printf("%s: errno %d, %s\n", step, error, message != NULL ? message : "no message");
}

static void *nothing(void *arg)
{
    return arg;
}

static void try_calls(void)
{
    pthread_t thread;
    stack_t stack;

    fail();
    signal(SIGSEGV, (sighandler_t)fail);
    signal(SIGSEGV, SIG_DFL);
    sigaltstack(NULL, &stack);
    show("signals");
    fail();
    pthread_create(&thread, NULL, nothing, NULL);
    pthread_join(thread, NULL);
    show("thread");
}

#ifdef LIBRARY
__attribute__((constructor)) static void start(void)
{
    try_calls();
    fail();
}
#else
int main(void)
{
    void (*print_backtrace)(FILE *, int);

    show("start");
    try_calls();
    print_backtrace = dlsym(RTLD_DEFAULT, "ucs_debug_print_backtrace");
    fail();
    if (print_backtrace != NULL) {
        FILE *nowhere = fopen("/dev/null", "w");

        print_backtrace(nowhere, 0);
        errno = EDOM; /* stdio may set it */
    }
    show("backtrace");
    return 0;
}
#endif
