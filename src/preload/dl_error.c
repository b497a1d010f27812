/*
 * No public call saves that message or sets it. glibc keeps it behind one pointer for each thread,
 * and exports that pointer's name. This works before any constructor of ours has run.
 */
#include "preload/dl_error.h"

#include "base/sys.h"
#include "preload/libc_variable.h"

#include <dlfcn.h>

static void **own_pointer(void)
{
    static UCSD_THREAD_LOCAL void **pointer;

    if (pointer == NULL) {
        pointer = ucsd_libc_thread_variable("__libc_dlerror_result");
    }
    return pointer;
}

void *ucsd_dl_error_set_aside(void)
{
    void **pointer = own_pointer();

    return pointer != NULL ? UCSD_TAKE(*pointer) : NULL;
}

void ucsd_dl_error_restore(void *const *saved_p)
{
    UCSD_KEEP_ERRNO();
    void **pointer = own_pointer();

    /* The second call frees what the first has returned. */
    dlerror();
    dlerror();
    if (pointer != NULL) {
        *pointer = *saved_p;
    }
}
