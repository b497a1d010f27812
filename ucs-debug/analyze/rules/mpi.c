/* Causes in how MPI and UCX were built, started or called. */
#include "analyze/rules/rules.h"
#include "symbols/elf_names.h"

#include <stdlib.h>

/* Whether the program has called MPI or UCX, and that has not called the program back. */
static bool is_below_mpi(const ucsd_evidence_t *evidence)
{
    const ucsd_trace_t *trace = ucsd_record_trace(evidence->record);

    for (size_t i = 0; i < trace->count; i++) {
        if (ucsd_module_is(trace->frames[i].module, UCSD_LIBRARY_OF_MPI) ||
            ucsd_starts_with(trace->frames[i].function ?: "", "PMPI_")) {
            return true;
        }
        if (!ucsd_module_is(trace->frames[i].module, UCSD_LIBRARY_RUNTIME)) {
            break;
        }
    }
    return false;
}

/* A GPU runtime reserves the addresses of device memory as a mapping that the host cannot touch. */
static const char *test_device_pointer(const ucsd_evidence_t *evidence)
{
    const ucsd_kept_mapping_t *runtime = ucsd_next_library(evidence, NULL, UCSD_LIBRARY_GPU);
    const ucsd_kept_mapping_t *mapping;
    uint64_t address;

    if (runtime == NULL || !ucsd_fault_address(evidence, SIGSEGV, &address) ||
        (mapping = ucsd_mapping_at(evidence, address)) == NULL || !mapping->is_inaccessible ||
        !is_below_mpi(evidence)) {
        return NULL;
    }
    return UCSD_SAY(evidence,
                    "a GPU pointer was given to a host-only MPI or UCX: it touched 0x%lx, which "
                    "the host cannot access, and %s is loaded",
                    address, ucsd_basename(runtime->path));
}

const ucsd_rule_t ucsd_rule_device_pointer = {
    .name = "device-pointer",
    .needs = UCSD_SOURCE_CORE,
    .test = test_device_pointer,
    .remedy = "use an MPI and a UCX that are built for this GPU (see `ucx_info -d`), or copy the "
              "buffer to the host first",
};

/* Open MPI's sonames are 20, 40 and so on; MPICH and all that share its ABI have 12. */
static const char *family_of(const char *library)
{
    return strstr(library, ".so.12") != NULL ? "MPICH"
           : strstr(library, "libmpi.so.40") != NULL || strstr(library, "libmpi.so.20") != NULL
               ? "Open MPI"
               : NULL;
}

static const char *find_other_need(const ucsd_evidence_t *evidence, const char *family)
{
    ucsd_record_t *record = evidence->record;
    const char *program = ucsd_is_live(evidence)
                              ? UCSD_SAY(evidence, "/proc/%d/exe", record->identity.pid)
                              : record->executable;
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(program ?: "");
    ucsd_list_t needs = ucsd_elf_needed(fd, &record->arena);

    UCSD_FOR_EACH (const char, need, &needs) {
        if (ucsd_library_is(need, UCSD_LIBRARY_MPI) && family_of(need) != NULL &&
            strcmp(family_of(need), family) != 0) {
            return need;
        }
    }
    return NULL;
}

/* MPICH's predefined handles are integers such as 0x44000000, which Open MPI takes for pointers. */
static bool is_mpich_handle(uint64_t address)
{
    uint64_t kind = address >> 24;

    return (kind == 0x44 || kind == 0x4c || kind == 0x58) && (address & 0xffffff) < 0x10000;
}

static const char *test_wrong_mpi(const ucsd_evidence_t *evidence)
{
    const ucsd_record_t *record = evidence->record;
    const ucsd_kept_mapping_t *first = ucsd_next_library(evidence, NULL, UCSD_LIBRARY_MPI);
    const ucsd_kept_mapping_t *second =
        first != NULL ? ucsd_next_library(evidence, first, UCSD_LIBRARY_MPI) : NULL;
    const char *family = first != NULL ? family_of(ucsd_basename(first->path)) : NULL;
    const char *need = family != NULL ? find_other_need(evidence, family) : NULL;
    uint64_t address;

    if (second != NULL) {
        return UCSD_SAY(evidence, "two MPIs are loaded in this process: %s and %s", first->path,
                        second->path);
    }
    if (need != NULL) {
        return UCSD_SAY(evidence, "the program was built for %s (%s), but runs with %s (%s)",
                        family_of(need), need, family, first->path);
    }
    if (family != NULL && strcmp(family, "Open MPI") == 0 &&
        ucsd_fault_address(evidence, SIGSEGV, &address) && is_mpich_handle(address) &&
        is_below_mpi(evidence)) {
        return UCSD_SAY(evidence,
                        "code that was built with MPICH's mpi.h runs with Open MPI: 0x%lx is one "
                        "of MPICH's handles",
                        address);
    }
    if (first != NULL && record->mpi != NULL && record->mpi->world_size == 1 &&
        record->identity.size > 1 && record->forked_from == 0) {
        return UCSD_SAY(evidence,
                        "the launcher started %d ranks, but %s sees only this one: they belong to "
                        "different MPIs",
                        record->identity.size, first->path);
    }
    return NULL;
}

static const char *test_wrong_mpi_inside(const ucsd_evidence_t *evidence)
{
    return is_below_mpi(evidence) ? test_wrong_mpi(evidence) : NULL;
}

static const char use_one_mpi[] = "build the program and its libraries with one MPI, and start it "
                                  "with that MPI's launcher; compare `ldd` and `which mpirun`";

const ucsd_rule_t ucsd_rule_wrong_mpi_inside = {
    .name = "wrong-mpi",
    .needs = UCSD_SOURCE_CORE,
    .test = test_wrong_mpi_inside,
    .remedy = use_one_mpi,
};

/* A mix of MPIs can explain a crash anywhere, but outside MPI a plainer cause is more likely. */
const ucsd_rule_t ucsd_rule_wrong_mpi = {
    .name = "wrong-mpi",
    .needs = UCSD_SOURCE_CORE,
    .test = test_wrong_mpi,
    .remedy = use_one_mpi,
    .is_worth_a_note = true,
};
