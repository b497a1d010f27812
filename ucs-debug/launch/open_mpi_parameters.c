#include "launch/open_mpi_parameters.h"

#include "base/text.h"
#include "capture/processes.h"
#include "launch/command.h"
#include "launch/path.h"

#define SPACES      " \t\r"
#define SYSTEM_FILE "openmpi-mca-params.conf"

typedef struct {
    const ucsd_program_t *mpirun;
    const ucsd_parsed_t *parsed;
    ucsd_arena_t *arena;
    ucsd_forwarding_t found;
} search_t;

bool ucsd_sets_parameter(const ucsd_launcher_option_t *option, const char *name)
{
    return ucsd_option_is(option, "mca gmca omca gomca") &&
           strcmp(option->values[0].text, name) == 0;
}

static const char *variable(const search_t *search, const char *name)
{
    return ucsd_environment_get(&search->mpirun->environment, name);
}

/* From the command line, or else the environment; or NULL. */
static const char *given(const search_t *search, const char *name)
{
    const char *value = variable(search, ucsd_strf(search->arena, UCSD_MCA "%s", name));

    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &search->parsed->options) {
        if (ucsd_sets_parameter(option, name)) {
            value = option->values[1].text;
        }
    }
    return value;
}

static void take_parameter(search_t *search, const char *name, const char *value)
{
    if (value == NULL || value[0] == '\0') {
        return;
    }
    if (strcmp(name, UCSD_ENV_LIST) == 0) {
        search->found.list = value;
    } else if (strcmp(name, UCSD_ENV_LIST "_delimiter") == 0) {
        search->found.separator = value[0];
    }
}

/* Returns the next word, without its quotes. It also ends at any of @a ends. */
static const char *next_word(const search_t *search, const char **line_p, const char *ends)
{
    const char *word = *line_p + strspn(*line_p, SPACES);
    const char *close = *word == '"' || *word == '\'' ? strchr(word + 1, *word) : NULL;

    if (close != NULL) {
        *line_p = close + 1;
        return ucsd_strf(search->arena, "%.*s", (int)(close - word - 1), word + 1);
    }
    *line_p = word + strcspn(word, ends);
    return ucsd_strf(search->arena, "%.*s", (int)(*line_p - word), word);
}

static bool skip_equals(const char **line_p)
{
    const char *next = *line_p + strspn(*line_p, SPACES);

    if (*next == '=') {
        *line_p = next + 1 + strspn(next + 1, SPACES);
    }
    return *next == '=';
}

/* "NAME = VALUE", or any number of "-x NAME[=VALUE]" and "--mca NAME VALUE". */
static void read_line(search_t *search, const char *line)
{
    const char *word = next_word(search, &line, "=" SPACES);

    if (word[0] != '-' && skip_equals(&line)) {
        int length = (int)strlen(line);

        while (length > 0 && strchr(" \t", line[length - 1]) != NULL) {
            length--;
        }
        take_parameter(search, word, ucsd_strf(search->arena, "%.*s", length, line));
    }
    for (; word[0] == '-'; word = next_word(search, &line, SPACES)) {
        const char *name = next_word(search, &line, "=" SPACES);

        if (ucsd_ends_with(word, "mca")) {
            take_parameter(search, name, next_word(search, &line, SPACES));
        } else if (ucsd_ends_with(word, "-x")) {
            const char *value = skip_equals(&line) ? next_word(search, &line, SPACES) : NULL;

            search->found.has_exports = true;
            if (value != NULL && strcmp(name, "LD_PRELOAD") == 0) {
                search->found.preload = ucsd_strf(search->arena, "LD_PRELOAD=%s", value);
            }
        }
    }
}

/* Returns whether there is such a file. */
static bool read_file(search_t *search, const char *path)
{
    const char *text = ucsd_launchers_file(search->mpirun->directory, path, search->arena);
    ucsd_list_t lines = ucsd_list_split(text, search->arena, "\n");
    bool is_in_comment = false;

    UCSD_FOR_EACH (const char, line, &lines) {
        is_in_comment |= ucsd_starts_with(line + strspn(line, SPACES), "/*");
        if (!is_in_comment) {
            read_line(search, line);
        } else if (strstr(line, "*/") != NULL) {
            is_in_comment = false;
        }
    }
    return text != NULL;
}

/* The first of a list wins, so it is read last. A name may be looked up in @a folders. */
static void read_files(search_t *search, const char *list, const char *folders)
{
    ucsd_list_t paths = ucsd_list_split(list, search->arena, ",:");
    ucsd_list_t places = ucsd_list_split(folders, search->arena, ":");

    for (size_t i = paths.count; i-- > 0;) {
        bool is_read = false;

        for (size_t place = 0; place < places.count && !is_read; place++) {
            is_read =
                read_file(search, ucsd_strf(search->arena, "%s/%s", (char *)places.items[place],
                                            (char *)paths.items[i]));
        }
        if (!is_read) {
            read_file(search, paths.items[i]);
        }
    }
}

static const char *installation(const search_t *search)
{
    const char *executable = search->mpirun->executable;
    const char *bin = ucsd_strf(search->arena, "%.*s", ucsd_dirname_length(executable), executable);

    return variable(search, "OPAL_PREFIX")
               ?: ucsd_strf(search->arena, "%.*s", ucsd_dirname_length(bin), bin);
}

/* ompi_info knows, but would add its own start-up to every job's; so the usual places go first. */
static const char *system_folder(const search_t *search)
{
    const char *prefix = installation(search);
    const char *usual =
        strcmp(prefix, "/usr") == 0 ? "/etc/openmpi" : ucsd_strf(search->arena, "%s/etc", prefix);
    ucsd_program_t query = {.executable = ucsd_strf(search->arena, "%s/bin/ompi_info", prefix)};

    if (variable(search, "OPAL_SYSCONFDIR") != NULL) {
        return variable(search, "OPAL_SYSCONFDIR");
    }
    if (ucsd_is_regular_file(ucsd_strf(search->arena, "%s/" SYSTEM_FILE, usual)) ||
        !ucsd_is_regular_file(query.executable)) {
        return usual;
    }

    ucsd_list_add_all(&query.arguments, search->arena,
                      UCSD_NAMES("ompi_info", "--path", "sysconfdir", "--parsable"));
    const char *answer = strstr(ucsd_program_output(&query, search->arena) ?: "", "sysconfdir:");
    if (answer == NULL) {
        return usual;
    }
    answer += strlen("sysconfdir:");
    return ucsd_strf(search->arena, "%.*s", (int)strcspn(answer, "\n"), answer);
}

/* Those that @a option_name names, or else @a parameter. */
static void read_named_files(search_t *search, const char *option_name, const char *parameter)
{
    const char *list = ucsd_parsed_value(search->parsed, option_name) ?: given(search, parameter);
    const char *folders =
        given(search, "mca_base_param_file_path")
            ?: ucsd_strf(search->arena, "%s/share/openmpi/amca-param-sets", installation(search));

    /* Even if we find none of them, Open MPI may. */
    search->found.has_exports |= list != NULL;
    read_files(search, list,
               ucsd_strf(search->arena, "%s:%s",
                         given(search, "mca_base_param_file_path_force") ?: "", folders));
}

ucsd_forwarding_t ucsd_open_mpi_tuning(const ucsd_program_t *mpirun, const ucsd_parsed_t *parsed,
                                       ucsd_arena_t *arena)
{
    search_t search = {mpirun, parsed, arena, {.separator = ';'}};

    read_named_files(&search, "tune", "mca_base_envar_file_prefix");
    return search.found;
}

/* From the weakest source to the strongest. */
ucsd_forwarding_t ucsd_open_mpi_forwarding(const ucsd_program_t *mpirun,
                                           const ucsd_parsed_t *parsed, ucsd_arena_t *arena)
{
    search_t search = {mpirun, parsed, arena, {.separator = ';'}};
    const char *folder = system_folder(&search);
    const char *files = given(&search, "mca_base_param_files") ?: given(&search, "mca_param_files");
    bool reads_files = files == NULL || strcmp(files, "none") != 0;

    if (files == NULL) {
        read_file(&search, ucsd_strf(arena, "%s/" SYSTEM_FILE, folder));
        read_file(&search,
                  ucsd_strf(arena, "%s/.openmpi/mca-params.conf", variable(&search, "HOME") ?: ""));
    }
    if (reads_files) {
        read_files(&search, files, NULL);
        read_named_files(&search, "am", "mca_base_param_file_prefix");
        read_named_files(&search, "tune", "mca_base_envar_file_prefix");
    }
    search.found.list = given(&search, UCSD_ENV_LIST) ?: search.found.list;
    take_parameter(&search, UCSD_ENV_LIST "_delimiter", given(&search, UCSD_ENV_LIST "_delimiter"));

    const char *before_override = search.found.list;
    if (reads_files) {
        read_file(&search, ucsd_strf(arena, "%s/openmpi-mca-params-override.conf", folder));
    }
    search.found.is_list_fixed = search.found.list != before_override;
    return search.found;
}
