/*
 * A libucs that is loaded with RTLD_DEEPBIND calls none of our functions, so we look for it after
 * such a load. dlopen() searches the paths of whoever calls it; so that this stays the program,
 * our dlopen is a stub under arch/ that jumps to the function chosen here.
 */
#include "base/sys.h"
#include "preload/lifecycle.h"
#include "preload/next.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

void *ucsd_choose_dlopen(const char *file, int flags, const void *caller);

static void *dlopen_and_look(const char *file, int flags)
{
    __typeof__(dlopen) *next = ucsd_next(UCSD_NEXT_DLOPEN);
    void *handle = next(file, flags);

    if (handle != NULL) {
        UCSD_KEEP_ERRNO();
        ucsd_lifecycle_look_for_libucs();
    }
    return handle;
}

static bool depends_on_caller(const char *file, const void *caller)
{
    struct link_map *map;
    Dl_info info;

    if (strchr(file, '$') != NULL || dladdr1(caller, &info, (void **)&map, RTLD_DL_LINKMAP) == 0) {
        return true;
    }
    for (const ElfW(Dyn) *entry = map->l_ld; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_RPATH || (entry->d_tag == DT_RUNPATH && strchr(file, '/') == NULL)) {
            return true;
        }
    }
    return false;
}

void *ucsd_choose_dlopen(const char *file, int flags, const void *caller)
{
    return (flags & RTLD_DEEPBIND) != 0 && file != NULL && !depends_on_caller(file, caller)
               ? (void *)dlopen_and_look
               : ucsd_next(UCSD_NEXT_DLOPEN);
}
