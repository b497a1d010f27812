#include "launch/hosts.h"

#include "launch/path.h"
#include "launch/running.h"
#include "util/files.h"

#define SPACES " \t\r"

/* "+n1" counts within an allocation, and "^n1" leaves a host out. */
static void add_host(ucsd_launch_t *launch, const char *entry)
{
    entry += strspn(entry, SPACES);

    const char *name = ucsd_strf(launch->arena, "%.*s", (int)strcspn(entry, ":" SPACES), entry);
    if (name[0] != '\0' && strchr("+^!-", name[0]) == NULL &&
        ucsd_table_find_named(&launch->known_hosts, name) == NULL) {
        *ucsd_table_named_slot(&launch->known_hosts, launch->arena, name) = launch;
        ucsd_list_add(&launch->hosts, launch->arena, name);
    }
}

void ucsd_hosts_add_list(ucsd_launch_t *launch, const char *list)
{
    ucsd_list_t entries = ucsd_list_split(list, launch->arena, ", \n");

    UCSD_FOR_EACH (const char, entry, &entries) {
        add_host(launch, entry);
    }
}

static ucsd_list_t read_lines(const ucsd_launch_t *launch, const char *path)
{
    if (path != NULL && path[0] != '/') {
        path = ucsd_strf(launch->arena, "%s/%s", launch->first.directory ?: ".", path);
    }

    /* A pipe, as from <(...), has been read by the launcher. */
    ucsd_list_t lines = ucsd_list_split(
        path != NULL && ucsd_is_regular_file(path) ? ucsd_file_text(launch->arena, path) : NULL,
        launch->arena, "\n");
    UCSD_FOR_EACH (char, line, &lines) {
        line[strcspn(line, "#")] = '\0';
    }
    return lines;
}

void ucsd_hosts_add_file(ucsd_launch_t *launch, const char *path)
{
    ucsd_list_t lines = read_lines(launch, path);

    UCSD_FOR_EACH (const char, line, &lines) {
        bool is_rank =
            ucsd_starts_with(line + strspn(line, SPACES), "rank ") && strchr(line, '=') != NULL;
        add_host(launch, is_rank ? strchr(line, '=') + 1 : line);
    }
}

ucsd_list_t ucsd_read_option_file(const ucsd_launch_t *launch, const char *path)
{
    ucsd_list_t lines = read_lines(launch, path);

    for (size_t i = 0; i < lines.count; i++) {
        ucsd_command_t *command = UCSD_NEW(launch->arena, ucsd_command_t);

        command->arguments = ucsd_list_split(
            ucsd_strf(launch->arena, "launcher %s", (char *)lines.items[i]), launch->arena, SPACES);
        lines.items[i] = command;
    }
    return lines;
}

char *ucsd_ask_slurm(const ucsd_launch_t *launch, const char *const *arguments)
{
    const char *srun = launch->first.executable;
    const char *beside =
        ucsd_strf(launch->arena, "%.*s/%s", ucsd_dirname_length(srun), srun, arguments[0]);
    ucsd_program_t program = {.executable = ucsd_is_regular_file(beside) ? beside : arguments[0],
                              .environment = launch->second.environment};

    ucsd_list_add_all(&program.arguments, launch->arena, arguments);
    return ucsd_program_output(&program, launch->arena);
}

void ucsd_hosts_add_slurm_list(ucsd_launch_t *launch, const char *list)
{
    if (list != NULL && strchr(list, '[') != NULL) {
        list = ucsd_ask_slurm(launch,
                              (const char *const[]){"scontrol", "show", "hostnames", list, NULL});
    }
    ucsd_hosts_add_list(launch, list);
}

void ucsd_hosts_add_allocation(ucsd_launch_t *launch)
{
    if (launch->hosts.count == 0) {
        ucsd_hosts_add_slurm_list(launch, ucsd_launch_getenv(launch, "SLURM_JOB_NODELIST"));
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "PBS_NODEFILE"));
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "PE_HOSTFILE"));
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "LSB_DJOB_HOSTFILE"));
    }
}

const char *ucsd_short_host(const char *name, ucsd_arena_t *arena)
{
    name = strchr(name, '@') != NULL ? strchr(name, '@') + 1 : name;
    return name[strspn(name, "0123456789.")] == '\0'
               ? name
               : ucsd_strf(arena, "%.*s", (int)strcspn(name, "."), name);
}
