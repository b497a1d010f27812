#include "model/libraries.h"

#include "base/text.h"

/* The first row with a prefix of the file's name counts. */
static const struct {
    unsigned class;
    const char *prefixes[20];
} rows[] = {
    {UCSD_LIBRARY_LIBC, {"libc.so", "libc-2.", "libpthread"}},
    {UCSD_LIBRARY_LANGUAGE,
     {"libstdc++", "libgfortran", "libgcc_s", "libc++", "libquadmath", "libifcore", "libflang",
      "libnvf.", "["}},
    {UCSD_LIBRARY_OPENMP, {"libgomp", "libomp", "libiomp"}},
    {UCSD_LIBRARY_MPI,
     {"libmpi.", "libmpi_abi.", "libmpich.so", "libmpi_cray.so", "libmpi_gnu", "libmpi_intel"}},
    {UCSD_LIBRARY_MPI_BINDING,
     {"libmpi_", "libmpich", "libmpifort", "libmpicxx", "liboshmem", "libcaf_"}},
    {UCSD_LIBRARY_BELOW_MPI,
     {"libopen-", "libopen_mpi", "libpmi", "mca_", "libmca_", "libucp.", "libucs.", "libuct",
      "libucm", "libucc", "libpsm", "libhcoll", "libevent_core", "libevent_pthreads", "libfabric"}},
    {UCSD_LIBRARY_GPU,
     {"libcuda.so", "libcudart", "libamdhip64", "libhsa-runtime", "libze_loader"}},
    {UCSD_LIBRARY_THREAD_POOL | UCSD_LIBRARY_COMMON, {"libopenblas", "libevent"}},
    {UCSD_LIBRARY_COMMON,
     {"libm.so", "libblas.", "liblapack", "libscalapack", "libmkl_", "libfftw3", "libpetsc",
      "libslepc", "libHYPRE", "libmetis", "libparmetis", "libhdf5", "libnetcdf", "libpnetcdf",
      "libkokkos", "libboost_"}},
    {UCSD_LIBRARY_PYTHON, {"libffi", "libtorch", "libc10", "libgloo"}},
};

bool ucsd_is_interpreter(const char *path)
{
    static const char *const prefixes[] = {"python2",    "python3",         "libpython2",
                                           "libpython3", "platform-python", NULL};
    const char *name = ucsd_basename(path);

    return strcmp(name, "python") == 0 || ucsd_starts_with_one_of(name, prefixes);
}

bool ucsd_is_python_package(const char *path)
{
    return strstr(path, "/site-packages/") != NULL || strstr(path, "/dist-packages/") != NULL;
}

bool ucsd_is_pythons_own(const char *path)
{
    /* Cython puts frames with such relative paths into tracebacks. */
    static const char *const prefixes[] = {"<frozen ", "mpi4py/", "src/mpi4py/", "numpy/", NULL};

    if (ucsd_is_python_package(path)) {
        return strstr(path, "-packages/mpi4py/") != NULL ||
               strstr(path, "-packages/numpy/") != NULL;
    }
    return ucsd_starts_with_one_of(path, prefixes) || strstr(path, "/lib/python3.") != NULL ||
           strstr(path, "/lib64/python3.") != NULL;
}

bool ucsd_library_is(const char *path, unsigned classes)
{
    const char *name = ucsd_basename(path);

    for (size_t i = 0; i < UCSD_COUNT(rows); i++) {
        if (ucsd_starts_with_one_of(name, rows[i].prefixes)) {
            return (rows[i].class & classes) != 0;
        }
    }
    return (classes & UCSD_LIBRARY_PYTHON) != 0 &&
           (ucsd_is_interpreter(path) || ucsd_is_pythons_own(path));
}
