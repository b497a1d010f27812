/*
 * No public call saves that message or sets it. glibc keeps it behind one pointer for each thread,
 * at a fixed distance from our own thread-local variables, and exports that pointer's name.
 */
#include "preload/dl_error.h"

#include "base/sys.h"

#include <dlfcn.h>

static UCSD_THREAD_LOCAL char anchor;
static uintptr_t distance; /* or 0 if it is not known */

/* The second call frees what the first has returned. */
static void discard(void)
{
    UCSD_KEEP_ERRNO();

    dlerror();
    dlerror();
}

/* Now, since looking it up erases the message too. */
__attribute__((constructor)) static void find_pointer(void)
{
    void *pointer = dlvsym(RTLD_DEFAULT, "__libc_dlerror_result", "GLIBC_PRIVATE");

    distance = pointer != NULL ? (uintptr_t)pointer - (uintptr_t)&anchor : 0;
    discard();
}

static void **own_pointer(void)
{
    uintptr_t address = (uintptr_t)&anchor;

    __asm__("" : "+r"(address)); /* or the compiler takes the result for a part of the anchor */
    return (void **)(address + distance);
}

void *ucsd_dl_error_set_aside(void)
{
    return distance != 0 ? UCSD_TAKE(*own_pointer()) : NULL;
}

void ucsd_dl_error_restore(void *const *saved_p)
{
    discard();
    if (distance != 0) {
        *own_pointer() = *saved_p;
    }
}
