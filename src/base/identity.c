#include "base/identity.h"

#include "base/sys.h"
#include "base/text.h"

#include <limits.h>
#include <sys/utsname.h>

/*
 * The first row that fits counts. torchrun is first, since it is itself often started by one of
 * the others, once on each node. Slurm is last: under mpirun in an allocation, its variables
 * describe mpirun's daemons.
 */
static const struct {
    const char *rank;
    const char *size;
    const char *proof; /* where the names are common words: one more that must be set */
} rank_variables[] = {
    {"RANK=", "WORLD_SIZE=", "TORCHELASTIC_RUN_ID="},
    {"OMPI_COMM_WORLD_RANK=", "OMPI_COMM_WORLD_SIZE=", NULL},
    {"PMI_RANK=", "PMI_SIZE=", NULL},
    {"PMI_ID=", "PMI_SIZE=", NULL},
    {"PMIX_RANK=", "SLURM_NTASKS=", NULL},
    {"RANK=", "WORLD_SIZE=", "MASTER_PORT="},
    {"RANK=", "WORLD_SIZE=", "LOCAL_RANK="},
    {"SLURM_PROCID=", "SLURM_NTASKS=", NULL},
};

static const char *find_value(char *const *environment, const char *prefix)
{
    for (; environment != NULL && *environment != NULL; environment++) {
        if (ucsd_starts_with(*environment, prefix)) {
            return *environment + strlen(prefix);
        }
    }
    return NULL;
}

/* -1 unless @a text, which may be NULL, is a whole number. */
static int to_number(const char *text)
{
    uint64_t value;

    if (text == NULL || !ucsd_parse_number(&text, 10, &value) || *text != '\0' || value > INT_MAX) {
        return -1;
    }
    return (int)value;
}

/* Open MPI numbers its jobs from 1: version 5 after an "@", and version 4 in the low 16 bits. */
static int read_world(char *const *environment)
{
    const char *name = find_value(environment, "PMIX_NAMESPACE=") ?: "";
    const char *at = strrchr(name, '@');
    uint64_t job = 0;

    if (find_value(environment, "OMPI_PARENT_PORT=") == NULL) {
        return to_number(find_value(environment, "PMI_SPAWNED=")) > 0;
    }
    name = at != NULL ? at + 1 : name;
    ucsd_parse_number(&name, 10, &job);
    return UCSD_MAX((int)(job & UINT16_MAX) - 1, 1);
}

void ucsd_identity_read_rank(ucsd_identity_t *identity, char *const *environment)
{
    identity->rank = 0;
    identity->size = 1;
    identity->in_job = false;
    identity->world = 0;
    for (size_t i = 0; i < UCSD_COUNT(rank_variables); i++) {
        const char *proof = rank_variables[i].proof;
        int rank = to_number(find_value(environment, rank_variables[i].rank));
        int size = to_number(find_value(environment, rank_variables[i].size));

        if (rank >= 0 &&
            (proof == NULL || (rank < size && find_value(environment, proof) != NULL))) {
            identity->rank = rank;
            identity->size = rank < size ? size : 0;
            identity->in_job = true;
            identity->world = read_world(environment);
            return;
        }
    }
}

void ucsd_identity_read_host(ucsd_identity_t *identity)
{
    struct utsname system = {.nodename = "unknown"};

    syscall(SYS_uname, &system);
    ucsd_format(identity->host, sizeof(identity->host), "%.*s", (int)strcspn(system.nodename, "."),
                system.nodename);
}

ucsd_output_t ucsd_identity_output(const ucsd_identity_t *identity)
{
    ucsd_output_t output = {.fd = STDERR_FILENO, .pacing_left = identity->in_job ? UCSD_SECOND : 0};

    ucsd_format(output.prefix, sizeof(output.prefix), "[%s:%d rank %d] ", identity->host,
                identity->pid, identity->rank);
    return output;
}
