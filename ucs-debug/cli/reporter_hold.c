/*
 * Holding a failing rank: it waits for its reporter, so the reporter stays until a collector has
 * taken its record and lets it go. No signal goes to the rank, and nothing is written to a disk.
 */
#include "cli/reporter.h"
#include "job/node.h"
#include "model/json.h"
#include "model/trace.h"
#include "protocol/environment.h"
#include "protocol/marks.h"
#include "remote/os.h"
#include "signal/spawn.h"

#include <sys/mman.h>

#define TICK              200
#define SNAPSHOT_PATIENCE (5 * UCSD_SECOND)

/* A launcher may tear the line, so it is said again, a few times and ever later. */
#define FIRST_REPEAT (3 * UCSD_SECOND)
#define REPEAT_LIMIT (10 * UCSD_SECOND)

static sigset_t releasing_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, UCSD_RELEASE_SIGNAL);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

static bool offer(ucsd_record_t *record)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = memfd_create("record", MFD_CLOEXEC);
    sigset_t signals = releasing_signals();

    return fd >= 0 && ucsd_record_write(record, fd) &&
           sigprocmask(SIG_BLOCK, &signals, NULL) == 0 && dup3(fd, UCSD_FD_OFFER, O_CLOEXEC) >= 0;
}

/* The rank has every signal blocked, and whoever asks it to end should not have to wait. */
static bool wait_for_release(pid_t rank, ucsd_time_t deadline)
{
    sigset_t signals = releasing_signals();
    char pending[32];

    while (ucsd_now() < deadline) {
        struct timespec left = ucsd_time_left(UCSD_MIN(deadline, ucsd_deadline(TICK)));

        ucsd_linux_status(rank, "ShdPnd:", pending, sizeof(pending));
        if ((strtoull(pending, NULL, 16) & (UCSD_SIGNAL_BIT(SIGINT) | UCSD_SIGNAL_BIT(SIGTERM))) !=
                0 ||
            sigtimedwait(&signals, NULL, &left) > 0) {
            return true;
        }
    }
    return false;
}

void ucsd_offer_snapshot(ucsd_record_t *record)
{
    if (offer(record)) {
        wait_for_release(record->identity.pid, ucsd_deadline(SNAPSHOT_PATIENCE));
    }
}

static void announce(ucsd_output_t *output, const ucsd_record_t *record, ucsd_role_t role,
                     ucsd_time_t hold)
{
    ucsd_output_line(
        output, "%s" UCSD_MARK_START "%s:%c %s %d %d %c %ld %lx %s}",
        hold > 0 ? "Waiting for ucs-debug run" : "End of report", getenv(UCSD_TOKEN_VARIABLE) ?: "",
        UCSD_MARK_END, getenv(UCSD_LAUNCHER_VARIABLE) ?: "0", record->identity.size, record->kind,
        role, hold,
        ucsd_failure_signature(ucsd_record_trace(record), record->kind, record->cause.name, false),
        record->cause.name ?: "-");
}

void ucsd_tell_run(ucsd_record_t *record, const ucsd_request_t *request, ucsd_role_t role,
                   ucsd_output_t *output)
{
    bool holds = ucsd_request_is_fatal(request) &&
                 (role == UCSD_ROLE_RANK || role == UCSD_ROLE_ALONE) &&
                 request->config.hold_timeout > 0 && !output->is_stuck && offer(record) &&
                 ucsd_write_all(UCSD_FD_RESPONSE, "", 1);
    ucsd_time_t hold = holds ? request->config.hold_timeout : 0;
    ucsd_time_t deadline = ucsd_deadline(hold);

    announce(output, record, role, hold);
    for (ucsd_time_t pause = FIRST_REPEAT; holds && !output->is_stuck; pause *= 2) {
        if (wait_for_release(record->identity.pid,
                             pause > REPEAT_LIMIT ? deadline
                                                  : UCSD_MIN(deadline, ucsd_deadline(pause)))) {
            return;
        }
        if (ucsd_now() >= deadline) {
            ucsd_output_line(output, "No word from ucs-debug run within UCS_HOLD_TIMEOUT");
            return;
        }
        announce(output, record, role, hold);
    }
}
