#include "base/identity.h"

#include "base/sys.h"
#include "base/text.h"

#include <limits.h>
#include <sys/utsname.h>

/* Slurm is last: under mpirun in an allocation, its variables describe mpirun's daemons. */
static const struct {
    const char *rank;
    const char *size;
} launcher_variables[] = {
    {"OMPI_COMM_WORLD_RANK=", "OMPI_COMM_WORLD_SIZE="},
    {"PMI_RANK=", "PMI_SIZE="},
    {"PMI_ID=", "PMI_SIZE="},
    {"PMIX_RANK=", "SLURM_NTASKS="},
    {"SLURM_PROCID=", "SLURM_NTASKS="},
};

static bool read_number(char *const *environment, const char *prefix, int *value_p)
{
    for (; environment != NULL && *environment != NULL; environment++) {
        if (ucsd_starts_with(*environment, prefix)) {
            const char *text = *environment + strlen(prefix);
            uint64_t value;

            if (!ucsd_parse_number(&text, 10, &value) || *text != '\0' || value > INT_MAX) {
                return false;
            }
            *value_p = (int)value;
            return true;
        }
    }
    return false;
}

void ucsd_identity_read_rank(ucsd_identity_t *identity, char *const *environment)
{
    identity->rank = 0;
    identity->size = 1;
    identity->in_job = false;
    for (size_t i = 0; i < UCSD_COUNT(launcher_variables) && !identity->in_job; i++) {
        identity->in_job = read_number(environment, launcher_variables[i].rank, &identity->rank);
        if (identity->in_job &&
            (!read_number(environment, launcher_variables[i].size, &identity->size) ||
             identity->size <= identity->rank)) {
            identity->size = 0;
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
