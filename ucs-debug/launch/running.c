#include "launch/running.h"

#include "capture/probes/sockets.h"
#include "capture/proc.h"
#include "protocol/environment.h"
#include "protocol/torchrun.h"

ucsd_list_t ucsd_find_launchers(pid_t pid, ucsd_arena_t *arena)
{
    ucsd_list_t all = ucsd_process_list(arena, ucsd_process_owner(pid));
    ucsd_list_t launchers = {0};
    ucsd_list_t reached = {0};

    UCSD_FOR_EACH (const ucsd_process_t, process, &all) {
        if (process->identity.pid == pid) {
            ucsd_list_add(&reached, arena, process);
        }
    }
    UCSD_FOR_EACH (const ucsd_process_t, parent, &reached) {
        if (ucsd_launcher_of_process(parent) != NULL) {
            ucsd_list_add(&launchers, arena, parent);
            continue;
        }

        /* A second job of our own is no answer. */
        UCSD_FOR_EACH (const ucsd_process_t, process, &all) {
            if (process->parent == parent->identity.pid &&
                !ucsd_list_has(&process->arguments, UCSD_COLLECTOR_COMMAND)) {
                ucsd_list_add(&reached, arena, process);
            }
        }
    }
    return launchers;
}

static const char *run_key(const ucsd_list_t *environment, ucsd_arena_t *arena)
{
    const char *token = ucsd_environment_get(environment, UCSD_TOKEN_VARIABLE);

    return token != NULL
               ? ucsd_strf(arena, "%s.%s", token,
                           ucsd_environment_get(environment, UCSD_LAUNCHER_VARIABLE) ?: "0")
               : NULL;
}

ucsd_launch_t *ucsd_launch_read(pid_t pid, ucsd_arena_t *arena)
{
    const ucsd_process_t *process = ucsd_process_read(arena, pid);
    const ucsd_launcher_t *launcher = process != NULL ? ucsd_launcher_of_process(process) : NULL;

    if (launcher == NULL || process->arguments.count == 0) {
        return NULL;
    }

    ucsd_launch_t *launch = UCSD_NEW(arena, ucsd_launch_t);
    *launch = (ucsd_launch_t){.arena = arena,
                              .launcher = launcher,
                              .pid = pid,
                              .user = ucsd_process_owner(pid),
                              .kind = launcher->kind,
                              .first = {process->executable, process->arguments,
                                        process->environment, ucsd_proc_link(arena, pid, "cwd")}};
    launch->second =
        (ucsd_program_t){.executable = process->executable, .directory = launch->first.directory};
    ucsd_list_add(&launch->second.arguments, arena, process->arguments.items[0]);
    return launch;
}

ucsd_launch_t *ucsd_launch_examine(ucsd_launch_t *launch)
{
    const char *key = run_key(&launch->first.environment, launch->arena);

    launch->launcher->examine(launch);
    if (key != NULL && launch->peers == NULL &&
        ucsd_ends_with(key, ucsd_strf(launch->arena, ".%d", launch->pid))) {
        launch->kind = UCSD_KIND_RUN;
        launch->key = key;
    }
    return launch;
}

ucsd_launch_t *ucsd_launch_of_process(pid_t pid, ucsd_arena_t *arena)
{
    ucsd_launch_t *launch = ucsd_launch_read(pid, arena);

    return launch != NULL ? ucsd_launch_examine(launch) : NULL;
}

ucsd_launch_t *ucsd_launch_without_launcher(const char *token, ucsd_arena_t *arena)
{
    ucsd_launch_t *launch = UCSD_NEW(arena, ucsd_launch_t);

    *launch = (ucsd_launch_t){.arena = arena,
                              .user = geteuid(),
                              .kind = UCSD_KIND_RUN,
                              .key = ucsd_strf(arena, "%s.0", token)};
    return launch;
}

/* A batch script has a rank too, and so has all that it starts beside the job. */
static bool has_rank(const ucsd_process_t *process)
{
    static const char *const proofs[] = {"SLURM_STEP_ID", "PMIX_RANK", "PMI_RANK",
                                         UCSD_WORKER_VARIABLE};
    bool is_proven = ucsd_environment_get(&process->environment, "SLURM_PROCID") == NULL;

    for (size_t i = 0; i < UCSD_COUNT(proofs); i++) {
        is_proven |= ucsd_environment_get(&process->environment, proofs[i]) != NULL;
    }
    return process->identity.in_job && is_proven;
}

bool ucsd_job_owns(const char *kind, const char *key, const ucsd_process_t *process,
                   ucsd_arena_t *arena)
{
    const ucsd_list_t *environment = &process->environment;

    if (strcmp(kind, UCSD_KIND_RUN) == 0 && ucsd_ends_with(key, ".0")) {
        return strcmp(run_key(environment, arena) ?: "", key) == 0;
    }

    /* torchrun is no rank, but where it runs only its workers are. */
    if (!has_rank(process) && !ucsd_process_is_torchrun(process)) {
        return false;
    }
    for (const ucsd_launcher_t *const *launcher = ucsd_launchers; *launcher != NULL; launcher++) {
        if (strcmp(kind, (*launcher)->kind) == 0) {
            return (*launcher)->owns(key, process, arena);
        }
    }
    return strcmp(run_key(environment, arena) ?: "", key) == 0;
}

const char *ucsd_launch_getenv(const ucsd_launch_t *launch, const char *name)
{
    return ucsd_environment_get(&launch->first.environment, name);
}

void ucsd_launch_copy_environment(ucsd_launch_t *launch, const char *const *prefixes)
{
    static const char *const ours[] = {"LD_PRELOAD=", "UCS_RUN_", "SLURM_OVERLAP=", NULL};

    UCSD_FOR_EACH (const char, setting, &launch->first.environment) {
        if (!ucsd_starts_with_one_of(setting, ours) &&
            !ucsd_starts_with_one_of(setting, prefixes)) {
            ucsd_list_add(&launch->second.environment, launch->arena, setting);
        }
    }

    /* In an allocation every launcher starts its daemons by srun, and the job holds all CPUs. */
    ucsd_list_add(&launch->second.environment, launch->arena, "SLURM_OVERLAP=1");
}

const char *ucsd_endpoint_key(const ucsd_launch_t *launch)
{
    ucsd_socket_table_t table = ucsd_sockets_read(launch->arena, launch->pid);
    ucsd_list_t sockets = ucsd_sockets_of(launch->arena, &table.listening, launch->pid);
    ucsd_list_t words = ucsd_own_addresses(launch->arena);
    ucsd_identity_t here;

    ucsd_identity_read_host(&here);
    ucsd_list_add(&words, launch->arena, ucsd_keep(launch->arena, here.host));
    UCSD_FOR_EACH (const ucsd_socket_t, socket, &sockets) {
        ucsd_list_add(&words, launch->arena, ucsd_strf(launch->arena, "port%u", socket->port));
    }
    return ucsd_list_join(&words, launch->arena, ",");
}

bool ucsd_endpoint_matches(const char *key, const char *host, const char *port, ucsd_arena_t *arena)
{
    ucsd_list_t words = ucsd_list_split(key, arena, ",");

    if (!ucsd_list_has(&words,
                       ucsd_strf(arena, "port%.*s", (int)strspn(port, "0123456789"), port))) {
        return false;
    }
    if (ucsd_list_has(&words, host) ||
        ucsd_list_has(&words, ucsd_strf(arena, "%.*s", (int)strcspn(host, "."), host))) {
        return true;
    }

    ucsd_list_t addresses = ucsd_host_addresses(arena, host);
    return addresses.count > 0 && ucsd_list_has(&words, addresses.items[0]);
}
