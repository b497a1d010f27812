/* Showing a job's verdict, and writing its files. */
#include "job/inquiry.h"
#include "job/sink.h"
#include "job/workers.h"
#include "render/render.h"

#include <poll.h>

/* For a terminal that has been paused. The files have the verdict too. */
#define TERMINAL_PATIENCE (3 * UCSD_SECOND)

/* A report that cannot go where it should is still worth having. Returns its page, or NULL. */
static const char *write_files(const ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    const char *directory = inquiry->run->report_dir;
    const char *page = ucsd_render_files(job, directory);

    if (page == NULL) {
        char *spare = ucsd_strf(&job->arena, "%s/ucs-debug-XXXXXX", getenv("TMPDIR") ?: "/tmp");

        ucsd_warn("cannot write the report in %s: %s", directory, strerror(errno));
        page = mkdtemp(spare) != NULL ? ucsd_render_files(job, spare) : NULL;
    }
    return page;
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

/* In one write, so that the job's own output does not cut into it. */
static void print_verdict(ucsd_job_t *job, int fd, ucsd_tree_extent_t tree)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = ucsd_checked(open_memstream(&text, &size));

    fputc('\n', stream);
    ucsd_render_text(job, stream, tree, ucsd_wants_colour(fd));
    fclose(stream);
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, TERMINAL_PATIENCE) != 0) {
        ucsd_write_all(fd, text, size);
    }
    free(text);
}

/* A script has given the launcher a log of its own, and that is where its user will look. */
static void copy_to_log(const ucsd_tracked_t *tracked, ucsd_job_t *job, const char *page)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_reopen_stream(tracked->pid, STDERR_FILENO);

    if (fd >= 0) {
        print_verdict(job, fd, UCSD_TREE_NONE);
    }
    if (fd >= 0 && page != NULL) {
        ucsd_output_line(&(ucsd_output_t){.fd = fd}, "ucs-debug: full report in %s", page);
    }
}

void ucsd_inquiry_publish(ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    ucsd_tracked_t *tracked = inquiry->current;

    if (ucsd_workers_defer_to_peer(inquiry, job)) {
        return;
    }
    print_verdict(job, STDERR_FILENO, choose_tree(job, inquiry->run->config->report_detail));

    const char *page = write_files(inquiry, job);
    if (page != NULL) {
        ucsd_warn("full report in %s", page);
    }
    if (tracked != NULL && tracked->has_own_log && ucsd_tracked_is_alive(inquiry, tracked)) {
        copy_to_log(tracked, job, page);
    }
    ucsd_workers_tell_peers(inquiry, job, page);
    inquiry->outcome |= UCSD_OUTCOME_REPORTED;
}
