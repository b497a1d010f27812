#include "util/child.h"

#include "base/output.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define EXIT_CANNOT_RUN 127
#define POLL_INTERVAL   5
#define TERM_PATIENCE   (2 * UCSD_SECOND)
#define QUERY_PATIENCE  (5 * UCSD_SECOND)

static UCSD_NORETURN void become(const ucsd_program_t *program, int output, pid_t parent)
{
    sigset_t none;

    for (int signo = 1; signo < NSIG; signo++) {
        signal(signo, SIG_DFL);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);

    output = fcntl(output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (program->environment.count > 0) {
        environ = (char **)program->environment.items;
    }
    if (getppid() == parent &&
        (program->directory == NULL || chdir(program->directory) == 0 || chdir("/") == 0)) {
        execvp(program->executable, (char **)program->arguments.items);
    }
    ucsd_warn("cannot run '%s': %s", program->executable, strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

ucsd_child_t ucsd_child_start(const ucsd_program_t *program)
{
    ucsd_child_t child = {0, -1, W_EXITCODE(EXIT_CANNOT_RUN, 0)};
    pid_t parent = getpid();
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0) {
        return child;
    }

    pid_t pid = fork();
    if (pid == 0) {
        become(program, ends[1], parent);
    }
    close(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    child.pid = UCSD_MAX(pid, 0);
    child.output = ends[0];
    return child;
}

bool ucsd_child_has_ended(ucsd_child_t *child)
{
    siginfo_t event = {0};

    /* Until it is reaped, the number of its group cannot be given to another. */
    if (child->pid != 0 &&
        (waitid(P_PID, (id_t)child->pid, &event, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         event.si_pid != 0)) {
        if (event.si_pid != 0) {
            kill(-child->pid, SIGKILL);
            waitpid(child->pid, &child->status, 0);
        }
        child->pid = 0;
    }
    return child->pid == 0;
}

void ucsd_pause(ucsd_time_t duration)
{
    struct timespec left = ucsd_time_left(ucsd_deadline(duration));

    nanosleep(&left, NULL);
}

static void await_all(const ucsd_list_t *children, ucsd_time_t patience, int signo)
{
    ucsd_time_t deadline = ucsd_deadline(patience);
    char discarded[4096];

    UCSD_FOR_EACH (ucsd_child_t, child, children) {
        if (signo != 0 && !ucsd_child_has_ended(child)) {
            kill(child->pid, signo);
        }
    }
    UCSD_FOR_EACH (ucsd_child_t, child, children) {
        while (!ucsd_child_has_ended(child) && ucsd_now() < deadline) {
            if (read(child->output, discarded, sizeof(discarded)) <= 0) {
                ucsd_pause(POLL_INTERVAL);
            }
        }
    }
}

void ucsd_children_stop(const ucsd_list_t *children, ucsd_time_t grace)
{
    await_all(children, grace, 0);
    await_all(children, TERM_PATIENCE, SIGTERM);
    await_all(children, UCSD_SECOND, SIGKILL);
    UCSD_FOR_EACH (ucsd_child_t, child, children) {
        ucsd_close(child->output);
        child->output = -1;
    }
}

char *ucsd_program_run(const ucsd_program_t *program, ucsd_time_t patience, int *status_p,
                       ucsd_arena_t *arena)
{
    ucsd_child_t child = ucsd_child_start(program);
    ucsd_time_t deadline = ucsd_deadline(UCSD_MIN(patience, (ucsd_time_t)INT_MAX - 1));
    ucsd_list_t chunks = {0};
    char chunk[4096];

    for (ssize_t count = -1; count != 0 && child.output >= 0 && ucsd_now() < deadline;) {
        poll(&(struct pollfd){.fd = child.output, .events = POLLIN}, 1,
             (int)(deadline - ucsd_now()) + 1);
        if ((count = read(child.output, chunk, sizeof(chunk))) > 0) {
            ucsd_list_add(&chunks, arena, ucsd_strf(arena, "%.*s", (int)count, chunk));
        }
    }
    ucsd_children_stop(&(ucsd_list_t){(void *[]){&child}, 1}, UCSD_SECOND);
    *status_p = child.status;
    return ucsd_list_join(&chunks, arena, "");
}

char *ucsd_program_output(const ucsd_program_t *program, ucsd_arena_t *arena)
{
    int status;
    char *output = ucsd_program_run(program, QUERY_PATIENCE, &status, arena);

    return status == 0 ? output : NULL;
}

int ucsd_shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
