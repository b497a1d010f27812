/*
 * A runtime that recovers from its own faults, as a garbage collector does, and a program that
 * does something to its handler. With -DLIBRARY it is the runtime, which starts before us.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "../check.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

void touch(void);
void *open_deeply(const char *name);

#ifdef LIBRARY
static char *page;

static void open_page(int signo, siginfo_t *info, void *context)
{
    CHECK(info->si_addr == page);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

__attribute__((constructor)) static void start(void)
{
    struct sigaction action = {.sa_sigaction = open_page, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &action, NULL);
}

void touch(void)
{
    mprotect(page, 1, PROT_NONE);
    *(volatile char *)page = 1;
}

void *open_deeply(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_DEEPBIND);
}
#else
int __sigaction(int signo, const struct sigaction *action, struct sigaction *old);

static struct sigaction before_first, before_second;

static void first(int signo, siginfo_t *info, void *context)
{
    before_first.sa_sigaction(signo, info, context);
}

static void second(int signo, siginfo_t *info, void *context)
{
    before_second.sa_sigaction(signo, info, context);
}

static void *use_small_stack(void)
{
    char *guard = mmap(0, 65536 + 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(guard, 65536, PROT_NONE);
    CHECK(sigaltstack(&(stack_t){.ss_sp = guard + 65536, .ss_size = 8192}, NULL) == 0);
    return guard + 65536;
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_sigaction = first, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    void *stack = use_small_stack();
    stack_t current;

    touch();
    if (strcmp(argv[1], "restore") == 0) {
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, &action);
        sigaction(SIGSEGV, &action, NULL);
    } else if (strcmp(argv[1], "chain") == 0) {
        sigaction(SIGSEGV, &action, &before_first);
    } else if (strcmp(argv[1], "chain_behind_our_back") == 0) {
        __sigaction(SIGSEGV, &action, &before_first);
        action.sa_sigaction = second;
        sigaction(SIGSEGV, &action, &before_second);
    } else if (strcmp(argv[1], "open") == 0) {
        CHECK(open_deeply(argv[2]) != NULL && dlerror() == NULL);
        CHECK(sigaltstack(NULL, &current) == 0 && current.ss_sp == stack);
    }
    touch();
    touch();
    puts("ok");
    return 0;
}
#endif
