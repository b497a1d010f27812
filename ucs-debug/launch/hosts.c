#include "launch/hosts.h"

#include "launch/path.h"
#include "launch/running.h"

#include <stdlib.h>

#define SPACES " \t\r"

/* So that a mistyped range cannot fill the memory. */
#define HOSTS_MAX (1 << 20)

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

/* "r[1-2]n[08-11,15]": the first brackets are expanded here, and the others in turn. */
static void add_ranges(ucsd_launch_t *launch, const char *entry)
{
    const char *open = strchr(entry, '[');
    const char *close = open != NULL ? strchr(open, ']') : NULL;

    if (close == NULL) {
        add_host(launch, entry);
        return;
    }
    for (const char *range = open + 1; range < close; range += strcspn(range, ",]") + 1) {
        char *end;
        unsigned long first = strtoul(range, &end, 10);
        int width = (int)(end - range);
        unsigned long last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;

        for (unsigned long i = 0; first + i <= last && i + launch->hosts.count < HOSTS_MAX; i++) {
            add_ranges(launch, ucsd_strf(launch->arena, "%.*s%0*lu%s", (int)(open - entry), entry,
                                         width, first + i, close + 1));
        }
    }
}

void ucsd_hosts_add_list(ucsd_launch_t *launch, const char *list)
{
    for (const char *entry = list ?: ""; *entry != '\0'; entry += strspn(entry, ", \n")) {
        const char *end = entry + strcspn(entry, "[, \n");

        while (*end == '[') {
            end += strcspn(end, "]");
            end += strcspn(end, "[, \n");
        }
        add_ranges(launch, ucsd_strf(launch->arena, "%.*s", (int)(end - entry), entry));
        entry = end;
    }
}

static ucsd_list_t read_lines(const char *directory, const char *path, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_list_split(ucsd_launchers_file(directory, path, arena), arena, "\n");

    UCSD_FOR_EACH (char, line, &lines) {
        line[strcspn(line, "#")] = '\0';
    }
    return lines;
}

void ucsd_hosts_add_file(ucsd_launch_t *launch, const char *path)
{
    ucsd_list_t lines = read_lines(launch->first.directory, path, launch->arena);

    UCSD_FOR_EACH (const char, line, &lines) {
        bool is_rank =
            ucsd_starts_with(line + strspn(line, SPACES), "rank ") && strchr(line, '=') != NULL;
        add_host(launch, is_rank ? strchr(line, '=') + 1 : line);
    }
}

ucsd_list_t ucsd_read_option_file(const ucsd_syntax_t *syntax, const char *directory,
                                  const char *path, ucsd_arena_t *arena)
{
    ucsd_list_t lines = read_lines(directory, path, arena);
    ucsd_list_t options = {0};

    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_list_t words = ucsd_list_split(ucsd_strf(arena, "launcher %s", line), arena, SPACES);
        ucsd_parsed_t parsed = ucsd_syntax_parse(syntax, &words, arena);

        UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &parsed.options) {
            ucsd_list_add(&options, arena, option);
        }
    }
    return options;
}

void ucsd_hosts_add_allocation(ucsd_launch_t *launch)
{
    if (launch->hosts.count == 0) {
        ucsd_hosts_add_list(launch, ucsd_launch_getenv(launch, "SLURM_JOB_NODELIST"));
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "PBS_NODEFILE"));
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "PE_HOSTFILE"));
        ucsd_hosts_add_file(launch, ucsd_launch_getenv(launch, "LSB_DJOB_HOSTFILE"));
    }
}

const char *ucsd_allocation_variable(void)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};

    for (size_t i = 0; i < UCSD_COUNT(variables); i++) {
        const char *id = getenv(variables[i]);

        if (id != NULL && id[0] != '\0' && strchr(id, '/') == NULL) {
            return variables[i];
        }
    }
    return NULL;
}

const char *ucsd_allocation_id(void)
{
    const char *variable = ucsd_allocation_variable();

    return variable != NULL ? getenv(variable) : NULL;
}

const char *ucsd_short_host(const char *name, ucsd_arena_t *arena)
{
    name = strchr(name, '@') != NULL ? strchr(name, '@') + 1 : name;
    return name[strspn(name, "0123456789.")] == '\0'
               ? name
               : ucsd_strf(arena, "%.*s", (int)strcspn(name, "."), name);
}
