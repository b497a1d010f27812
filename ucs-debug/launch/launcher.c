#include "launch/launcher.h"

#include "base/output.h"
#include "config/options.h"
#include "launch/path.h"
#include "launch/slurm_clock.h"
#include "protocol/asks.h"
#include "protocol/environment.h"
#include "protocol/torchrun.h"

#include <stdlib.h>
#include <sys/stat.h>

/* As a shell has them. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

#define ADDRESS(launcher, executables, daemons)     &(launcher),
#define EXECUTABLES(launcher, executables, daemons) UCSD_NAMES executables,

const ucsd_launcher_t *const ucsd_launchers[] = {UCSD_LAUNCHERS(ADDRESS) NULL};

const ucsd_launcher_t *ucsd_launcher_of(const char *executable)
{
    const char *const *const names[] = {UCSD_LAUNCHERS(EXECUTABLES)};

    for (size_t i = 0; i < UCSD_COUNT(names); i++) {
        if (ucsd_is_one_of(ucsd_basename(executable), names[i])) {
            return ucsd_launchers[i];
        }
    }
    return NULL;
}

const ucsd_launcher_t *ucsd_launcher_of_process(const ucsd_process_t *process)
{
    return ucsd_process_is_torchrun(process) ? &ucsd_torchrun
                                             : ucsd_launcher_of(process->executable);
}

static const ucsd_launcher_t *find_launcher(const char *program, char *const *argv,
                                            char resolved[PATH_MAX])
{
    char path[PATH_MAX];

    if (!ucsd_find_program(program, path, sizeof(path)) || realpath(path, resolved) == NULL) {
        return NULL;
    }
    return ucsd_torchrun_word(argv) != 0 ? &ucsd_torchrun : ucsd_launcher_of(resolved);
}

const ucsd_launcher_t *ucsd_launcher_of_command(const char *program, char *const *argv)
{
    char resolved[PATH_MAX];

    return find_launcher(program, argv, resolved);
}

/* Without a configuration, srun looks for a controller in the DNS before it reads its options. */
bool ucsd_launcher_may_be_asked(const char *path)
{
    return strcmp(ucsd_basename(path), "srun") != 0 || ucsd_slurm_is_configured();
}

bool ucsd_starts_session(const ucsd_launcher_t *launcher, char *const *argv)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_list_t arguments = {0};

    if (launcher->session_option == NULL) {
        return false;
    }
    ucsd_list_add_all(&arguments, &arena, (const char *const *)argv);

    ucsd_parsed_t parsed = ucsd_syntax_parse(launcher->syntax, &arguments, &arena);
    return ucsd_parsed_value(&parsed, launcher->session_option) != NULL;
}

static void forward_if_set(ucsd_command_t *command, const char *prefix, const char *name)
{
    const char *variable = ucsd_strf(&command->arena, "%s%s", prefix, name);

    if (getenv(variable) != NULL) {
        ucsd_list_add(&command->variables, &command->arena, variable);
    }
}

static void list_variables(ucsd_command_t *command)
{
    static const char *const fixed[] = {
        "LD_PRELOAD",           "ASAN_OPTIONS",         "UCX_CONFIG_DIR",
        UCSD_TOKEN_VARIABLE,    UCSD_LAUNCHER_VARIABLE, UCSD_WARNED_VARIABLE,
        UCSD_WATCHING_VARIABLE, UCSD_UNHEARD_VARIABLE,  UCSD_SPOOL_VARIABLE};

    for (size_t i = 0; i < UCSD_COUNT(fixed); i++) {
        forward_if_set(command, "", fixed[i]);
    }
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        forward_if_set(command, "UCS_", option->name);
        if (option->is_from_ucx) {
            forward_if_set(command, "UCX_", option->name);
        }
    }
}

static bool is_stream(int fd)
{
    struct stat status;

    return isatty(fd) ||
           (fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)));
}

static void introduce(const ucsd_launcher_t *launcher, const ucsd_command_t *command,
                      const char *pid)
{
    setenv(UCSD_LAUNCHER_VARIABLE, pid, 1);
    if (!is_stream(STDERR_FILENO) ||
        (launcher->syntax != NULL && launcher->hides_stderr(command))) {
        setenv(UCSD_UNHEARD_VARIABLE, UCSD_UNHEARD_STDERR, 1);
    } else if (!is_stream(STDOUT_FILENO)) {
        setenv(UCSD_UNHEARD_VARIABLE, UCSD_UNHEARD_STDOUT, 1);
    }
}

static void prepare(const ucsd_launcher_t *launcher, ucsd_command_t *command)
{
    const char *pid = ucsd_strf(&command->arena, "%d", getpid());
    bool is_outermost = getenv(UCSD_LAUNCHER_VARIABLE) == NULL;

    if (launcher->syntax != NULL) {
        command->parsed = ucsd_syntax_parse(launcher->syntax, &command->arguments, &command->arena);
    }
    if (command->parsed.unknown != 0 && is_outermost) {
        ucsd_warn("unknown option '%s' of %s: the command line is left as it is from there on, so "
                  "the ranks may run without ucs-debug",
                  (char *)command->arguments.items[command->parsed.unknown],
                  ucsd_basename(command->arguments.items[0]));
    }

    /* A launcher may start its daemons through another, which is then not the job's. */
    if (is_outermost) {
        introduce(launcher, command, pid);
    }
    if (launcher->syntax != NULL) {
        list_variables(command);
        launcher->prepare(command);
    }
    setenv(UCSD_PREPARED_VARIABLE, pid, 1);
}

/* If the program is torchrun's script, the kernel puts the interpreter before it once more. */
int ucsd_execute(const char *program, char *const *argv)
{
    size_t word = ucsd_torchrun_word(argv);

    execvp(program, strcmp(program, argv[word]) == 0 ? argv + word : argv);
    int error = errno;
    ucsd_warn("cannot run '%s': %s", program, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int ucsd_launch(const char *program, char *const *argv, const char *library)
{
    char resolved[PATH_MAX];
    ucsd_command_t command = {.executable = resolved, .library = library};
    const ucsd_launcher_t *launcher = find_launcher(program, argv, resolved);

    ucsd_list_add_all(&command.arguments, &command.arena, (const char *const *)argv);
    if (launcher != NULL) {
        prepare(launcher, &command);
    }

    return ucsd_execute(program, (char **)ucsd_command_finish(&command).items);
}
