#include "base/text.h"
#include "protocol/mpi_state.h"

const char *ucsd_mpi_call_name(unsigned call)
{
    static const char *const names[] = {
        "an unknown request",
#define CALL(name, ...)    "MPI_" #name,
#define COUNTED(name, ...) "MPI_" #name,
#include "protocol/mpi_calls.def"
    };

    return names[call < UCSD_COUNT(names) ? call : 0];
}

const char *ucsd_mpi_product_of(const char *call)
{
    if (ucsd_ends_with(call, "_init")) {
        return "persistent collective";
    }
    return ucsd_starts_with(call, "MPI_Win") ? "window" : "communicator";
}

bool ucsd_mpi_call_is_local(const char *name)
{
    /* Not pointers, which every process would have to relocate as it starts. */
    static const char names[][32] = {
#include "protocol/mpi_local_calls.def"
    };
    static const char conversions[][12] = {"_toint", "_fromint", "_c2f",   "_f2c",
                                           "_c2f08", "_f082c",   "_f2f08", "_f082f"};

    if (!ucsd_starts_with(name, "MPI_")) {
        return false;
    }
    name += strlen("MPI_");

    size_t length = strlen(name) - (ucsd_ends_with(name, "_c") ? strlen("_c") : 0);
    for (size_t i = 0; i < UCSD_COUNT(names); i++) {
        if (strlen(names[i]) == length && strncmp(names[i], name, length) == 0) {
            return true;
        }
    }
    for (size_t i = 0; i < UCSD_COUNT(conversions); i++) {
        if (ucsd_ends_with(name, conversions[i])) {
            return true;
        }
    }
    return ucsd_starts_with(name, "T_") || ucsd_starts_with(name, "Abi_");
}
