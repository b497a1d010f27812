#include "capture/processes.h"

#include "base/tasks.h"
#include "base/text.h"
#include "capture/proc.h"
#include "model/libraries.h"
#include "protocol/launchers.h"
#include "protocol/torchrun.h"
#include "remote/os.h"
#include "symbols/elf_names.h"
#include "unwind/maps.h"
#include "util/files.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define STRINGS_SIZE_MAX ((size_t)16 << 20)

static bool read_strings(ucsd_arena_t *arena, pid_t pid, const char *name, ucsd_list_t *list)
{
    size_t size = 0;
    const char *bytes =
        ucsd_file_read(arena, ucsd_strf(arena, "/proc/%d/%s", pid, name), STRINGS_SIZE_MAX, &size);

    for (size_t at = 0; bytes != NULL && at < size; at += strlen(bytes + at) + 1) {
        ucsd_list_add(list, arena, bytes + at);
    }
    return bytes != NULL;
}

char ucsd_process_state(pid_t pid, pid_t *parent_p)
{
    char line[256] = "";

    snprintf(line, sizeof(line), "/proc/%d/stat", pid);
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(line);
    line[ucsd_read_all(fd, line, sizeof(line) - 1)] = '\0';

    const char *fields = strrchr(line, ')'); /* the name before it may hold anything */
    if (fields == NULL || strlen(fields) < strlen(") S 1") || strchr("ZX", fields[2]) != NULL) {
        return 0;
    }
    if (parent_p != NULL) {
        *parent_p = (pid_t)strtol(fields + strlen(") S "), NULL, 10);
    }
    return fields[2];
}

ucsd_process_t *ucsd_process_read(ucsd_arena_t *arena, pid_t pid)
{
    ucsd_process_t *process = UCSD_NEW(arena, ucsd_process_t);

    process->state = ucsd_process_state(pid, &process->parent);
    process->executable = ucsd_proc_link(arena, pid, "exe");
    if (process->state == 0 || process->executable == NULL ||
        !read_strings(arena, pid, "environ", &process->environment) ||
        !read_strings(arena, pid, "cmdline", &process->arguments)) {
        return NULL;
    }
    process->identity.pid = pid;
    ucsd_identity_read_host(&process->identity);
    ucsd_identity_read_rank(&process->identity, (char **)process->environment.items);

    /* Hydra's variables say that a process was spawned, and only its proxy says into which world.
     */
    if (process->identity.world != 0) {
        const char *world = ucsd_ancestor_option(process, "hydra_pmi_proxy", "--pgid", arena)
                                ?: ucsd_environment_get(&process->environment, "HYDRA_BSTRAP_PGID");

        process->identity.world =
            world != NULL ? (int)strtol(world, NULL, 10) : process->identity.world;
    }
    return process;
}

uid_t ucsd_process_owner(pid_t pid)
{
    char path[32];
    struct stat status;

    snprintf(path, sizeof(path), "/proc/%d", pid);
    return stat(path, &status) == 0 ? status.st_uid : geteuid();
}

static bool shares_namespace(ucsd_arena_t *arena, pid_t pid, const char *name)
{
    return strcmp(ucsd_proc_link(arena, pid, name) ?: "",
                  ucsd_proc_link(arena, getpid(), name) ?: "") == 0;
}

/* A container with a name and a network of its own is a node of its own, though we see into it. */
static bool is_on_this_node(ucsd_arena_t *arena, pid_t pid)
{
    return shares_namespace(arena, pid, "ns/uts") || shares_namespace(arena, pid, "ns/net");
}

ucsd_list_t ucsd_process_list(ucsd_arena_t *arena, uid_t user)
{
    ucsd_list_t processes = {0};
    DIR *folder = opendir("/proc");

    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        const ucsd_process_t *process =
            pid > 0 && ucsd_process_owner(pid) == user && is_on_this_node(arena, pid)
                ? ucsd_process_read(arena, pid)
                : NULL;

        if (process != NULL) {
            ucsd_list_add(&processes, arena, process);
        }
    }
    if (folder != NULL) {
        closedir(folder);
    }
    return processes;
}

const char *ucsd_environment_get(const ucsd_list_t *environment, const char *name)
{
    UCSD_FOR_EACH (const char, setting, environment) {
        if (ucsd_starts_with(setting, name) && setting[strlen(name)] == '=') {
            return setting + strlen(name) + 1;
        }
    }
    return NULL;
}

const char *ucsd_ancestor_option(const ucsd_process_t *process, const char *program,
                                 const char *option, ucsd_arena_t *arena)
{
    while (process != NULL && strcmp(ucsd_basename(process->executable), program) != 0) {
        process = process->parent > 1 ? ucsd_process_read(arena, process->parent) : NULL;
    }
    for (size_t i = 0; process != NULL && i + 1 < process->arguments.count; i++) {
        if (strcmp(process->arguments.items[i], option) == 0) {
            return process->arguments.items[i + 1];
        }
    }
    return NULL;
}

bool ucsd_process_is_torchrun(const ucsd_process_t *process)
{
    return strstr(ucsd_basename(process->executable), "python") != NULL &&
           ucsd_torchrun_word((char *const *)process->arguments.items) != 0;
}

bool ucsd_process_is_infrastructure(const ucsd_process_t *process)
{
    static const char *const names[] = {UCSD_INFRASTRUCTURE_NAMES};

    return ucsd_is_one_of(ucsd_basename(process->executable), names) ||
           ucsd_process_is_torchrun(process);
}

bool ucsd_process_is_ours(const ucsd_process_t *process, const char *subcommand)
{
    return ucsd_starts_with(ucsd_basename(process->executable), "ucs-debug") &&
           process->arguments.count > 1 && strcmp(process->arguments.items[1], subcommand) == 0;
}

static bool has_mapped(pid_t pid, const char *const *names, unsigned classes)
{
    char path[32];
    ucsd_maps_reader_t reader;
    ucsd_mapping_t mapping;

    snprintf(path, sizeof(path), "/proc/%d/maps", pid);
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);
    ucsd_maps_init(&reader, fd, &mapping);
    while (ucsd_maps_next(&reader, &mapping)) {
        if (ucsd_starts_with_one_of(ucsd_basename(mapping.path), names) ||
            ucsd_library_is(mapping.path, classes)) {
            return true;
        }
    }
    return false;
}

bool ucsd_process_has_loaded(pid_t pid, const char *const *names)
{
    return has_mapped(pid, names, 0);
}

static bool executable_defines(pid_t pid, const char *name)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);
    return ucsd_elf_find_name(fd, name, &(ucsd_elf_name_t){0});
}

bool ucsd_process_runs_mpi(pid_t pid)
{
    return has_mapped(pid, (const char *const[]){NULL},
                      UCSD_LIBRARY_MPI | UCSD_LIBRARY_MPI_BINDING) ||
           executable_defines(pid, "PMPI_Comm_rank");
}

typedef struct {
    const char *prefix;
    char *rest;
    pid_t found;
} thread_search_t;

static void check_thread_name(pid_t tid, void *arg)
{
    thread_search_t *search = arg;
    char name[32];

    ucsd_linux_status(tid, "Name:", name, sizeof(name));
    if (ucsd_starts_with(name, search->prefix)) {
        snprintf(search->rest, 16, "%s", name + strlen(search->prefix));
        search->found = tid;
    }
}

pid_t ucsd_process_find_thread(pid_t pid, const char *prefix, char rest[16])
{
    thread_search_t search = {prefix, rest, 0};

    ucsd_for_each_task(pid, check_thread_name, &search);
    return search.found;
}
