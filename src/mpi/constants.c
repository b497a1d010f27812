/* The names and sizes of predefined handles, for readers that have no mpi.h. */
#include "mpi/track.h"

static void add_constant(uint64_t handle, const char *name, int size)
{
    static size_t count;

    if (count < UCSD_COUNT(ucsd_mpi_state->constants)) {
        ucsd_mpi_constant_t *constant = &ucsd_mpi_state->constants[count++];

        constant->handle = handle;
        constant->size = size;
        ucsd_format(constant->name, sizeof(constant->name), "%s", name);
    }
}

static void add_type(MPI_Datatype type, const char *name, size_t size)
{
    if (HANDLE(type) != 0 && type != MPI_DATATYPE_NULL) {
        add_constant(HANDLE(type), name, (int)size);
    }
}

/*
 * Its size depends on the Fortran compiler. The standard ABI has these handles even in an MPI
 * without Fortran, where to ask for their size is a fatal error; so there it stays unknown.
 */
static void add_fortran_type(MPI_Datatype type, const char *name)
{
    int size = 0;

#ifndef UCSD_STANDARD_ABI
    if (HANDLE(type) != 0 && type != MPI_DATATYPE_NULL) {
        REAL(Type_size)(type, &size);
    }
#endif
    add_type(type, name, (size_t)size);
}

void ucsd_mpi_add_constants(void)
{
    static bool is_done;
    bool was_done = false;

    if (!UCSD_SWAP_IF(is_done, was_done, true)) {
        return;
    }
#define ADD_TYPE(type, like) add_type(type, #type, sizeof(like))
#define ADD_FORTRAN(type)    add_fortran_type(type, #type)
#define ADD_HANDLE(handle)   add_constant(HANDLE(handle), #handle, 0)
    /* clang-format off */
    ADD_TYPE(MPI_BYTE, char); ADD_TYPE(MPI_CHAR, char); ADD_TYPE(MPI_UNSIGNED_CHAR, char);
    ADD_TYPE(MPI_SHORT, short); ADD_TYPE(MPI_UNSIGNED_SHORT, short); ADD_TYPE(MPI_INT, int);
    ADD_TYPE(MPI_UNSIGNED, int); ADD_TYPE(MPI_LONG, long); ADD_TYPE(MPI_UNSIGNED_LONG, long);
    ADD_TYPE(MPI_LONG_LONG, long long); ADD_TYPE(MPI_UNSIGNED_LONG_LONG, long long);
    ADD_TYPE(MPI_INT8_T, int8_t); ADD_TYPE(MPI_UINT8_T, int8_t); ADD_TYPE(MPI_INT32_T, int32_t);
    ADD_TYPE(MPI_UINT32_T, int32_t); ADD_TYPE(MPI_INT64_T, int64_t); ADD_TYPE(MPI_UINT64_T, int64_t);
    ADD_TYPE(MPI_FLOAT, float); ADD_TYPE(MPI_DOUBLE, double); ADD_TYPE(MPI_LONG_DOUBLE, long double);
    ADD_TYPE(MPI_C_BOOL, bool); ADD_TYPE(MPI_CXX_BOOL, bool); ADD_TYPE(MPI_2INT, int[2]);
    ADD_TYPE(MPI_C_FLOAT_COMPLEX, float[2]); ADD_TYPE(MPI_C_DOUBLE_COMPLEX, double[2]);
    ADD_TYPE(MPI_CXX_DOUBLE_COMPLEX, double[2]);
    ADD_TYPE(MPI_DOUBLE_INT, char[sizeof(double) + sizeof(int)]);
    ADD_FORTRAN(MPI_CHARACTER); ADD_FORTRAN(MPI_LOGICAL); ADD_FORTRAN(MPI_INTEGER);
    ADD_FORTRAN(MPI_REAL); ADD_FORTRAN(MPI_DOUBLE_PRECISION); ADD_FORTRAN(MPI_COMPLEX);
    ADD_FORTRAN(MPI_DOUBLE_COMPLEX);
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
    ADD_TYPE(MPI_REAL4, float); ADD_TYPE(MPI_REAL8, double); ADD_TYPE(MPI_INTEGER4, int32_t);
    ADD_TYPE(MPI_INTEGER8, int64_t);
#endif
    ADD_HANDLE(MPI_SUM); ADD_HANDLE(MPI_PROD); ADD_HANDLE(MPI_MAX); ADD_HANDLE(MPI_MIN);
    ADD_HANDLE(MPI_LAND); ADD_HANDLE(MPI_LOR); ADD_HANDLE(MPI_BAND); ADD_HANDLE(MPI_BOR);
    ADD_HANDLE(MPI_MAXLOC); ADD_HANDLE(MPI_MINLOC);
    ADD_HANDLE(MPI_DATATYPE_NULL); ADD_HANDLE(MPI_OP_NULL); ADD_HANDLE(MPI_COMM_NULL);
    /* clang-format on */
}
