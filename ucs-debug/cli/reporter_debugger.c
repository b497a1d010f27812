/* Starting UCS_GDB_COMMAND. Commands go on its command line, so no temporary file is needed. */
#include "base/yama.h"
#include "cli/reporter.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <wordexp.h>

#define ADDED_ARGUMENTS_MAX (2 + 2 * (UCSD_GDB_STEPS_MAX + 1) + 1)

/* Returns an errno. */
static int spawn_and_wait(char **argv, int *status_p)
{
    posix_spawnattr_t attributes;
    sigset_t all;
    pid_t debugger;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    int error = posix_spawnp(&debugger, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    return error != 0 || waitpid(debugger, status_p, 0) == debugger ? error : errno;
}

static int run_words(const ucsd_request_t *request, const wordexp_t *words, int *status_p)
{
    char **argv = calloc(words->we_wordc + ADDED_ARGUMENTS_MAX, sizeof(*argv));
    char steps[UCSD_GDB_STEPS_MAX][UCSD_GDB_STEP_SIZE];
    size_t step_count = ucsd_focus_steps(&request->focus, steps);
    size_t count = words->we_wordc;
    char pid[16];

    if (argv == NULL) {
        return ENOMEM;
    }
    memcpy(argv, words->we_wordv, count * sizeof(*argv));
    ucsd_format(pid, sizeof(pid), "%d", request->identity.pid);
    argv[count++] = "-p";
    argv[count++] = pid;
    for (size_t i = 0; i < step_count; i++) {
        argv[count++] = "-ex";
        argv[count++] = steps[i];
    }
    if ((request->config.handle_errors & UCSD_ACTION_BACKTRACE) != 0) {
        argv[count++] = "-ex";
        argv[count++] = "bt";
    }

    int error = spawn_and_wait(argv, status_p);
    free(argv);
    return error;
}

int ucsd_run_debugger(const ucsd_request_t *request)
{
    ucsd_output_t output = ucsd_identity_output(&request->identity);
    const char *command = request->config.gdb_command;
    const char *problem = "it has an open quote or a shell operator";
    const char *obstacle = ucsd_debugger_obstacle(command, true);
    wordexp_t words;
    int status = 0;

    /* gdb would wait at its prompt without a process, or end as if all were well. */
    if (obstacle != NULL) {
        ucsd_output_line(&output, "Not starting the debugger, since it could not attach: %s",
                         obstacle);
        return UCSD_REPORTER_NO_DEBUGGER;
    }
    if (wordexp(command, &words, WRDE_NOCMD) == 0) {
        int error = words.we_wordc > 0 ? run_words(request, &words, &status) : 0;

        problem = words.we_wordc == 0 ? "it is empty" : error != 0 ? strerror(error) : NULL;
        wordfree(&words);
    }

    if (problem != NULL) {
        ucsd_output_line(&output, "Cannot start the debugger '%s' (UCS_GDB_COMMAND): %s", command,
                         problem);
    } else if (status != 0) {
        ucsd_output_line(&output, "The debugger '%s' ended with status %d", command,
                         WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
    return problem == NULL && status == 0 ? UCSD_REPORTER_DONE : UCSD_REPORTER_NO_DEBUGGER;
}
