#include "preload/weak_mpi.h"

#include "preload/dl_error.h"
#include "preload/imports.h"

#include <dlfcn.h>

extern const char ucsd_mpi_stubs_start[] __attribute__((visibility("hidden")));
extern const char ucsd_mpi_stubs_end[] __attribute__((visibility("hidden")));

void ucsd_unbind_weak_calls_missing_from(void *mpi)
{
    UCSD_SCOPED_VECTOR(imports, ucsd_import_t);

    ucsd_imports_find_weak(
        (ucsd_range_t){(uint64_t)ucsd_mpi_stubs_start, (uint64_t)ucsd_mpi_stubs_end}, &imports);
    for (size_t i = 0; i < imports.count; i++) {
        UCSD_KEEP_DL_ERROR();
        const ucsd_import_t *import = ucsd_vector_at(&imports, i);

        if (dlsym(RTLD_NEXT, import->name) == NULL &&
            (mpi == NULL || dlsym(mpi, import->name) == NULL)) {
            ucsd_import_set(import, NULL);
        }
    }
}

void ucsd_unbind_weak_mpi(void)
{
    ucsd_unbind_weak_calls_missing_from(NULL);
}
