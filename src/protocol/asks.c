#include "protocol/asks.h"

#include "base/text.h"

#include <signal.h>

/* The lowest bit of a notice is is_heard, and the next seven are the launcher's index plus 1. */
#define NOTICE_TAG  0x75637300
#define NOTICE_BITS 0xff

void ucsd_watchdog_name_write(char name[16], ucsd_time_t idle)
{
    /* Rounded up, so that a rank which has reached its time-out never seems to be short of it. */
    ucsd_format(name, 16, UCSD_WATCHDOG_NAME "%ld",
                (UCSD_MIN(idle, UCSD_IDLE_BUSY) + UCSD_IDLE_UNIT - 1) / UCSD_IDLE_UNIT);
}

ucsd_time_t ucsd_watchdog_name_read(const char *rest)
{
    uint64_t units;

    return ucsd_parse_number(&rest, 10, &units) ? (ucsd_time_t)units * UCSD_IDLE_UNIT : 0;
}

void ucsd_launch_notice_send(pid_t run, ucsd_launch_notice_t notice)
{
    int value = NOTICE_TAG | (notice.launcher + 1) << 1 | notice.is_heard;

    sigqueue(run, SIGCHLD, (union sigval){.sival_int = value});
}

bool ucsd_launch_notice_read(int code, int value, ucsd_launch_notice_t *notice)
{
    notice->launcher = ((value & NOTICE_BITS) >> 1) - 1;
    notice->is_heard = (value & 1) != 0;
    return code == SI_QUEUE && (value & ~NOTICE_BITS) == NOTICE_TAG;
}
