#include "preload/next.h"

#include "base/compiler.h"

#include <dlfcn.h>

static const char *const names[UCSD_NEXT_COUNT] = {"sigaction", "signal", "pthread_create",
                                                   "thrd_create", "dlopen"};
static void *functions[UCSD_NEXT_COUNT];

void *ucsd_next(ucsd_next_t function)
{
    void *address = UCSD_LOAD(functions[function]);

    if (address == NULL) {
        address = dlsym(RTLD_NEXT, names[function]);
    }
    if (address == NULL) {
        address =
            dlsym(RTLD_DEFAULT, names[function]); /* libc comes before us, and is not hidden */
    }
    UCSD_STORE(functions[function], address);
    return address;
}

void ucsd_next_resolve(void)
{
    for (int function = 0; function < UCSD_NEXT_COUNT; function++) {
        ucsd_next(function);
    }
}

int ucsd_next_sigaction(int signo, const struct sigaction *action, struct sigaction *old)
{
    __typeof__(sigaction) *next = ucsd_next(UCSD_NEXT_SIGACTION);

    return next(signo, action, old);
}
