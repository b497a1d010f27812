#include "launch/slurm_clock.h"

#include "base/text.h"
#include "launch/command.h"
#include "util/child.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ID,
    END,
    LIMIT,
    STATE,
    REASON,
    FIELD_COUNT
};

bool ucsd_slurm_is_configured(void)
{
    static const char *const files[] = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
                                        "/run/slurm/conf/slurm.conf"};
    bool is_configured = getenv("SLURM_CONF") != NULL || getenv("SLURM_CONF_SERVER") != NULL;

    for (size_t i = 0; i < UCSD_COUNT(files); i++) {
        is_configured = is_configured || access(files[i], R_OK) == 0;
    }
    return is_configured;
}

/* squeue's own "time left" is reckoned from the limit, which is rounded up to whole minutes. */
static ucsd_time_t time_left_until(const char *end)
{
    uint64_t seconds;

    if (!ucsd_parse_number(&end, 10, &seconds) || *end != '\0' || seconds > UINT32_MAX) {
        return UCSD_NEVER;
    }
    return (ucsd_time_t)(((double)seconds - ucsd_wall_time()) * UCSD_SECOND);
}

bool ucsd_slurm_read_clock(const char *job, ucsd_time_t patience, ucsd_slurm_clock_t *clock)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_program_t program = {.executable = "squeue"};
    int status;

    ucsd_list_add_all(&program.arguments, &arena,
                      UCSD_NAMES("squeue", "--noheader", "--states=all", "--format=%A|%e|%l|%T|%r",
                                 ucsd_strf(&arena, "--jobs=%s", job)));
    ucsd_list_add(&program.environment, &arena, "SLURM_TIME_FORMAT=%s");
    for (char **setting = environ; *setting != NULL; setting++) {
        if (!ucsd_starts_with_one_of(*setting,
                                     UCSD_NAMES("SQUEUE_", "SLURM_TIME_FORMAT=", "LD_PRELOAD="))) {
            ucsd_list_add(&program.environment, &arena, *setting);
        }
    }

    /* The id of an array's last task names all of its tasks too. */
    ucsd_list_t lines =
        ucsd_list_split(ucsd_program_run(&program, patience, &status, &arena), &arena, "\n");
    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_list_t fields = ucsd_list_split(line, &arena, "|");

        if (fields.count == FIELD_COUNT && strcmp(fields.items[ID], job) == 0) {
            clock->left = time_left_until(fields.items[END]);
            snprintf(clock->limit, sizeof(clock->limit), "%s", (char *)fields.items[LIMIT]);
            clock->has_timed_out = strcmp(fields.items[STATE], "TIMEOUT") == 0 ||
                                   strcmp(fields.items[REASON], "TimeLimit") == 0;
            return true;
        }
    }
    return false;
}
