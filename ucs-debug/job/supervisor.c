#include "job/supervisor.h"

#include "job/forwarder.h"
#include "job/gather.h"
#include "job/spool.h"
#include "job/streams.h"
#include "protocol/asks.h"
#include "protocol/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* A command that ends sooner, and well, needs no investigator. */
#define INVESTIGATOR_DELAY UCSD_SECOND

/* Longer than it takes to end a job that is hung. */
#define INVESTIGATOR_PATIENCE (20 * UCSD_SECOND)

/* A signal to the whole job ends a script at once, and its launcher only after the ranks. */
#define LAUNCHER_PATIENCE UCSD_SECOND

/* How often a stdout that is a file is read, once the job is in trouble. */
#define FILE_TICK 200

typedef struct {
    pid_t pid; /* 0 while it does not run */
    ucsd_time_t starts_at;
    int wakeup_fd;
    int output;            /* its stderr, unless that is a terminal; or -1 */
    uint64_t journal_size; /* when it was last woken */
    int status;
} investigator_t;

typedef struct {
    ucsd_run_t run;
    bool has_exited; /* the command */
    int status;
    bool was_interrupted;
    int signal_fd;
    ucsd_forwarder_t forwarder;
    ucsd_streams_t streams;
    ucsd_watcher_t watcher;
    ucsd_journal_t journal;
    investigator_t investigator;
} supervisor_t;

static bool is_interruption(int signo)
{
    return signo == SIGINT || signo == SIGTERM || signo == SIGHUP;
}

static pid_t start_command(const ucsd_streams_t *streams, const ucsd_supervised_t *command,
                           const sigset_t *mask)
{
    pid_t parent = getpid();

    /* If it stayed ignored, the job's status would be thrown away. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child != 0) {
        return child;
    }

    prctl(PR_SET_PDEATHSIG, SIGKILL); /* which we cannot pass on */
    if (getppid() != parent) {
        _exit(EXIT_FAILURE);
    }
    ucsd_streams_adopt(streams);
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, mask, NULL);
    _exit(ucsd_launch(command->program, command->argv, command->library));
}

/* It must not keep the job's streams open, nor be ended or stopped by what is meant for the job. */
static UCSD_NORETURN void become_investigator(supervisor_t *self, int wakeup_fd, int output)
{
    sigset_t none;

    for (int signo = 1; signo <= SIGRTMAX; signo++) {
        bool is_its_own = is_interruption(signo) || signo == SIGCHLD || signo == UCSD_DISMISSAL;

        signal(signo, is_its_own ? SIG_DFL : SIG_IGN);
    }
    for (size_t i = 0; i < self->streams.relay_count; i++) {
        ucsd_close(self->streams.relays[i].source);
    }
    if (output >= 0) {
        dup2(output, STDERR_FILENO);
    }
    ucsd_catch_interruptions();
    ucsd_catch_dismissal();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    self->run.wakeup_fd = wakeup_fd;
    _exit(ucsd_investigate(&self->run));
}

/* What it prints joins our queue, so that a paused pager neither stalls nor loses a verdict. */
static void start_investigator(supervisor_t *self)
{
    investigator_t *investigator = &self->investigator;
    int output[2] = {-1, -1};
    int wakeup[2];

    investigator->starts_at = UCSD_NEVER;
    if (pipe2(wakeup, O_CLOEXEC | O_NONBLOCK) != 0) {
        return;
    }
    if (self->streams.job_ends[STDERR_FILENO] >= 0 && !isatty(STDERR_FILENO) &&
        pipe2(output, O_CLOEXEC) == 0) {
        fcntl(output[0], F_SETFL, O_NONBLOCK);
    }

    pid_t pid = fork();
    if (pid == 0) {
        close(wakeup[1]);
        ucsd_close(output[0]);
        become_investigator(self, wakeup[0], output[1]);
    }
    close(wakeup[0]);
    ucsd_close(output[1]);
    investigator->pid = UCSD_MAX(pid, 0);
    investigator->wakeup_fd = wakeup[1];
    investigator->output = output[0];
}

/* After the lines that led to an event have been shown, so that a verdict follows them. */
static void wake_investigator(supervisor_t *self)
{
    investigator_t *investigator = &self->investigator;

    if (investigator->starts_at != UCSD_NEVER &&
        (self->journal.has_trouble || ucsd_now() >= investigator->starts_at)) {
        start_investigator(self);
    }
    if (investigator->pid != 0 && investigator->journal_size != self->journal.size) {
        ucsd_write_all(investigator->wakeup_fd, "", 1);
        investigator->journal_size = self->journal.size;
    }
}

static void hear_investigator(supervisor_t *self)
{
    investigator_t *investigator = &self->investigator;
    char bytes[65536];
    ssize_t count;

    while ((count = read(investigator->output, bytes, sizeof(bytes))) > 0) {
        ucsd_sink_write(&self->streams.relays[0].sink, bytes, (size_t)count);
    }
    if (count == 0) {
        close(investigator->output);
        investigator->output = -1;
    }
}

static void reap(supervisor_t *self)
{
    investigator_t *investigator = &self->investigator;

    if (!self->has_exited && waitpid(self->run.command, &self->status, WNOHANG) > 0) {
        self->has_exited = true;
        ucsd_forwarder_stop(&self->forwarder);
    }
    if (investigator->pid != 0 && waitpid(investigator->pid, &investigator->status, WNOHANG) > 0) {
        investigator->pid = 0;
        hear_investigator(self);
    }
}

static void take_signal(supervisor_t *self, const struct signalfd_siginfo *info)
{
    int signo = (int)info->ssi_signo;

    if (signo == SIGCHLD) {
        ucsd_journal_catch_up(&self->journal);
        reap(self);
    } else if (signo == SIGWINCH) {
        for (size_t i = 0; i < self->streams.relay_count; i++) {
            if (self->streams.relays[i].is_terminal) {
                ucsd_terminal_match_size(&self->streams.relays[i].terminal);
            }
        }
    } else if (is_interruption(signo)) {
        self->was_interrupted = true;
        if (self->investigator.pid != 0) {
            kill(self->investigator.pid, signo);
        }
    }
    ucsd_forwarder_take(&self->forwarder, info);
}

static void take_signals(supervisor_t *self)
{
    struct signalfd_siginfo info;

    while (read(self->signal_fd, &info, sizeof(info)) == sizeof(info)) {
        take_signal(self, &info);
    }
}

static void check_reports(supervisor_t *self, bool has_job_ended)
{
    ucsd_watcher_check(&self->watcher, has_job_ended);
    if (self->streams.relay_count > 0) {
        ucsd_relay_show_released(&self->streams.relays[0]);
    }
}

/* Wait for the next thing to happen, at most until @a deadline. Returns the next such deadline. */
static ucsd_time_t serve(supervisor_t *self, ucsd_time_t deadline)
{
    enum {
        SIGNALS,
        WITNESS,
        INVESTIGATOR,
        STREAMS
    };
    struct pollfd events[STREAMS + UCSD_STREAMS_POLL_COUNT] = {
        [SIGNALS] = {.fd = self->signal_fd, .events = POLLIN},
        [WITNESS] = {.fd = self->forwarder.witness_fd, .events = POLLIN},
        [INVESTIGATOR] = {.fd = self->investigator.output, .events = POLLIN}};
    ucsd_time_t streams_deadline = ucsd_streams_prepare_poll(&self->streams, events + STREAMS);

    deadline = UCSD_MIN(UCSD_MIN(deadline, streams_deadline),
                        UCSD_MIN(self->watcher.next_check, self->investigator.starts_at));
    struct timespec left = ucsd_time_left(deadline);
    ppoll(events, UCSD_COUNT(events), &left, NULL);

    if (events[SIGNALS].revents != 0) {
        take_signals(self);
    }
    ucsd_streams_pump(&self->streams);
    check_reports(self, false);
    if (events[INVESTIGATOR].revents != 0) {
        hear_investigator(self);
    }

    deadline = ucsd_forwarder_pump(&self->forwarder, events[WITNESS].revents != 0);
    if (self->journal.has_trouble && self->streams.file >= 0) {
        ucsd_streams_read_file(&self->streams);
        deadline = UCSD_MIN(deadline, ucsd_deadline(FILE_TICK));
    }
    ucsd_forwarder_follow_stop(&self->forwarder);
    return deadline;
}

static void serve_until_exit(supervisor_t *self)
{
    for (ucsd_time_t deadline = UCSD_NEVER; !self->has_exited;) {
        wake_investigator(self);
        deadline = serve(self, deadline);
    }
    for (ucsd_time_t deadline = ucsd_deadline(LAUNCHER_PATIENCE);
         self->was_interrupted && self->journal.nested_count > 0 && ucsd_now() < deadline;) {
        wake_investigator(self);
        serve(self, deadline);
    }
    ucsd_streams_drain(&self->streams);
    check_reports(self, true);
    if (self->status != 0) {
        ucsd_streams_read_file(&self->streams);
    }
}

/* Returns the investigator's outcome. */
static int close_inquiry(supervisor_t *self)
{
    investigator_t *investigator = &self->investigator;

    ucsd_journal_catch_up(&self->journal);
    self->journal.has_trouble |= ucsd_spool_exists(self->run.spool);

    /* A failure may have left no event: the command was killed, or only saved records tell. */
    bool may_have_failed =
        self->status != 0 && (WIFSIGNALED(self->status) || self->journal.size > 0);
    if (may_have_failed && investigator->starts_at != UCSD_NEVER) {
        investigator->starts_at = 0;
    }
    ucsd_journal_add(&self->journal, &(ucsd_event_t){.type = UCSD_EVENT_EXIT,
                                                     .time = ucsd_wall_time(),
                                                     .status = self->status,
                                                     .was_interrupted = self->was_interrupted});
    wake_investigator(self);
    investigator->starts_at = UCSD_NEVER;
    ucsd_close(investigator->wakeup_fd); /* which ends it even if the journal was full */

    /* Neither a probe nor a /proc that blocks may keep the caller of a healthy job waiting. */
    ucsd_time_t deadline = UCSD_NEVER;
    if (investigator->pid != 0 && !self->journal.has_trouble) {
        kill(investigator->pid, UCSD_DISMISSAL);
        deadline = self->status == 0 ? ucsd_deadline(INVESTIGATOR_PATIENCE) : UCSD_NEVER;
    }
    while (investigator->pid != 0 && ucsd_now() < deadline) {
        serve(self, deadline);
    }
    if (investigator->pid != 0) {
        kill(investigator->pid, SIGKILL);
    }
    if (WIFSIGNALED(investigator->status)) {
        ucsd_warn("the job's report was lost: its process ended with signal %d",
                  WTERMSIG(investigator->status));
    }
    return WEXITSTATUS(investigator->status);
}

/*
 * Wait for a slow reader, unless the user has had enough. What is left then, and what the job has
 * left running in the background, gets a process of its own, so that the caller need not wait.
 */
static void finish_output(supervisor_t *self)
{
    bool is_in_a_hurry = self->was_interrupted && WIFSIGNALED(self->status);

    self->was_interrupted = false;
    while (!is_in_a_hurry && !ucsd_streams_flush(&self->streams, self->signal_fd)) {
        take_signals(self);
        is_in_a_hurry = self->was_interrupted;
    }
    if (ucsd_streams_are_busy(&self->streams) && fork() == 0) {
        close(STDIN_FILENO);
        self->journal = (ucsd_journal_t){.fd = -1};
        while (ucsd_streams_are_busy(&self->streams)) {
            serve(self, UCSD_NEVER);
        }
        _exit(EXIT_SUCCESS);
    }
}

/* A core of ours would be of no use, and might replace the command's. */
static void die_by(int signo)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, signo);
    prctl(PR_SET_DUMPABLE, 0);
    signal(signo, SIG_DFL);
    raise(signo);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

static int end_like(const ucsd_supervised_t *command, int status)
{
    if (WIFSIGNALED(status) && (command->stands_in || WTERMSIG(status) == SIGINT)) {
        die_by(WTERMSIG(status));
    }
    return ucsd_shell_status(status);
}

static bool start(supervisor_t *self, const ucsd_supervised_t *command)
{
    const ucsd_launcher_t *launcher = ucsd_launcher_of_command(command->program, command->argv);
    pid_t owner = self->journal.owner;
    bool has_own_log = owner != 0 && !ucsd_is_relayed_by(owner, STDERR_FILENO);
    sigset_t all;
    sigset_t mask;

    ucsd_watcher_init(&self->watcher, self->run.token, &self->journal);
    ucsd_streams_open(&self->streams, &self->watcher);

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    self->signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    pid_t child = self->signal_fd >= 0 ? start_command(&self->streams, command, &mask) : -1;
    if (child < 0) {
        ucsd_warn("cannot start '%s': %s", command->argv[0], strerror(errno));
        return false;
    }
    ucsd_forwarder_start(&self->forwarder, child, command->argv);
    ucsd_streams_hand_over(&self->streams);

    self->run.journal = &self->journal;
    self->run.pid = getpid();
    self->run.command = child;
    self->investigator = (investigator_t){.starts_at = UCSD_NEVER, .wakeup_fd = -1, .output = -1};
    if (launcher != NULL) {
        ucsd_journal_add_launch(&self->journal,
                                (ucsd_event_t){.identity.pid = child,
                                               .launcher = launcher,
                                               .is_nested = owner != 0,
                                               .has_own_log = has_own_log},
                                command->argv);
    }
    return true;
}

int ucsd_supervise(const ucsd_supervised_t *command, const ucsd_run_t *run)
{
    static supervisor_t self; /* too large for a small stack */
    const ucsd_config_t *config = run->config;
    char address[32];

    unsetenv(UCSD_WATCHING_VARIABLE);
    if (config->hang_timeout != UCSD_NEVER && config->hang_timeout != 0) {
        setenv(UCSD_WATCHING_VARIABLE, "1", 1);
    }
    self.run = *run;
    self.run.argv = command->argv;
    self.run.started = ucsd_wall_time();
    ucsd_journal_open(&self.journal, run->token);
    snprintf(address, sizeof(address), "%d %d", getpid(), self.journal.fd);
    setenv(UCSD_RUN_VARIABLE, address, 1);
    if (!start(&self, command)) {
        return EXIT_FAILURE;
    }
    self.investigator.starts_at = ucsd_deadline(INVESTIGATOR_DELAY);
    serve_until_exit(&self);

    int outcome = close_inquiry(&self);
    finish_output(&self);
    if ((outcome & UCSD_OUTCOME_REPORTED) == 0) {
        ucsd_watcher_conclude(&self.watcher);
    }
    ucsd_watcher_release(&self.watcher);
    return (outcome & UCSD_OUTCOME_ABORTED) != 0 ? UCSD_EXIT_HANG : end_like(command, self.status);
}

int ucsd_supervise_for(const ucsd_supervised_t *command, const ucsd_journal_t *journal,
                       const char *token)
{
    static supervisor_t self;

    self.run.token = token;
    self.journal = *journal;
    if (!start(&self, command)) {
        return EXIT_FAILURE;
    }
    serve_until_exit(&self);
    ucsd_journal_add(&self.journal, &(ucsd_event_t){.type = UCSD_EVENT_LAUNCH_END,
                                                    .time = ucsd_wall_time(),
                                                    .identity.pid = self.run.command,
                                                    .status = self.status});
    finish_output(&self);
    ucsd_watcher_release(&self.watcher);
    return end_like(command, self.status);
}
