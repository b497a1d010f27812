#include "signal/altstack.h"

#include "base/sys.h"

#include <signal.h>
#include <sys/mman.h>

/* We need little, but the program's own handlers may run here too. Unused pages cost nothing. */
#define STACK_SIZE ((size_t)256 * 1024)
#define GUARD_SIZE ((size_t)64 * 1024)

/* Kept for the next threads, which saves three system calls each. */
static void *spares[16];

void *ucsd_altstack_alloc(void)
{
    for (size_t i = 0; i < UCSD_COUNT(spares); i++) {
        void *spare = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQ_REL);
        if (spare != NULL) {
            return spare;
        }
    }

    char *pages = ucsd_pages_alloc(GUARD_SIZE + STACK_SIZE);
    if (pages == NULL) {
        return NULL;
    }
    syscall(SYS_mprotect, pages, GUARD_SIZE, PROT_NONE);
    return pages + GUARD_SIZE;
}

bool ucsd_altstack_install(void *stack)
{
    stack_t ours = {.ss_sp = stack, .ss_size = STACK_SIZE};
    stack_t current;

    if (syscall(SYS_sigaltstack, NULL, &current) == 0 && (current.ss_flags & SS_DISABLE) != 0 &&
        syscall(SYS_sigaltstack, &ours, NULL) == 0) {
        return true;
    }
    ucsd_altstack_free(stack);
    return false;
}

void ucsd_altstack_free(void *stack)
{
    stack_t none = {.ss_flags = SS_DISABLE};
    stack_t current;

    if (syscall(SYS_sigaltstack, NULL, &current) == 0 && current.ss_sp == stack &&
        syscall(SYS_sigaltstack, &none, NULL) != 0) {
        return; /* the thread is running on it */
    }
    for (size_t i = 0; i < UCSD_COUNT(spares); i++) {
        void *empty = NULL;
        if (UCSD_SWAP_IF(spares[i], empty, stack)) {
            return;
        }
    }
    ucsd_pages_free((char *)stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
}
