/* Showing a job's verdict, and writing its files. */
#include "job/inquiry.h"
#include "job/sink.h"
#include "job/workers.h"
#include "protocol/asks.h"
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

/* The event that has the launch's status, or NULL. */
static const ucsd_event_t *end_of(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked)
{
    bool is_command = tracked->pid == 0 || tracked->pid == inquiry->run->command;
    const ucsd_event_t *end = is_command ? inquiry->exit : tracked->end;

    return end != NULL && end->time > 0 ? end : NULL;
}

static void add_end(const ucsd_inquiry_t *inquiry, const ucsd_event_t *end, ucsd_job_t *job)
{
    job->launch.ended = end->time;
    if (end == inquiry->exit && (inquiry->outcome & UCSD_OUTCOME_ABORTED) != 0) {
        job->launch.status = UCSD_EXIT_HANG;
    } else {
        job->launch.status = ucsd_shell_status(end->status);
    }
}

void ucsd_inquiry_describe_launch(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked,
                                  ucsd_job_t *job)
{
    const ucsd_event_t *start = tracked->start;

    job->launch =
        (ucsd_launch_facts_t){.started = inquiry->run->started, .reported = ucsd_wall_time()};
    if (start != NULL && start->pieces_size > 0) {
        job->launch.command = ucsd_launch_event_words(start, &job->arena);
        job->launch.started = start->time;
    } else {
        ucsd_list_add_all(&job->launch.command, &job->arena,
                          (const char *const *)inquiry->run->argv);
    }
    if (end_of(inquiry, tracked) != NULL) {
        add_end(inquiry, end_of(inquiry, tracked), job);
    }
}

static void close_report(ucsd_open_report_t *report)
{
    if (report->has_job) {
        ucsd_job_release(&report->job);
    }
    report->has_job = false;
    report->tracked = NULL;
}

void ucsd_inquiry_keep(ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    ucsd_open_report_t *report = &inquiry->open_report;

    if (report->tracked != NULL && !report->has_job && job->launch.reported > 0) {
        ucsd_job_move(job, &report->job);
        report->has_job = true;
    }
}

void ucsd_inquiry_update_report(ucsd_inquiry_t *inquiry)
{
    ucsd_open_report_t *report = &inquiry->open_report;

    if (!report->has_job) {
        return;
    }

    const ucsd_event_t *end = end_of(inquiry, report->tracked);
    bool is_amended = (end != NULL || ucsd_is_interrupted) &&
                      (inquiry->outcome & UCSD_OUTCOME_ABORTED) == 0 &&
                      ucsd_outside_amend(inquiry, report->tracked, &report->job);
    if (end != NULL) {
        add_end(inquiry, end, &report->job);
    }
    if (end != NULL || is_amended) {
        ucsd_render_files_again(&report->job, report->page);
    }
    if (end != NULL) {
        close_report(report);
    }
}

void ucsd_inquiry_publish(ucsd_inquiry_t *inquiry, ucsd_job_t *job)
{
    ucsd_tracked_t *tracked = inquiry->current;

    if (ucsd_workers_defer_to_peer(inquiry, job)) {
        return;
    }
    ucsd_inquiry_update_report(inquiry);
    close_report(&inquiry->open_report);
    ucsd_inquiry_describe_launch(inquiry, tracked, job);
    print_verdict(job, STDERR_FILENO, choose_tree(job, inquiry->run->config->report_detail));

    const char *page = write_files(inquiry, job);
    if (page != NULL) {
        ucsd_warn("full report in %s", page);
    }
    if (page != NULL && job->launch.ended == 0) {
        inquiry->open_report.tracked = tracked;
        inquiry->open_report.page = ucsd_keep(&inquiry->arena, page);
    }
    if (tracked->has_own_log && ucsd_tracked_is_alive(inquiry, tracked)) {
        copy_to_log(tracked, job, page);
    }
    ucsd_workers_tell_peers(inquiry, job, page);
    inquiry->outcome |= UCSD_OUTCOME_REPORTED;
}
