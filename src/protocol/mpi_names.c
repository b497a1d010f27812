#include "protocol/mpi_state.h"

const char *ucsd_mpi_call_name(unsigned call)
{
    static const char *const names[] = {
        "an unknown request",
#define WITH_MPI_4         1
#define CALL(name, ...)    "MPI_" #name,
#define COUNTED(name, ...) "MPI_" #name,
#include "protocol/mpi_calls.def"
    };

    return names[call < UCSD_COUNT(names) ? call : 0];
}
