#include "model/libraries.h"

#include "base/text.h"

/* The first row with a prefix of the file's name counts. */
static const struct {
    ucsd_library_class_t class;
    const char *prefixes[16];
} rows[] = {
    {UCSD_LIBRARY_LIBC, {"libc.so", "libc-2.", "libpthread"}},
    {UCSD_LIBRARY_LANGUAGE, {"libstdc++", "libgfortran", "libgcc_s", "["}},
    {UCSD_LIBRARY_OPENMP, {"libgomp", "libomp", "libiomp"}},
    {UCSD_LIBRARY_MPI, {"libmpi.", "libmpich.so", "libmpi_cray.so", "libmpi_gnu", "libmpi_intel"}},
    {UCSD_LIBRARY_MPI_BINDING, {"libmpi_", "libmpich", "libmpifort", "libmpicxx", "liboshmem"}},
    {UCSD_LIBRARY_BELOW_MPI,
     {"libopen-", "libpmi", "mca_", "libmca_", "libucp.", "libucs.", "libuct", "libucm", "libucc",
      "libpsm", "libhcoll", "libevent_core", "libevent_pthreads", "libfabric"}},
    {UCSD_LIBRARY_GPU,
     {"libcuda.so", "libcudart", "libamdhip64", "libhsa-runtime", "libze_loader"}},
    {UCSD_LIBRARY_THREAD_POOL, {"libopenblas", "libevent"}},
};

bool ucsd_library_is(const char *path, unsigned classes)
{
    const char *name = ucsd_basename(path);

    for (size_t i = 0; i < UCSD_COUNT(rows); i++) {
        if (ucsd_starts_with_one_of(name, rows[i].prefixes)) {
            return (rows[i].class & classes) != 0;
        }
    }
    return false;
}
