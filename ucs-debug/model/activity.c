/*
 * The first thread's words are the first line. Each line that it has printed follows as "!AGE
 * LINE". A line that starts with "+" has the words of each further set of threads, and their frames
 * follow in the form of model/history.h.
 */
#include "model/activity.h"

#include "base/text.h"
#include "model/history.h"

#include <stdlib.h>

const char *ucsd_activity_format(const ucsd_activity_report_t *activity, ucsd_arena_t *arena)
{
    ucsd_past_call_t *places = UCSD_NEW_ARRAY(arena, ucsd_past_call_t, activity->threads.count + 1);
    const char *text = activity->words;

    UCSD_FOR_EACH (const char, line, &activity->printed.lines) {
        text = ucsd_strf(arena, "%s\n!%d %s", text, activity->printed.age, line);
    }
    UCSD_FOR_EACH (const ucsd_thread_activity_t, thread, &activity->threads) {
        text = ucsd_strf(arena, "%s\n+%s", text, thread->words);
        places[thread_index] = (ucsd_past_call_t){.call = "thread",
                                                  .count = thread->count,
                                                  .root = thread->holder,
                                                  .caller = thread->frames};
    }
    return ucsd_strf(arena, "%s\n%s", text,
                     ucsd_history_format(places, activity->threads.count, arena));
}

static const char *take_line(const char **text_p, ucsd_arena_t *arena)
{
    const char *line = *text_p;
    int length = (int)strcspn(line, "\n");

    *text_p += length + (line[length] == '\n');
    return ucsd_strf(arena, "%.*s", length, line);
}

ucsd_activity_report_t ucsd_activity_parse(const char *text, ucsd_arena_t *arena)
{
    const char *rest = text ?: "";
    ucsd_activity_report_t activity = {.words = take_line(&rest, arena)};
    ucsd_list_t words = {0};

    while (rest[0] == '!') {
        char *line;

        activity.printed.age = (int)strtol(take_line(&rest, arena) + 1, &line, 10);
        ucsd_list_add(&activity.printed.lines, arena, line + (line[0] == ' '));
    }
    while (rest[0] == '+') {
        ucsd_list_add(&words, arena, take_line(&rest, arena) + 1);
    }

    ucsd_list_t places = ucsd_history_parse(rest, arena);
    UCSD_FOR_EACH (const ucsd_past_call_t, place, &places) {
        ucsd_thread_activity_t *thread = UCSD_NEW(arena, ucsd_thread_activity_t);

        *thread = (ucsd_thread_activity_t){
            place_index < words.count ? words.items[place_index] : "", place->caller,
            UCSD_MAX(place->count, 1L), UCSD_MAX(place->root, 0)};
        ucsd_list_add(&activity.threads, arena, thread);
    }
    return activity;
}

bool ucsd_activity_is_computing(const char *text)
{
    return text != NULL && (ucsd_starts_with(text, UCSD_COMPUTING "\n") ||
                            strstr(text, "\n+" UCSD_COMPUTING "\n") != NULL);
}

void ucsd_job_keep_earlier_stacks(ucsd_job_t *job, const ucsd_job_t *earlier)
{
    UCSD_FOR_EACH (ucsd_group_t, group, &earlier->groups) {
        if (group->ranks.count > 0 && group->trace.count > 0 &&
            earlier->ranks[ucsd_rank_set_first(&group->ranks)].waiters == NULL) {
            ucsd_group_t *kept = UCSD_NEW(&job->arena, ucsd_group_t);

            kept->trace = ucsd_job_keep_trace(job, &group->trace);
            ucsd_rank_set_add_all(&kept->ranks, &job->arena, &group->ranks);
            ucsd_list_add(&job->earlier_groups, &job->arena, kept);
        }
    }
}
