#include "render/html.h"

#include <time.h>

#define YEARS_MAX 1000 /* since 1970; a damaged record may have any number */
#define TIME_MAX  (YEARS_MAX * 365.0 * 24 * 60 * 60)

/* As a shell would take it back. */
static const char *quote_word(const char *word, ucsd_arena_t *arena)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    size_t size = strlen("'\\''") * strlen(word) + sizeof("''");

    if (word[0] != '\0' && word[strspn(word, plain)] == '\0') {
        return word;
    }

    ucsd_text_t text = ucsd_text_init(UCSD_NEW_ARRAY(arena, char, size), size);
    ucsd_text_add(&text, "'");
    for (; *word != '\0'; word++) {
        ucsd_text_add(&text, *word == '\'' ? "'\\'%c" : "%c", *word);
    }
    ucsd_text_add(&text, "'");
    return text.data;
}

static const char *describe_command(ucsd_job_t *job)
{
    ucsd_list_t words = {0};

    UCSD_FOR_EACH (const char, word, &job->launch.command) {
        ucsd_list_add(&words, &job->arena, quote_word(word, &job->arena));
    }
    return words.count > 0 ? ucsd_list_join(&words, &job->arena, " ") : NULL;
}

static const char *describe_time(ucsd_job_t *job, double seconds)
{
    time_t whole = seconds > 0 && seconds < TIME_MAX ? (time_t)seconds : 0;
    double start = job->launch.started;
    char date[64];
    struct tm local;

    if (whole == 0 || localtime_r(&whole, &local) == NULL ||
        strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S %z", &local) == 0) {
        return NULL;
    }
    if (start <= 0 || seconds <= start) {
        return ucsd_keep(&job->arena, date);
    }

    long age = (long)(seconds - start);
    return age < 60 ? ucsd_strf(&job->arena, "%s, after %.1f s", date, seconds - start)
           : age < 3600
               ? ucsd_strf(&job->arena, "%s, after %ld min %ld s", date, age / 60, age % 60)
               : ucsd_strf(&job->arena, "%s, after %ld h %ld min", date, age / 3600, age / 60 % 60);
}

static const char *describe_status(ucsd_job_t *job)
{
    if (job->launch.ended != 0) {
        return ucsd_strf(&job->arena, "%d", job->launch.status);
    }
    return job->launch.started != 0 ? "none yet: the job was still running" : NULL;
}

void ucsd_html_launch(const ucsd_html_t *html)
{
    ucsd_job_t *job = html->job;
    const ucsd_record_t *first = job->processes.count > 0 ? job->processes.items[0] : NULL;

    if (job->is_from_log || (job->launch.started == 0 && job->directory == NULL)) {
        return;
    }
    fputs("<dl>", html->stream);
    ucsd_html_fact(html, "Command", "code", describe_command(job));
    ucsd_html_fact(html, "Directory", "code", job->directory);
    ucsd_html_fact(html, "Started", "", describe_time(job, job->launch.started));
    ucsd_html_fact(html, "Reported", "",
                   describe_time(job, job->launch.reported
                                          ?: first != NULL ? first->time
                                                           : 0));
    ucsd_html_fact(html, "Ended", "", describe_time(job, job->launch.ended));
    ucsd_html_fact(html, "Exit status", "", describe_status(job));
    fputs("</dl>", html->stream);
}
