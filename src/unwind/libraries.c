#include "unwind/libraries.h"

#include "unwind/cfi.h"

#include <dlfcn.h>

ucsd_libraries_t ucsd_libraries;

static void load_libunwind(ucsd_libraries_t *libraries)
{
    void *handle = dlopen(UCSD_LIBUNWIND_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (handle == NULL) {
        handle = dlopen(UCSD_LIBUNWIND_DIR "/" UCSD_LIBUNWIND_SONAME, RTLD_NOW | RTLD_LOCAL);
    }
    if (handle == NULL) {
        return;
    }

    unw_addr_space_t (*create)(unw_accessors_t *, int) =
        dlsym(handle, UCSD_LIBUNWIND_PREFIX "create_addr_space");
    libraries->init_remote = dlsym(handle, UCSD_LIBUNWIND_PREFIX "init_remote");
    libraries->step = dlsym(handle, UCSD_LIBUNWIND_PREFIX "step");
    libraries->get_reg = dlsym(handle, UCSD_LIBUNWIND_PREFIX "get_reg");
    libraries->search_table = dlsym(handle, UCSD_LIBUNWIND_PREFIX "dwarf_search_unwind_table");
    if (create != NULL && libraries->init_remote != NULL && libraries->step != NULL &&
        libraries->get_reg != NULL && libraries->search_table != NULL) {
        /* A new libunwind space caches nothing, so this one can serve all of ours. */
        UCSD_STORE(libraries->unw_space, create(&ucsd_cfi_accessors, 0));
    }
}

void ucsd_unwinder_start(void)
{
    UCSD_KEEP_ERRNO();

    ucsd_libraries.find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    dlerror(); /* the program must not find a failure of ours there */
    ucsd_space_self_init();
}

static void load(bool needs_libunwind)
{
    UCSD_KEEP_ERRNO();
    static bool was_asked;

    /* A second caller does not wait for the first, which may be waiting for the loader's lock. */
    if (!__atomic_exchange_n(&was_asked, true, __ATOMIC_ACQ_REL)) {
        if (needs_libunwind) {
            load_libunwind(&ucsd_libraries);
        }
        ucsd_arch_load_decoder();
        dlerror();
    }
}

void ucsd_unwinder_load_libraries(void)
{
    load(UCSD_CFI_USES_LIBUNWIND);
}

void ucsd_unwinder_load_for_accessors(void)
{
    load(true);
}
