/*
 * This runs on the node, just before the runtime does. Variables that were set once for the whole
 * job would also reach a node without the installation, `apptainer build` and a writable container,
 * and a bind that cannot be made keeps each of them from starting.
 */
#include "launch/container.h"

#include "base/identity.h"
#include "base/output.h"
#include "base/text.h"
#include "capture/proc.h"
#include "launch/command.h"
#include "launch/path.h"
#include "protocol/containers.h"
#include "protocol/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/auxv.h>

#define PRELOAD "LD_PRELOAD"

/* Those of exec, run, shell and instance start, in Apptainer 1.5 and Singularity 3 and 4. */
static const ucsd_syntax_t syntax = {
    .options =
        {[UCSD_TAKES_NOTHING] =
             "allow-setuid boot cleanenv|e compat compat32 contain|c containall|C disable-cache "
             "docker-login fakeroot|f ignore-fakeroot-command ignore-subuid ignore-userns "
             "intel-hpu ipc|i keep-privs net|n no-eval no-home no-https no-init no-nv no-pid "
             "no-privs no-rocm no-setgroups no-tmp-sandbox no-umask nv nvccli oom-kill-disable "
             "passphrase pid|p rocm sharens sif-fuse tmp-sandbox underlay unsquash userns|u uts "
             "writable|w writable-tmpfs",
         [UCSD_TAKES_ONE] =
             "add-caps app apply-cgroups authfile bind|B blkio-weight blkio-weight-device cdi-dirs "
             "containlibs cpu-shares cpus cpuset-cpus cpuset-mems cwd|pwd device dmtcp-launch "
             "dmtcp-restart dns docker-host drop-caps env env-file fusemount home|H hostname "
             "memory memory-reservation memory-swap mount netns-path network network-args no-env "
             "no-mount overlay|o pem-path pid-file pids-limit runscript-timeout scratch|S "
             "security shell|s tmpdir workdir|W"},
    .clusters = UCSD_CLUSTERS_GETOPT,
    .allows_equals = true};

typedef struct {
    ucsd_command_t command; /* its arguments begin with the subcommand */
    const char *family;     /* how the runtime's own variables begin */
    bool is_bound;
    bool evaluates; /* a shell inside the container reads the values that are passed to it */
} container_t;

static const char *family_of(const char *program, ucsd_arena_t *arena)
{
    char resolved[PATH_MAX];
    const char *const names[] = {UCSD_CONTAINER_RUNTIME_NAMES};

    if (realpath(program, resolved) == NULL || !ucsd_is_one_of(ucsd_basename(resolved), names)) {
        return NULL;
    }

    char *family = ucsd_keep(arena, ucsd_basename(resolved));
    for (char *letter = family; *letter != '\0'; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    return family;
}

/* The index of the subcommand's last word, or 0 if it starts no container. */
static size_t find_subcommand(char *const *argv)
{
    size_t index = 1;

    while (argv[index] != NULL && argv[index][0] == '-') {
        bool takes_value = ucsd_is_one_of(argv[index], UCSD_NAMES("-c", "--config"));

        index += takes_value && argv[index + 1] != NULL ? 2 : 1;
    }
    index += argv[index] != NULL && strcmp(argv[index], "instance") == 0;
    return ucsd_is_one_of(argv[index] ?: "", UCSD_NAMES("exec", "run", "shell", "start")) ? index
                                                                                          : 0;
}

/* The name under which the user has set one of the runtime's variables, or else should. */
static const char *variable(container_t *container, const char *ending)
{
    const char *own = ucsd_strf(&container->command.arena, "%s%s", container->family, ending);
    const char *legacy = ucsd_strf(&container->command.arena, "SINGULARITY%s", ending);

    return getenv(own) == NULL && getenv(legacy) != NULL ? legacy : own;
}

static bool is_on(container_t *container, const char *option, const char *variable_ending)
{
    const char *flag = ucsd_parsed_value(&container->command.parsed, option);
    const char *value = flag ?: getenv(variable(container, variable_ending));

    if (value == NULL || value[0] == '\0') {
        return flag != NULL;
    }
    return strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0;
}

/* For the runtime's shell, which reads it between double quotes. */
static const char *escape(container_t *container, const char *value)
{
    size_t size = 2 * strlen(value) + 1;
    ucsd_text_t text = ucsd_text_init(UCSD_NEW_ARRAY(&container->command.arena, char, size), size);

    for (; *value != '\0'; value++) {
        bool is_special = container->evaluates && strchr("$`\\", *value) != NULL;

        ucsd_text_add(&text, "%s%c", is_special ? "\\" : "", *value);
    }
    return text.data;
}

static void bind_folder_of(container_t *container, const char *file)
{
    int length = ucsd_dirname_length(file);
    const char *bind = ucsd_strf(&container->command.arena, "%.*s:" UCSD_CONTAINER_MOUNT "%.*s",
                                 length, file, length, file);

    ucsd_command_insert(&container->command, 1, UCSD_NAMES("--bind", bind));
}

/*
 * The loader of musl, as in Alpine, would stop the program for our library. It does not know
 * $PLATFORM, though, and passes over a file that it cannot find.
 */
static const char *for_glibc_only(const char *library, ucsd_arena_t *arena)
{
    const char *folder = ucsd_strf(arena, "%.*s/ucs-debug", ucsd_dirname_length(library), library);
    const char *platform = (const char *)getauxval(AT_PLATFORM) ?: "";

    return ucsd_is_regular_file(ucsd_strf(arena, "%s/%s/" UCSD_LIBRARY_NAME, folder, platform))
               ? ucsd_strf(arena, "%s/$PLATFORM/" UCSD_LIBRARY_NAME, folder)
               : library;
}

/* Its usual path is preferred, since a site may forbid binds, and it is valid on other nodes. */
static const char *library_inside(container_t *container)
{
    ucsd_arena_t *arena = &container->command.arena;
    const char *library = container->command.library;
    const char *path = escape(container, for_glibc_only(library, arena));

    if (!container->is_bound) {
        return path;
    }
    if (!container->evaluates || strpbrk(library, "'\"") != NULL) {
        return ucsd_strf(arena, UCSD_CONTAINER_MOUNT "%s", path);
    }
    return ucsd_strf(arena, "$(test -e '%s' || echo " UCSD_CONTAINER_MOUNT ")%s", library, path);
}

static const char *others_preloaded(ucsd_arena_t *arena)
{
    ucsd_list_t all = ucsd_list_split(getenv(PRELOAD) ?: "", arena, ": ");
    ucsd_list_t others = {0};

    UCSD_FOR_EACH (const char, path, &all) {
        if (!ucsd_starts_with(ucsd_basename(path), UCSD_LIBRARY_NAME)) {
            ucsd_list_add(&others, arena, path);
        }
    }
    return ucsd_list_join(&others, arena, ":");
}

/* Returns whether an --env sets LD_PRELOAD, which overrides any variable of ours. */
static bool add_to_options(container_t *container, const char *library)
{
    ucsd_command_t *command = &container->command;
    bool is_set = false;

    UCSD_FOR_EACH (const ucsd_launcher_option_t, option, &command->parsed.options) {
        const char *list = option->values[0].text;
        const char *setting =
            ucsd_starts_with(list, PRELOAD "=") ? list : strstr(list, "," PRELOAD "=");

        if (ucsd_option_is(option, "env-file")) {
            ucsd_command_check_file(list);
        }
        if (!ucsd_option_is(option, "env") || setting == NULL) {
            continue;
        }
        is_set = true;
        if (strstr(setting, UCSD_LIBRARY_NAME) == NULL) {
            const char *end = strchrnul(setting + 1, ',');

            ucsd_command_set(
                command, option->values,
                ucsd_strf(&command->arena, "%.*s:%s%s", (int)(end - list), list, library, end));
        }
    }
    return is_set;
}

static bool is_first_rank(void)
{
    ucsd_identity_t identity = {0};

    ucsd_identity_read_rank(&identity, environ);
    return identity.rank <= 0;
}

/* What is preloaded without us stays: the user's setting, else the image's, else the host's. */
static void preload(container_t *container, bool is_clean)
{
    ucsd_arena_t *arena = &container->command.arena;
    const char *name = variable(container, "ENV_" PRELOAD);
    const char *library = library_inside(container);
    const char *users = getenv(name);

    if (add_to_options(container, library) || strstr(users ?: "", UCSD_LIBRARY_NAME) != NULL) {
        return;
    }
    if (users != NULL) {
        setenv(name, ucsd_strf(arena, "%s:%s", users, library), 1);
    } else if (container->evaluates) {
        const char *hosts = escape(container, is_clean ? "" : others_preloaded(arena));

        setenv(name, ucsd_strf(arena, "${" PRELOAD ":-%s}:%s", hosts, library), 1);
    } else if (is_clean && is_first_rank()) {
        ucsd_warn("this container runs without ucs-debug, since --compat and --no-eval hide what "
                  "its image preloads; add --env " PRELOAD "=, followed by that, if anything");
    }
}

static void pass_our_variables(container_t *container)
{
    ucsd_arena_t *arena = &container->command.arena;
    ucsd_list_t settings = {0}; /* a copy, since setenv() may move the original */

    ucsd_list_add_all(&settings, arena, (const char *const *)environ);
    UCSD_FOR_EACH (const char, setting, &settings) {
        const char *equals = strchr(setting, '=');

        if (ucsd_starts_with(setting, "UCS_") && equals != NULL) {
            const char *ending = ucsd_strf(arena, "ENV_%.*s", (int)(equals - setting), setting);

            setenv(variable(container, ending), escape(container, equals + 1), 0);
        }
    }
}

static void prepare(container_t *container)
{
    ucsd_command_t *command = &container->command;
    const char *self = ucsd_proc_link(&command->arena, getpid(), "exe");
    bool is_like_docker = is_on(container, "compat", "_COMPAT");
    bool is_clean = is_like_docker || is_on(container, "cleanenv", "_CLEANENV") ||
                    is_on(container, "containall", "_CONTAINALL");

    container->evaluates = !is_like_docker && !is_on(container, "no-eval", "_NO_EVAL");

    /* A writable container has no layer in which a mount point could be made. */
    container->is_bound = self != NULL && !is_on(container, "writable", "_WRITABLE");
    if (container->is_bound) {
        bind_folder_of(container, self);
        bind_folder_of(container, command->library);
    }
    preload(container, is_clean);
    if (is_clean) {
        pass_our_variables(container);
    }
}

char *const *ucsd_container_prepare(const char *program, char *const *argv, const char *library)
{
    static container_t container; /* the result is in its arena */
    ucsd_command_t *command = &container.command;
    ucsd_arena_t *arena = &command->arena;

    command->library = library;
    container.family = family_of(program, arena);
    size_t start = container.family != NULL ? find_subcommand(argv) : 0;
    if (start == 0) {
        return argv;
    }

    /* The parser would take what follows a colon for options again, as launchers do. */
    size_t end = start;
    for (; argv[end] != NULL && strcmp(argv[end], ":") != 0; end++) {
        ucsd_list_add(&command->arguments, arena, argv[end]);
    }
    command->parsed = ucsd_syntax_parse(&syntax, &command->arguments, arena);
    if (command->parsed.unknown != 0) {
        return argv;
    }
    prepare(&container);

    ucsd_list_t edited = {0};
    for (size_t i = 0; i < start; i++) {
        ucsd_list_add(&edited, arena, argv[i]);
    }
    ucsd_list_add_all(&edited, arena, (const char *const *)ucsd_command_finish(command).items);
    ucsd_list_add_all(&edited, arena, (const char *const *)argv + end);
    return (char *const *)edited.items;
}
