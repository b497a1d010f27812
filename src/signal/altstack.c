#include "signal/altstack.h"

#include "base/sys.h"

#include <signal.h>
#include <sys/mman.h>

#define GUARD_SIZE ((size_t)64 * 1024)

/* Kept for the next threads, which saves three system calls each. */
static void *spares[16];

/* Every stack that is mapped, as far as there is room. */
static void *mapped[4096];

static bool saves_memory;
static UCSD_THREAD_LOCAL void *own_stack;

static void replace_mapped(void *old, void *new)
{
    for (size_t i = 0; i < UCSD_COUNT(mapped); i++) {
        void *found = UCSD_LOAD(mapped[i]);

        if (found == old && UCSD_SWAP_IF(mapped[i], found, new)) {
            return;
        }
    }
}

bool ucsd_altstack_starts_at(uint64_t address)
{
    for (size_t i = 0; i < UCSD_COUNT(mapped) && address != 0; i++) {
        if ((uint64_t)UCSD_LOAD(mapped[i]) == address) {
            return true;
        }
    }
    return false;
}

void ucsd_altstack_save_memory(void)
{
    UCSD_STORE(saves_memory, true);
}

/* After mlockall(MCL_FUTURE) the kernel fills in every new page, unless it is inaccessible. */
static void *map_stack(void)
{
    long pages = syscall(SYS_mmap, NULL, GUARD_SIZE + UCSD_ALTSTACK_SIZE, (long)PROT_NONE,
                         (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);

    if (pages == -1) {
        return NULL;
    }
    syscall(SYS_munlock, pages, GUARD_SIZE + UCSD_ALTSTACK_SIZE);
    if (syscall(SYS_mprotect, pages + GUARD_SIZE, UCSD_ALTSTACK_SIZE,
                (long)(PROT_READ | PROT_WRITE)) != 0) {
        ucsd_pages_free((void *)pages, GUARD_SIZE + UCSD_ALTSTACK_SIZE);
        return NULL;
    }
    replace_mapped(NULL, (char *)pages + GUARD_SIZE);
    return (char *)pages + GUARD_SIZE;
}

void *ucsd_altstack_alloc(void)
{
    for (size_t i = 0; i < UCSD_COUNT(spares); i++) {
        void *spare = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQ_REL);
        if (spare != NULL) {
            return spare;
        }
    }

    return map_stack();
}

void ucsd_altstack_give(void *stack)
{
    if (UCSD_LOAD(saves_memory)) {
        syscall(SYS_madvise, stack, UCSD_ALTSTACK_SIZE, (long)MADV_DONTNEED);
    }
    own_stack = stack;
    ucsd_altstack_fill_in();
}

bool ucsd_altstack_is_given(void)
{
    return own_stack != NULL;
}

void ucsd_altstack_fill_in(void)
{
    UCSD_KEEP_ERRNO();
    stack_t current;

    if (own_stack != NULL && syscall(SYS_sigaltstack, NULL, &current) == 0 &&
        (current.ss_flags & SS_DISABLE) != 0) {
        syscall(SYS_sigaltstack, &(stack_t){.ss_sp = own_stack, .ss_size = UCSD_ALTSTACK_SIZE},
                NULL);
    }
}

void ucsd_altstack_hide(stack_t *answer)
{
    if (own_stack != NULL && answer->ss_sp == own_stack) {
        *answer = (stack_t){.ss_flags = SS_DISABLE};
    }
}

void ucsd_altstack_free(void *stack)
{
    UCSD_KEEP_ERRNO();
    stack_t none = {.ss_flags = SS_DISABLE};
    stack_t current;

    if (syscall(SYS_sigaltstack, NULL, &current) == 0 && current.ss_sp == stack &&
        syscall(SYS_sigaltstack, &none, NULL) != 0) {
        return; /* the thread is running on it */
    }
    if (stack == own_stack) {
        own_stack = NULL;
    }
    for (size_t i = 0; i < UCSD_COUNT(spares); i++) {
        void *empty = NULL;
        if (UCSD_SWAP_IF(spares[i], empty, stack)) {
            return;
        }
    }
    replace_mapped(stack, NULL);
    ucsd_pages_free((char *)stack - GUARD_SIZE, GUARD_SIZE + UCSD_ALTSTACK_SIZE);
}
