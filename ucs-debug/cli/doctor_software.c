/* The launchers, MPIs and UCX that are in PATH. */
#include "cli/doctor.h"
#include "launch/launcher.h"
#include "launch/path.h"

#include <stdlib.h>

static const char *ask(ucsd_checkup_t *checkup, const char *program, const char *flag)
{
    ucsd_program_t query = {.executable = program};

    ucsd_list_add_all(&query.arguments, &checkup->arena, UCSD_NAMES(program, flag));
    return ucsd_program_output(&query, &checkup->arena) ?: "";
}

/* The first word that looks like "4.1.4". */
static const char *version_in(ucsd_checkup_t *checkup, const char *text)
{
    ucsd_list_t words = ucsd_list_split(text, &checkup->arena, " \t\n=");

    UCSD_FOR_EACH (const char, word, &words) {
        if (strspn(word, "0123456789") > 0 && strchr(word, '.') != NULL) {
            return word;
        }
    }
    return "of an unknown version";
}

/* The paths of those that are found, with each program once. */
static ucsd_list_t find_programs(ucsd_checkup_t *checkup, const char *const *names)
{
    ucsd_list_t paths = {0};
    ucsd_list_t answers = {0};
    char path[PATH_MAX];
    char resolved[PATH_MAX];

    for (; *names != NULL; names++) {
        if (ucsd_find_program(*names, path, sizeof(path)) && realpath(path, resolved) != NULL &&
            !ucsd_list_has(&answers, resolved)) {
            ucsd_list_add(&answers, &checkup->arena, ucsd_keep(&checkup->arena, resolved));
            ucsd_list_add(&paths, &checkup->arena, ucsd_keep(&checkup->arena, path));
        }
    }
    return paths;
}

void ucsd_check_launchers(ucsd_checkup_t *checkup)
{
    ucsd_list_t paths = find_programs(
        checkup, UCSD_NAMES("mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich", "srun"));
    char resolved[PATH_MAX];

    UCSD_FOR_EACH (const char, path, &paths) {
        const ucsd_launcher_t *launcher =
            realpath(path, resolved) != NULL ? ucsd_launcher_of(resolved) : NULL;
        const char *answer = ask(checkup, path, "--version");

        /* Version 5 has a program of its own that becomes prterun. */
        launcher = launcher ?: strstr(answer, "(Open MPI) 5") != NULL ? &ucsd_open_mpi_5 : NULL;
        ucsd_find(
            checkup, launcher != NULL ? UCSD_FINDING_OK : UCSD_FINDING_NOTE, "launcher",
            launcher != NULL
                ? ucsd_strf(&checkup->arena, "%s (%s, %s)", path, launcher->kind,
                            version_in(checkup, answer))
                : ucsd_strf(
                      &checkup->arena,
                      "%s is not one that ucs-debug knows, so each failing rank reports alone",
                      path),
            launcher != NULL
                ? NULL
                : "Open MPI's mpirun, hydra or srun; or --report-dir and then `ucs-debug report`");
    }
    if (paths.count == 0) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "launcher", "none in PATH",
                  "load your MPI's module, then run this again");
    }
}

void ucsd_check_mpis(ucsd_checkup_t *checkup)
{
    ucsd_list_t paths = find_programs(checkup, UCSD_NAMES("mpicc", "mpicc.openmpi", "mpicc.mpich"));
    char library[PATH_MAX] = "";

    ucsd_find_library(library);
    UCSD_FOR_EACH (const char, path, &paths) {
        bool is_open_mpi = strstr(ask(checkup, path, "--showme:version"), "Open MPI") != NULL;
        const char *layer = ucsd_strf(&checkup->arena, "%.*s/" UCSD_MPI_LAYER_PREFIX "%s.so",
                                      ucsd_dirname_length(library), library,
                                      is_open_mpi ? "openmpi-40" : "mpich-12");
        bool has_layer = ucsd_is_regular_file(layer);

        ucsd_find(checkup, has_layer ? UCSD_FINDING_OK : UCSD_FINDING_NOTE, "MPI",
                  ucsd_strf(&checkup->arena, "%s (%s): %s", path,
                            is_open_mpi ? "Open MPI" : "taken for MPICH's kind",
                            has_layer ? "its layer is installed"
                                      : "no layer, so its hangs and MPI errors are not explained"),
                  has_layer ? NULL
                            : ucsd_strf(&checkup->arena, "build ucs-debug again with --with-mpi=%s",
                                        path));
    }
    if (paths.count == 0) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "MPI", "no mpicc in PATH",
                  "load your MPI's module, then run this again");
    }
}

void ucsd_check_ucx(ucsd_checkup_t *checkup)
{
    const char *answer = ask(checkup, "ucx_info", "-v");

    if (answer[0] != '\0') {
        ucsd_find(checkup, UCSD_FINDING_OK, "UCX", version_in(checkup, answer), NULL);
    } else {
        ucsd_find(
            checkup, UCSD_FINDING_NOTE, "UCX",
            "no ucx_info in PATH; without UCX, only TCP sockets are watched for network faults",
            "load UCX's module if your MPI uses it");
    }
}
