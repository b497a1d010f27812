/* What a library is, by the name of its file, wherever it is installed. */
#ifndef UCSD_MODEL_LIBRARIES_H
#define UCSD_MODEL_LIBRARIES_H

#include <stdbool.h>

typedef enum {
    UCSD_LIBRARY_LIBC = 1 << 0,
    UCSD_LIBRARY_LANGUAGE = 1 << 1, /* a compiler's run-time library, or the kernel's vDSO */
    UCSD_LIBRARY_OPENMP = 1 << 2,
    UCSD_LIBRARY_MPI = 1 << 3,         /* an MPI's C library; a process should have only one */
    UCSD_LIBRARY_MPI_BINDING = 1 << 4, /* its interface for another language or model */
    UCSD_LIBRARY_BELOW_MPI = 1 << 5,   /* its components and transports */
    UCSD_LIBRARY_GPU = 1 << 6,
    UCSD_LIBRARY_THREAD_POOL = 1 << 7, /* it keeps threads that never call MPI */
    UCSD_LIBRARY_PYTHON = 1 << 8,      /* the interpreter, its standard library, mpi4py and numpy */
    UCSD_LIBRARY_COMMON = 1 << 9,      /* for numerics or files, and used by many programs */

    UCSD_LIBRARY_OF_MPI = UCSD_LIBRARY_MPI | UCSD_LIBRARY_MPI_BINDING | UCSD_LIBRARY_BELOW_MPI,
    UCSD_LIBRARY_RUNTIME = UCSD_LIBRARY_LIBC | UCSD_LIBRARY_LANGUAGE | UCSD_LIBRARY_OPENMP |
                           UCSD_LIBRARY_OF_MPI | UCSD_LIBRARY_PYTHON
} ucsd_library_class_t;

/** Whether the file at @a path is of one of @a classes. */
bool ucsd_library_is(const char *path, unsigned classes);

/** Whether it is named as Python's interpreter is, as a program or as a library. */
bool ucsd_is_interpreter(const char *path);

/** Whether it lies where pip, conda or the system install packages for Python. */
bool ucsd_is_python_package(const char *path);

/** Whether a module or a source file is of the class UCSD_LIBRARY_PYTHON by its directory. */
bool ucsd_is_pythons_own(const char *path);

#endif
