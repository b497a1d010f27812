/* The launchers, MPIs and UCX that are in PATH. */
#include "cli/doctor.h"
#include "launch/launcher.h"
#include "launch/path.h"
#include "protocol/mpi_families.h"
#include "symbols/elf_names.h"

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

    for (; names != NULL && *names != NULL; names++) {
        if (ucsd_find_program(*names, path, sizeof(path)) && realpath(path, resolved) != NULL &&
            !ucsd_list_has(&answers, resolved)) {
            ucsd_list_add(&answers, &checkup->arena, ucsd_keep(&checkup->arena, resolved));
            ucsd_list_add(&paths, &checkup->arena, ucsd_keep(&checkup->arena, path));
        }
    }
    return paths;
}

/* A command may be a script or a small program that starts the launcher, which `run` then sees. */
static const ucsd_launcher_t *identify(const char *path, const char *version)
{
    char resolved[PATH_MAX];

    if (realpath(path, resolved) != NULL && ucsd_launcher_of(resolved) != NULL) {
        return ucsd_launcher_of(resolved);
    }
    for (const ucsd_launcher_t *const *launcher = ucsd_launchers; *launcher != NULL; launcher++) {
        for (const char *const *sign = (*launcher)->version_signs; *sign != NULL; sign++) {
            if (strstr(version, *sign) != NULL) {
                return *launcher;
            }
        }
    }
    return NULL;
}

void ucsd_check_launchers(ucsd_checkup_t *checkup)
{
    ucsd_arena_t *arena = &checkup->arena;
    ucsd_list_t commands = {0};

    for (const ucsd_launcher_t *const *launcher = ucsd_launchers; *launcher != NULL; launcher++) {
        ucsd_list_add_all(&commands, arena, (*launcher)->commands);
    }

    ucsd_list_t paths = find_programs(checkup, (const char *const *)commands.items);
    UCSD_FOR_EACH (const char, path, &paths) {
        const char *version =
            ucsd_launcher_may_be_asked(path) ? ask(checkup, path, "--version") : "";
        const ucsd_launcher_t *launcher = identify(path, version);

        if (launcher != NULL) {
            ucsd_find(
                checkup, UCSD_FINDING_OK, "launcher",
                ucsd_strf(arena, "%s (%s, %s)", path, launcher->kind, version_in(checkup, version)),
                NULL);
        } else {
            ucsd_find(
                checkup, UCSD_FINDING_NOTE, "launcher",
                ucsd_strf(arena,
                          "%s is not one that ucs-debug knows, so each failing rank reports alone",
                          path),
                "Open MPI's mpirun, hydra or srun; or --report-dir and then `ucs-debug report`");
        }
    }
    if (paths.count == 0) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "launcher", "none in PATH",
                  "load your MPI's module, then run this again");
    }
}

/* The library that @a mpicc links programs to, with links resolved. */
static bool find_mpi_library(ucsd_checkup_t *checkup, const char *mpicc, char path[PATH_MAX])
{
    ucsd_list_t words = ucsd_list_split(ask(checkup, mpicc, "-show"), &checkup->arena, " \n\"'");
    ucsd_list_t folders = {0};

    UCSD_FOR_EACH (const char, word, &words) {
        if (ucsd_starts_with(word, "-L")) {
            ucsd_list_add(&folders, &checkup->arena, word + strlen("-L"));
        }
    }
    ucsd_list_add_all(&folders, &checkup->arena, UCSD_NAMES("/usr/lib64", "/usr/lib"));
    UCSD_FOR_EACH (const char, word, &words) {
        if (!ucsd_is_one_of(word, UCSD_NAMES("-lmpi", "-lmpich", "-lmpi_abi", "-lmpi_cray")) &&
            !ucsd_starts_with_one_of(word,
                                     UCSD_NAMES("-lmpi_gnu", "-lmpi_intel", "-lmpi_nvidia"))) {
            continue;
        }
        UCSD_FOR_EACH (const char, folder, &folders) {
            if (realpath(ucsd_strf(&checkup->arena, "%s/lib%s.so", folder, word + strlen("-l")),
                         path) != NULL) {
                return true;
            }
        }
    }
    return false;
}

static bool file_defines(const char *path, const char *symbol)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);

    return ucsd_elf_find_name(fd, symbol, &(ucsd_elf_name_t){0});
}

/* As dlsym() would find it: Open MPI 6 keeps its variables in a library beside the one of MPI. */
static bool defines(void *path, const char *symbol)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);
    ucsd_list_t needed = ucsd_elf_needed(fd, &arena);

    UCSD_FOR_EACH (const char, name, &needed) {
        if (file_defines(
                ucsd_strf(&arena, "%.*s/%s", ucsd_dirname_length(path), (char *)path, name),
                symbol)) {
            return true;
        }
    }
    return file_defines(path, symbol);
}

static bool has_layer(ucsd_checkup_t *checkup, const ucsd_mpi_family_t *family)
{
    char library[PATH_MAX];

    return ucsd_find_library(library) == UCS_OK &&
           ucsd_is_regular_file(ucsd_strf(&checkup->arena, "%.*s/" UCSD_MPI_LAYER_PREFIX "%s.so",
                                          ucsd_dirname_length(library), library, family->layer));
}

static void check_mpi(ucsd_checkup_t *checkup, const char *mpicc)
{
    ucsd_arena_t *arena = &checkup->arena;
    char mpi[PATH_MAX];

    if (!find_mpi_library(checkup, mpicc, mpi)) {
        ucsd_find(checkup, UCSD_FINDING_NOTE, "MPI",
                  ucsd_strf(arena, "%s: its library was not found, so nor was its layer", mpicc),
                  "a short job under `ucs-debug run`, which warns if there is no layer");
        return;
    }

    const ucsd_mpi_family_t *family = ucsd_mpi_family_of(mpi, defines);
    const char *which = ucsd_strf(arena, "%s (%s)", mpicc, ucsd_basename(mpi));
    if (family != NULL && has_layer(checkup, family)) {
        ucsd_find(
            checkup, UCSD_FINDING_OK, "MPI",
            ucsd_strf(arena, "%s: its layer is installed, the one for %s", which, family->title),
            NULL);
        return;
    }
    ucsd_find(
        checkup, UCSD_FINDING_NOTE, "MPI",
        ucsd_strf(arena, "%s: no layer, so its hangs and MPI errors are not explained", which),
        family != NULL ? ucsd_strf(arena, "build ucs-debug again with --with-mpi=%s", mpicc)
                       : "an MPI that has Open MPI's ABI, MPICH's or the standard one");
}

void ucsd_check_mpis(ucsd_checkup_t *checkup)
{
    ucsd_list_t paths = find_programs(checkup, UCSD_NAMES("mpicc", "mpicc.openmpi", "mpicc.mpich"));
    char for_abi[PATH_MAX];

    /* It is a link to mpicc, which then goes by the name that it is called by. */
    if (ucsd_find_program("mpicc_abi", for_abi, sizeof(for_abi))) {
        ucsd_list_add(&paths, &checkup->arena, for_abi);
    }
    UCSD_FOR_EACH (const char, path, &paths) {
        check_mpi(checkup, path);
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
