#include "job/forwarder.h"

#include "capture/processes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* For a scheduler to get from one process of the job to the next. */
#define SENDER_PATIENCE 200

/* For a witness that has been woken to get a processor. */
#define WITNESS_PATIENCE (2 * UCSD_SECOND)
#define WITNESS_TICK     10

#define WITNESS_NAME "sig-witness"

/*
 * `pkill ucs-debug` must miss the witness, as it misses the command. `pkill -f mpirun` must hit
 * all three. So its command line keeps the command's, and loses what comes before.
 */
static void rename_witness(char *const *argv)
{
    char *start = program_invocation_name;
    size_t room = argv[0] > start ? (size_t)(argv[0] - start) : 0;

    prctl(PR_SET_NAME, WITNESS_NAME);
    if (room >= sizeof(WITNESS_NAME)) {
        memset(start, ' ', room);
        memcpy(start, WITNESS_NAME, sizeof(WITNESS_NAME) - 1);
    }
}

static UCSD_NORETURN void become_witness(int output, pid_t parent, char *const *argv)
{
    sigset_t all;
    siginfo_t info;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rename_witness(argv);
    for (int fd = 0; fd < output; fd++) {
        close(fd); /* the job's streams are among these */
    }

    sigfillset(&all);
    while (getppid() == parent) {
        if (sigwaitinfo(&all, &info) > 0) {
            ucsd_noted_signal_t noted = {.signo = info.si_signo, .sender = info.si_pid};

            ucsd_write_all(output, &noted, sizeof(noted));
        }
    }
    _exit(EXIT_SUCCESS);
}

void ucsd_forwarder_start(ucsd_forwarder_t *forwarder, pid_t command, char *const *argv)
{
    pid_t parent = getpid();
    int ends[2];

    *forwarder = (ucsd_forwarder_t){.command = command, .witness_fd = -1};
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return;
    }

    pid_t witness = fork();
    if (witness == 0) {
        become_witness(ends[1], parent, argv);
    }
    close(ends[1]);
    forwarder->witness = UCSD_MAX(witness, 0);
    forwarder->witness_fd = ends[0];
}

static void dismiss_witness(ucsd_forwarder_t *forwarder)
{
    if (forwarder->witness != 0) {
        kill(forwarder->witness, SIGKILL);
        waitpid(forwarder->witness, NULL, 0);
    }
    ucsd_close(forwarder->witness_fd);
    forwarder->witness = 0;
    forwarder->witness_fd = -1;
}

void ucsd_forwarder_stop(ucsd_forwarder_t *forwarder)
{
    dismiss_witness(forwarder);
    *forwarder = (ucsd_forwarder_t){.witness_fd = -1};
}

static void remove_at(ucsd_signal_queue_t *queue, size_t index)
{
    queue->count--;
    memmove(&queue->items[index], &queue->items[index + 1],
            (queue->count - index) * sizeof(*queue->items));
}

static bool is_stop_signal(int signo)
{
    return signo == SIGTSTP || signo == SIGTTIN || signo == SIGTTOU;
}

static void pass_on_oldest(ucsd_forwarder_t *forwarder)
{
    const ucsd_noted_signal_t oldest = forwarder->held.items[0];

    remove_at(&forwarder->held, 0);
    if (oldest.has_value) {
        sigqueue(forwarder->command, oldest.signo, (union sigval){.sival_ptr = oldest.value});
    } else {
        kill(forwarder->command, oldest.signo);
    }
    if (oldest.signo == SIGCONT && forwarder->witness != 0) {
        kill(forwarder->witness, SIGCONT);
    }
}

/* As in the kernel, a SIGCONT and a signal that stops cancel whichever is still pending. */
static void note_job_control(ucsd_forwarder_t *forwarder, int signo)
{
    if (signo != SIGCONT && !is_stop_signal(signo)) {
        return;
    }
    forwarder->stop_signal = signo == SIGCONT ? 0 : signo;
    for (size_t i = forwarder->held.count; i-- > 0;) {
        int earlier = forwarder->held.items[i].signo;

        if (signo == SIGCONT ? is_stop_signal(earlier) : earlier == SIGCONT) {
            remove_at(&forwarder->held, i);
        }
    }
}

void ucsd_forwarder_take(ucsd_forwarder_t *forwarder, const struct signalfd_siginfo *info)
{
    int signo = (int)info->ssi_signo;

    /* Our own writes and our own CPU time can raise signals too. */
    if (forwarder->command == 0 || signo == SIGCHLD || (pid_t)info->ssi_pid == getpid() ||
        (signo == SIGXCPU && info->ssi_code == SI_KERNEL)) {
        return;
    }

    note_job_control(forwarder, signo);
    if (forwarder->held.count == UCSD_SIGNAL_QUEUE_SIZE) {
        pass_on_oldest(forwarder);
    }
    forwarder->held.items[forwarder->held.count++] =
        (ucsd_noted_signal_t){.signo = signo,
                              .sender = (pid_t)info->ssi_pid,
                              .has_value = info->ssi_code == SI_QUEUE,
                              .value = (void *)info->ssi_ptr,
                              .expiry = ucsd_deadline(SENDER_PATIENCE)};
}

static void hear_witness(ucsd_forwarder_t *forwarder)
{
    ucsd_signal_queue_t *witnessed = &forwarder->witnessed;
    ucsd_noted_signal_t noted;
    ssize_t count;

    while ((count = read(forwarder->witness_fd, &noted, sizeof(noted))) == sizeof(noted)) {
        if (witnessed->count == UCSD_SIGNAL_QUEUE_SIZE) {
            remove_at(witnessed, 0);
        }
        noted.expiry = ucsd_deadline(SENDER_PATIENCE);
        if (noted.sender != getpid()) {
            witnessed->items[witnessed->count++] = noted;
        }
    }
    if (count == 0) {
        dismiss_witness(forwarder);
    }
}

/*
 * Returns whether we had it too. A signal that is not real-time merges with those of its kind that
 * are pending, so then one of the witness's stands for all that we hold. The sender is not
 * compared: a script may signal each process with a kill(1) of its own.
 */
static bool drop_held(ucsd_signal_queue_t *held, int signo)
{
    bool has_dropped = false;

    for (size_t i = held->count; i-- > 0 && !(has_dropped && signo >= SIGRTMIN);) {
        if (held->items[i].signo == signo) {
            remove_at(held, i);
            has_dropped = true;
        }
    }
    return has_dropped;
}

/* timeout(1) and shells make a group of their own. In our place, that would be the one we lead. */
static bool has_left_our_group(pid_t command)
{
    return getpgrp() == getpid() && getpgid(command) == command;
}

static void drop_witnessed(ucsd_forwarder_t *forwarder)
{
    ucsd_signal_queue_t *witnessed = &forwarder->witnessed;

    for (size_t i = witnessed->count; i-- > 0;) {
        int signo = witnessed->items[i].signo;

        if (drop_held(&forwarder->held, signo)) {
            remove_at(witnessed, i);
            if (has_left_our_group(forwarder->command)) {
                kill(-forwarder->command, signo);
            }
        } else if (ucsd_now() >= witnessed->items[i].expiry) {
            remove_at(witnessed, i);
        }
    }
}

/* It sleeps unless it has something to tell. */
static bool is_witness_awake(const ucsd_forwarder_t *forwarder)
{
    if (forwarder->witness == 0) {
        return false;
    }

    char state = ucsd_process_state(forwarder->witness, NULL);
    return state == 'R' || state == 'D';
}

ucsd_time_t ucsd_forwarder_pump(ucsd_forwarder_t *forwarder, bool has_witness_spoken)
{
    const ucsd_signal_queue_t *held = &forwarder->held;
    ucsd_time_t now = ucsd_now();
    ucsd_time_t grace = held->count > 0 && is_witness_awake(forwarder) ? WITNESS_PATIENCE : 0;

    if (has_witness_spoken || held->count > 0) {
        hear_witness(forwarder);
    }
    drop_witnessed(forwarder);
    while (held->count > 0 && now >= held->items[0].expiry + grace) {
        pass_on_oldest(forwarder);
    }
    if (held->count > 0) {
        return UCSD_MAX(held->items[0].expiry, now + WITNESS_TICK);
    }
    return forwarder->witnessed.count > 0 ? forwarder->witnessed.items[0].expiry : UCSD_NEVER;
}

void ucsd_forwarder_follow_stop(ucsd_forwarder_t *forwarder)
{
    int signo = forwarder->stop_signal;
    sigset_t signals;

    /* Whoever stops the command alone will continue it alone, and would leave us stopped. */
    if (signo == 0 || forwarder->held.count > 0 ||
        ucsd_process_state(forwarder->command, NULL) != 'T' || sigpending(&signals) != 0 ||
        sigismember(&signals, SIGCONT)) {
        return;
    }

    forwarder->stop_signal = 0;
    sigemptyset(&signals);
    sigaddset(&signals, signo);
    signal(signo, SIG_DFL);
    raise(signo);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}
