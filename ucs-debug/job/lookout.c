/*
 * What can be learned on this node without the job's stderr, which may not reach us: the launchers
 * that run, a time-out that only the ranks were given, and a rank that has failed and waits for us.
 * It reads /proc, and neither stops nor signals anything.
 */
#include "config/options.h"
#include "job/inquiry.h"
#include "launch/running.h"
#include "protocol/environment.h"
#include "protocol/request.h"
#include "signal/spawn.h"

/* The longest is well within a failing rank's default hold. */
#define INTERVAL_MIN UCSD_SECOND
#define INTERVAL_MAX (10 * UCSD_SECOND)

/* As in "-x NAME=VALUE", "--export=A=1,NAME=VALUE" and "-genv NAME VALUE". */
static const char *find_in_arguments(const ucsd_list_t *arguments, const char *name,
                                     ucsd_arena_t *arena)
{
    UCSD_FOR_EACH (const char, argument, arguments) {
        const char *found = strstr(argument, name);
        const char *rest = found != NULL ? found + strlen(name) : "";

        if (*rest == '=') {
            return ucsd_strf(arena, "%.*s", (int)strcspn(rest + 1, ",; "), rest + 1);
        }
        if (strcmp(argument, name) == 0 && argument_index + 1 < arguments->count) {
            return arguments->items[argument_index + 1];
        }
    }
    return NULL;
}

/* @a arguments is empty for a rank, whose environment has the last word. */
static void read_settings(const ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                          const ucsd_list_t *environment, const ucsd_list_t *arguments,
                          ucsd_arena_t *arena)
{
    ucsd_config_t config = *inquiry->run->config;

    config.hang_timeout = tracked->hang.timeout;
    config.finds_deadlocks = tracked->hang.finds_deadlocks;
    config.on_hang = tracked->hang.aborts ? UCSD_ON_HANG_ABORT : UCSD_ON_HANG_REPORT;
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        if (ucsd_is_one_of(option->name, UCSD_NAMES("HANG_TIMEOUT", "ON_HANG"))) {
            const char *name = ucsd_strf(arena, "UCS_%s", option->name);
            const char *values[] = {ucsd_environment_get(environment, name),
                                    find_in_arguments(arguments, name, arena)};

            for (size_t i = 0; i < UCSD_COUNT(values); i++) {
                if (values[i] != NULL) {
                    ucsd_option_set(option, values[i], &config);
                }
            }
        }
    }
    ucsd_hang_watch_set(&tracked->hang, config.hang_timeout, config.on_hang == UCSD_ON_HANG_ABORT);
    tracked->hang.finds_deadlocks = config.finds_deadlocks;
}

void ucsd_inquiry_follow_rank(const ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                              const ucsd_process_t *rank, ucsd_arena_t *arena)
{
    tracked->hang.local_rank = rank->identity.pid;
    read_settings(inquiry, tracked, &rank->environment, &(ucsd_list_t){0}, arena);
}

/* The library in it will hand its pid to a supervisor, and the real launcher gets another. */
static bool is_about_to_restart(const ucsd_process_t *launcher, ucsd_arena_t *arena)
{
    const ucsd_list_t *environment = &launcher->environment;

    return strstr(ucsd_environment_get(environment, "LD_PRELOAD") ?: "", UCSD_LIBRARY_NAME) !=
               NULL &&
           strcmp(ucsd_environment_get(environment, UCSD_PREPARED_VARIABLE) ?: "",
                  ucsd_strf(arena, "%d", launcher->identity.pid)) != 0;
}

static void see_launcher(ucsd_inquiry_t *inquiry, const ucsd_process_t *process,
                         ucsd_arena_t *arena)
{
    ucsd_tracked_t *tracked = ucsd_inquiry_track(inquiry, process->identity.pid);

    tracked->launcher = ucsd_launcher_of_process(process);
    if (!tracked->hang.has_read_launcher) {
        tracked->hang.has_read_launcher = true;
        read_settings(inquiry, tracked, &process->environment, &process->arguments, arena);
    }
}

/* NULL if it is of another job. */
static ucsd_tracked_t *launch_of(ucsd_inquiry_t *inquiry, const ucsd_process_t *process)
{
    const char *token = ucsd_environment_get(&process->environment, UCSD_TOKEN_VARIABLE);
    const char *launcher = ucsd_environment_get(&process->environment, UCSD_LAUNCHER_VARIABLE);

    if (token == NULL || strcmp(token, inquiry->run->token) != 0) {
        return NULL;
    }
    return ucsd_inquiry_track(inquiry, (pid_t)strtol(launcher ?: "0", NULL, 10));
}

static bool is_holding(const ucsd_process_t *process, ucsd_arena_t *arena)
{
    return ucsd_process_is_ours(process, UCSD_REPORTER_COMMAND) &&
           access(ucsd_strf(arena, "/proc/%d/fd/%d", process->identity.pid, UCSD_FD_OFFER), F_OK) ==
               0;
}

static void see_process(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                        const ucsd_process_t *process, ucsd_arena_t *arena)
{
    char idle[16];

    if (tracked->pid != 0 && tracked->reports.count == 0 && is_holding(process, arena)) {
        tracked->has_silent_holder = true;
    }
    if (tracked->hang.local_rank == 0 &&
        ucsd_process_find_thread(process->identity.pid, UCSD_WATCHDOG_NAME, idle) != 0) {
        ucsd_inquiry_follow_rank(inquiry, tracked, process, arena);
    }
}

void ucsd_inquiry_look_around(ucsd_inquiry_t *inquiry)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_time_t age = 0; /* of the latest launch, whose ranks may be about to appear */

    if (ucsd_now() < inquiry->look_at) {
        return;
    }

    ucsd_list_t launchers = ucsd_find_launchers(inquiry->run->command, &arena);
    UCSD_FOR_EACH (const ucsd_process_t, launcher, &launchers) {
        if (!is_about_to_restart(launcher, &arena)) {
            see_launcher(inquiry, launcher, &arena);
        }
    }

    ucsd_inquiry_track(inquiry, 0);
    UCSD_FOR_EACH (ucsd_tracked_t, tracked, &inquiry->launches) {
        age = ucsd_now() - tracked->started_at;
        tracked->hang.local_rank = 0;
    }

    ucsd_list_t processes = ucsd_process_list(&arena, geteuid());
    UCSD_FOR_EACH (const ucsd_process_t, process, &processes) {
        ucsd_tracked_t *tracked = launch_of(inquiry, process);

        if (tracked != NULL) {
            see_process(inquiry, tracked, process, &arena);
        }
    }
    inquiry->look_at = ucsd_deadline(UCSD_MIN(UCSD_MAX(age / 2, INTERVAL_MIN), INTERVAL_MAX));
}
