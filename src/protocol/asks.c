#include "protocol/asks.h"

#include "base/text.h"

void ucsd_watchdog_name_write(char name[16], ucsd_time_t idle)
{
    /* Rounded up, so that a rank which has reached its time-out never seems to be short of it. */
    ucsd_format(name, 16, UCSD_WATCHDOG_NAME "%ld",
                (UCSD_MIN(idle, UCSD_IDLE_ASLEEP) + UCSD_IDLE_UNIT - 1) / UCSD_IDLE_UNIT);
}

ucsd_time_t ucsd_watchdog_name_read(const char *rest)
{
    uint64_t units;

    return ucsd_parse_number(&rest, 10, &units) ? (ucsd_time_t)units * UCSD_IDLE_UNIT : 0;
}
