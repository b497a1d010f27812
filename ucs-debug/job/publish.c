/* Showing a job's verdict, and writing its files. */
#include "job/inquiry.h"
#include "render/render.h"

#include <poll.h>

/* For a terminal that has been paused. The files have the verdict too. */
#define TERMINAL_PATIENCE (3 * UCSD_SECOND)

static const char *default_directory(const ucsd_inquiry_t *inquiry, ucsd_arena_t *arena)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};

    for (size_t i = 0; i < UCSD_COUNT(variables); i++) {
        const char *id = getenv(variables[i]);

        if (id != NULL && id[0] != '\0' && strchr(id, '/') == NULL) {
            return ucsd_strf(arena, "ucs-debug-%s", id);
        }
    }
    return ucsd_strf(arena, "ucs-debug-%d", inquiry->run->pid);
}

/* A report that cannot go where it should is still worth having. */
static void write_files(const ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    const char *given = inquiry->run->config->report_dir;
    const char *directory = given[0] != '\0' ? given : default_directory(inquiry, &job->arena);
    const char *page = ucsd_render_files(job, directory);

    if (page == NULL) {
        char *spare = ucsd_strf(&job->arena, "%s/ucs-debug-XXXXXX", getenv("TMPDIR") ?: "/tmp");

        ucsd_warn("cannot write the report in %s: %s", directory, strerror(errno));
        page = mkdtemp(spare) != NULL ? ucsd_render_files(job, spare) : NULL;
    }
    if (page != NULL) {
        ucsd_warn("full report in %s", page);
    }
}

static ucsd_tree_extent_t choose_tree(ucsd_job_t *job, ucsd_detail_t detail)
{
    const ucsd_group_t *only = job->groups.count == 1 ? job->groups.items[0] : NULL;
    bool is_shown_already = only != NULL && only->ending != NULL &&
                            only->count == ucsd_rank_set_size(&job->verdict.ranks);

    if (is_shown_already || detail == UCSD_DETAIL_BRIEF) {
        return UCSD_TREE_NONE;
    }
    return detail == UCSD_DETAIL_FULL ? UCSD_TREE_WHOLE : UCSD_TREE_SCREEN;
}

void ucsd_inquiry_publish(ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = ucsd_checked(open_memstream(&text, &size));

    /* In one write, so that the job's own output does not cut into it. */
    fputc('\n', stream);
    ucsd_render_text(job, stream, choose_tree(job, inquiry->run->config->report_detail),
                     ucsd_wants_colour(STDERR_FILENO));
    fclose(stream);
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, TERMINAL_PATIENCE) != 0) {
        ucsd_write_all(STDERR_FILENO, text, size);
    }
    free(text);
    write_files(inquiry, job);
    inquiry->outcome |= UCSD_OUTCOME_REPORTED;
}
