#include "job/supervisor.h"

#include "job/gather.h"
#include "job/investigator.h"
#include "job/relay.h"
#include "protocol/asks.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* More than a pipe can hold, so that a writer which outlives the job cannot keep us here. */
#define DRAIN_MAX ((size_t)4 << 20)

static ucsd_relay_t relays[2]; /* stdout, then stderr unless it goes to the same place */
static size_t relay_count;
static ucsd_watcher_t watcher;
static ucsd_journal_t journal;
static ucsd_brief_t brief;
static int doorbell = -1;
static volatile pid_t job;
static volatile pid_t investigator;
static volatile sig_atomic_t was_interrupted;
static volatile sig_atomic_t had_unheard_launch;

static void forward(int signo, siginfo_t *info, void *context)
{
    UCSD_KEEP_ERRNO();

    (void)context;
    if (signo == SIGWINCH) {
        for (size_t i = 0; i < relay_count; i++) {
            ucsd_relay_copy_window_size(&relays[i]);
        }
    }

    /* The terminal signals the job too, and mpirun takes a second Ctrl-C as "abandon the ranks". */
    bool is_for_us_alone = ucsd_signal_was_sent(info) || signo == SIGALRM ||
                           (signo == SIGHUP && getsid(0) == getpid());
    if (is_for_us_alone && signo != SIGCHLD && job > 0) {
        kill(job, signo);
    }
    if (signo == SIGINT || signo == SIGTERM || signo == SIGHUP) {
        was_interrupted = true;
        if (is_for_us_alone && investigator > 0) {
            kill(investigator, signo);
        }
    }
    if (signo == SIGCHLD && info->si_code == SI_QUEUE &&
        info->si_value.sival_int == UCSD_UNHEARD_SIGNAL_VALUE) {
        had_unheard_launch = true;
    }
    if (signo == SIGTSTP) {
        raise(SIGSTOP);
    }
}

static void take_signals(void)
{
    static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGABRT, SIGUSR1,
                                    SIGUSR2, SIGALRM, SIGTERM,  SIGCONT, SIGTSTP,
                                    SIGURG,  SIGXCPU, SIGWINCH, SIGPWR,  SIGCHLD};
    const struct sigaction action = {.sa_sigaction = forward,
                                     .sa_flags = SA_SIGINFO | SA_NOCLDSTOP};

    for (size_t i = 0; i < UCSD_COUNT(forwarded); i++) {
        sigaction(forwarded[i], &action, NULL);
    }
    for (int signo = SIGRTMIN; signo <= SIGRTMAX; signo++) {
        sigaction(signo, &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool streams_are_joined(void)
{
    struct stat out;
    struct stat err;

    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

static pid_t start_job(char *const *argv, const char *library, const sigset_t *mask)
{
    pid_t parent = getpid();

    /* If it stayed ignored, the job's status would be thrown away. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child != 0) {
        return child;
    }

    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that we cannot forward */
    if (getppid() != parent) {
        _exit(EXIT_FAILURE);
    }
    dup2(relays[0].job_end, STDOUT_FILENO);
    dup2(relays[relay_count - 1].job_end, STDERR_FILENO);
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, mask, NULL);
    _exit(ucsd_launch(argv[0], argv, library));
}

/* It must not keep the job's streams open, nor pass on signals that we pass on already. */
static UCSD_NORETURN void become_investigator(int bell)
{
    sigset_t none;

    job = 0;
    for (int signo = 1; signo <= SIGRTMAX; signo++) {
        struct sigaction action;

        if (sigaction(signo, NULL, &action) == 0 && action.sa_sigaction == forward) {
            bool is_its_own = signo == SIGCHLD || signo == SIGINT || signo == SIGTERM ||
                              signo == SIGHUP || signo == SIGABRT || signo == SIGTSTP;
            signal(signo, is_its_own ? SIG_DFL : SIG_IGN);
        }
    }
    for (size_t i = 0; i < relay_count; i++) {
        ucsd_close(relays[i].source);
    }
    ucsd_catch_interruptions();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    brief.doorbell = bell;
    _exit(ucsd_investigate(&brief));
}

/* After the lines that led to it have been shown, so that a verdict follows them. */
static void alert_investigator(void)
{
    sigset_t all;
    sigset_t mask;
    int ends[2];

    if (journal.is_urgent && investigator == 0 && pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, &mask);
        investigator = fork();
        if (investigator == 0) {
            close(ends[1]);
            become_investigator(ends[0]);
        }
        sigprocmask(SIG_SETMASK, &mask, NULL);
        close(ends[0]);
        doorbell = ends[1];
    }
    if (journal.is_urgent) {
        ucsd_write_all(doorbell, "", 1);
        journal.is_urgent = false;
    }
}

/* Wait for output, or for a signal that @a mask lets in. Returns whether a stream is still open. */
static bool relay_once(const sigset_t *mask)
{
    struct pollfd sources[UCSD_COUNT(relays)];
    ucsd_time_t deadline = watcher.next_check;
    bool is_open = false;

    for (size_t i = 0; i < relay_count; i++) {
        sources[i] = (struct pollfd){.fd = relays[i].source, .events = POLLIN};
        deadline = relays[i].held > 0 ? UCSD_MIN(deadline, relays[i].held_until) : deadline;
    }

    struct timespec left = ucsd_time_left(deadline);
    ppoll(sources, relay_count, &left, mask);
    for (size_t i = 0; i < relay_count; i++) {
        ucsd_relay_pump(&relays[i], &watcher);
        is_open |= relays[i].source >= 0;
    }
    ucsd_watcher_check(&watcher, false);
    ucsd_relay_show_released(&relays[relay_count - 1], &watcher);
    return is_open;
}

static int relay_until_exit(void)
{
    sigset_t none;
    sigset_t child_only;
    int status = 0;

    sigemptyset(&none);
    sigemptyset(&child_only);
    sigaddset(&child_only, SIGCHLD);
    sigprocmask(SIG_SETMASK, &child_only, NULL);
    while (waitpid(job, &status, WNOHANG) == 0) {
        relay_once(&none);
        alert_investigator();
    }
    job = 0;
    sigprocmask(SIG_SETMASK, &none, NULL);
    return status;
}

static void drain(void)
{
    bool is_open = false;

    for (size_t i = 0; i < relay_count; i++) {
        for (size_t total = 0, count = 1; count > 0 && total < DRAIN_MAX; total += count) {
            count = ucsd_relay_pump(&relays[i], &watcher);
        }
        ucsd_relay_flush(&relays[i], &watcher);
        is_open |= relays[i].source >= 0;
    }
    ucsd_watcher_check(&watcher, true);
    ucsd_relay_show_released(&relays[relay_count - 1], &watcher);

    /* What the job left in the background keeps its output, without keeping the caller waiting. */
    if (is_open && fork() == 0) {
        close(STDIN_FILENO);
        ucsd_close(doorbell);
        journal = (ucsd_journal_t){.fd = -1, .is_open = true};
        while (relay_once(NULL)) {
        }
        _exit(EXIT_SUCCESS);
    }
}

/* Returns the investigator's outcome. A healthy run needs none. */
static int close_inquiry(int status)
{
    int outcome = 0;

    if (investigator > 0 || journal.size > 0 ||
        (status != 0 && (had_unheard_launch || WIFSIGNALED(status)))) {
        ucsd_journal_add(&journal, &(ucsd_event_t){.type = UCSD_EVENT_EXIT,
                                                   .status = status,
                                                   .was_interrupted = was_interrupted,
                                                   .had_unheard_launch = had_unheard_launch});
        alert_investigator();
        ucsd_close(doorbell);
    }
    while (investigator > 0 && waitpid(investigator, &outcome, 0) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(outcome)) {
        ucsd_warn("the job's report was lost: its process ended with signal %d", WTERMSIG(outcome));
    }
    return WEXITSTATUS(outcome);
}

int ucsd_supervise(char *const *argv, const char *library, const char *token,
                   const ucsd_config_t *config)
{
    sigset_t all;
    sigset_t mask;

    /* One pipe for both keeps the order of their lines. */
    relay_count = streams_are_joined() ? 1 : 2;
    for (size_t i = 0; i < relay_count; i++) {
        ucsd_relay_open(&relays[i], STDOUT_FILENO + (int)i);
    }

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    job = start_job(argv, library, &mask);
    if (job < 0) {
        ucsd_warn("cannot start '%s': %s", argv[0], strerror(errno));
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < relay_count; i++) {
        ucsd_close(relays[i].job_end);
        relays[i].job_end = -1;
    }

    brief = (ucsd_brief_t){config, token, &journal, -1, getpid(), job};
    ucsd_watcher_init(&watcher, token, &journal);
    take_signals();

    int status = relay_until_exit();
    drain();

    int outcome = close_inquiry(status);
    if ((outcome & UCSD_OUTCOME_REPORTED) == 0) {
        ucsd_watcher_conclude(&watcher);
    }
    ucsd_watcher_release(&watcher);
    if ((outcome & UCSD_OUTCOME_ABORTED) != 0) {
        return UCSD_EXIT_HANG;
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
