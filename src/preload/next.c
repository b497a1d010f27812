#include "preload/next.h"

#include "base/sys.h"
#include "preload/dl_error.h"

#include <dlfcn.h>

static const char *const names[UCSD_NEXT_COUNT] = {
    [UCSD_NEXT_SIGACTION] = "sigaction",
    [UCSD_NEXT_SIGNAL] = "signal",
    [UCSD_NEXT_SYSV_SIGNAL] = "sysv_signal",
    [UCSD_NEXT_SIGSET] = "sigset",
    [UCSD_NEXT_SIGINTERRUPT] = "siginterrupt",
    [UCSD_NEXT_SIGALTSTACK] = "sigaltstack",
    [UCSD_NEXT_EXIT] = "exit",
    [UCSD_NEXT_QUICK_EXIT] = "quick_exit",
    [UCSD_NEXT_EXIT_AT_ONCE] = "_exit",
    [UCSD_NEXT_ABORT] = "abort",
    [UCSD_NEXT_RAISE] = "raise",
    [UCSD_NEXT_KILL] = "kill",
    [UCSD_NEXT_PTHREAD_CREATE] = "pthread_create",
    [UCSD_NEXT_THRD_CREATE] = "thrd_create",
    [UCSD_NEXT_DLOPEN] = "dlopen",
    [UCSD_NEXT_MLOCKALL] = "mlockall",
    [UCSD_NEXT_WRITE] = "write",
    [UCSD_NEXT_WRITEV] = "writev",
};
static void *functions[UCSD_NEXT_COUNT];

static UCSD_NOINLINE void *look_up_next(ucsd_next_t function)
{
    UCSD_KEEP_ERRNO();
    UCSD_KEEP_DL_ERROR();

    /* If there is none, libc comes before us and is not hidden. */
    void *address = dlsym(RTLD_NEXT, names[function]) ?: dlsym(RTLD_DEFAULT, names[function]);

    UCSD_STORE(functions[function], address);
    return address;
}

void *ucsd_next(ucsd_next_t function)
{
    return UCSD_LOAD(functions[function]) ?: look_up_next(function);
}

void ucsd_next_resolve(void)
{
    for (int function = 0; function < UCSD_NEXT_COUNT; function++) {
        ucsd_next(function);
    }
}
