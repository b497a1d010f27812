#include "debug/freeze.h"

#include "base/yama.h"
#include "signal/mask.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

static const int ending_signals[] = {SIGINT, SIGTERM};
static volatile sig_atomic_t was_interrupted;

bool ucsd_freeze_has_terminal(void)
{
    pid_t foreground;

    return syscall(SYS_ioctl, STDIN_FILENO, TIOCGPGRP, &foreground) == 0 &&
           foreground == syscall(SYS_getpgid, 0);
}

bool ucsd_freeze_is_futile(ucsd_output_t *output, const ucsd_request_t *request)
{
    bool is_dumpable = syscall(SYS_prctl, PR_GET_DUMPABLE, 0L, 0L, 0L, 0L) == 1;
    const char *obstacle = ucsd_debugger_obstacle(request->config.gdb_command, is_dumpable);

    if (obstacle != NULL) {
        ucsd_output_line(output, "Not freezing, since no debugger of yours could attach: %s",
                         obstacle);
    }
    if (obstacle != NULL && is_dumpable) {
        ucsd_output_line(output, "Try: " UCSD_CORE_ADVICE);
    }
    return obstacle != NULL;
}

static void add_command(ucsd_text_t *text, const ucsd_request_t *request)
{
    const char *debugger = request->config.gdb_command;
    char steps[UCSD_GDB_STEPS_MAX][UCSD_GDB_STEP_SIZE];
    size_t step_count = ucsd_focus_steps(&request->focus, steps);

    ucsd_text_add(text, "%s -p %d", debugger[0] != '\0' ? debugger : "gdb", request->identity.pid);
    for (size_t i = 0; i < step_count; i++) {
        ucsd_text_add(text, " -ex '%s'", steps[i]);
    }
}

void ucsd_freeze_announce(ucsd_output_t *output, const ucsd_request_t *request)
{
    char command[UCSD_LINE_MAX];
    char quoted[UCSD_LINE_MAX];
    ucsd_text_t text = ucsd_text_init(command, sizeof(command));

    add_command(&text, request);
    text = ucsd_text_init(quoted, sizeof(quoted));
    for (const char *at = command; *at != '\0'; at++) {
        ucsd_text_add(&text, "%s%c", strchr("\"$`\\", *at) != NULL ? "\\" : "", *at);
    }

    if (request->config.freeze_timeout == UCSD_NEVER) {
        ucsd_output_line(output, "Process frozen until SIGINT or SIGTERM. To attach a debugger:");
    } else {
        ucsd_output_line(
            output, "Process frozen for %ld s, or until SIGINT or SIGTERM. To attach a debugger:",
            (request->config.freeze_timeout + UCSD_SECOND - 1) / UCSD_SECOND);
    }
    ucsd_output_line(output, "  on this node:      %s", command);
    ucsd_output_line(output, "  from another node: ssh -t %s \"%s\"", request->identity.host,
                     quoted);
    if (ucsd_freeze_has_terminal()) {
        ucsd_output_line(output, "  here:              press Enter");
    }
}

static void interrupt(int signo)
{
    (void)signo;
    was_interrupted = true;
}

static bool wait_for_event(ucsd_time_t deadline, bool watches_terminal)
{
    ucsd_sigset_t mask = ~(UCSD_SIGNAL_BIT(SIGINT) | UCSD_SIGNAL_BIT(SIGTERM));
    struct pollfd terminal = {.fd = watches_terminal ? STDIN_FILENO : -1, .events = POLLIN};
    char key;

    while (!was_interrupted && ucsd_now() < deadline) {
        struct timespec left = ucsd_time_left(deadline);

        if (syscall(SYS_ppoll, &terminal, 1L, &left, &mask, sizeof(mask)) <= 0) {
            continue;
        }
        if (ucsd_read_all(terminal.fd, &key, 1) != 1) {
            terminal.fd = -1;
        } else if (key == '\n' || key == '\r') {
            return true;
        }
    }
    return false;
}

bool ucsd_freeze_wait(ucsd_time_t deadline, bool watches_terminal)
{
    static const struct sigaction action = {.sa_handler = interrupt};
    ucsd_kernel_action_t previous[UCSD_COUNT(ending_signals)];

    was_interrupted = false;
    for (size_t i = 0; i < UCSD_COUNT(ending_signals); i++) {
        ucsd_kernel_sigaction(ending_signals[i], NULL, &previous[i]);
        ucsd_libc_sigaction(ending_signals[i], &action, NULL);
    }

    bool wants_debugger = wait_for_event(deadline, watches_terminal);
    for (size_t i = 0; i < UCSD_COUNT(ending_signals); i++) {
        ucsd_kernel_sigaction(ending_signals[i], &previous[i], NULL);
    }
    return wants_debugger;
}
