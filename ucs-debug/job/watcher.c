/*
 * The first report of a burst passes as it comes. Later ones are kept back until their end shows
 * whether they say anything new: thousands of ranks may crash alike, and the peers of a dead rank
 * report their lost connections, which would bury the cause.
 */
#include "job/watcher.h"

#include "capture/logs/prefix.h"

#include <ctype.h>

/* A job that is still running this long after a failure has survived it, and a new one is shown. */
#define AFTERMATH (30 * UCSD_SECOND)

#define STALL_TIME      (5 * UCSD_SECOND)
#define SHOWN_MAX       8
#define PIECES_SIZE_MAX 65536

typedef struct {
    ucsd_event_t event;
    ucsd_mark_t mark;
    ucsd_bytes_t pieces;
    ucsd_bytes_t raw;       /* its headline, and the frames that a rank prints without a reporter */
    ucsd_bytes_t kept_back; /* its lines as they came */
    ucsd_time_t stalls_at;
    uint64_t headline;
    size_t line_count;
    bool is_open;
    bool is_kept_back;
    bool is_late;   /* it began after a failed rank's report had ended */
    bool is_silent; /* it has only a record, as of a rank that is interrupted */
} report_t;

static void append_line(ucsd_bytes_t *bytes, const char *line, size_t length)
{
    ucsd_bytes_append(bytes, line, length);
    if (length == 0 || line[length - 1] != '\n') {
        ucsd_bytes_append(bytes, "\n", 1);
    }
}

void ucsd_watcher_init(ucsd_watcher_t *watcher, const char *token, ucsd_journal_t *journal)
{
    *watcher = (ucsd_watcher_t){.journal = journal, .token = token, .next_check = UCSD_NEVER};
}

void ucsd_watcher_release(ucsd_watcher_t *watcher)
{
    ucsd_bytes_clear(&watcher->released);
    ucsd_arena_release(&watcher->arena);
}

static void show(ucsd_watcher_t *watcher, report_t *report)
{
    if (report->is_kept_back) {
        ucsd_bytes_append(&watcher->released, report->kept_back.data, report->kept_back.size);
        watcher->shown_count++;
    }
    report->is_kept_back = false;
    ucsd_bytes_clear(&report->kept_back);
}

static bool is_mere_effect(const ucsd_watcher_t *watcher, const report_t *report)
{
    return watcher->has_fatal && (report->mark == UCSD_MARK_EFFECT ||
                                  report->event.said.verdict_kind == UCSD_VERDICT_NETWORK);
}

static void settle(ucsd_watcher_t *watcher, report_t *report, bool is_worth_showing)
{
    if (is_worth_showing) {
        show(watcher, report);
    }
    watcher->effect_count += report->is_kept_back && is_mere_effect(watcher, report);
    ucsd_bytes_clear(&report->kept_back);
    report->is_kept_back = false;
}

static void close_report(ucsd_watcher_t *watcher, report_t *report)
{
    const ucsd_bytes_t *evidence = report->event.is_raw ? &report->raw : &report->pieces;

    report->event.pieces = evidence->data;
    report->event.pieces_size = evidence->size;
    ucsd_journal_add(watcher->journal, &report->event);
    ucsd_bytes_clear(&report->pieces);
    ucsd_bytes_clear(&report->raw);
    report->is_open = false;
    watcher->open_count--;
}

/* Addresses and pids differ from rank to rank. */
static uint64_t hash_words(const char *text, size_t length)
{
    uint64_t hash = UCSD_HASH_SEED;

    for (size_t i = 0; i < length; i++) {
        hash = isxdigit((unsigned char)text[i]) ? hash : ucsd_hash(hash, &text[i], 1);
    }
    return hash;
}

/* Be done with the process's last report, and return the place for its next. */
static report_t *make_room(ucsd_watcher_t *watcher, const ucsd_own_prefix_t *prefix)
{
    report_t **slot = (report_t **)ucsd_table_slot(&watcher->by_prefix, &watcher->arena,
                                                   prefix->start, prefix->length);

    if (*slot == NULL) {
        *slot = UCSD_NEW(&watcher->arena, report_t);
        ucsd_list_add(&watcher->reports, &watcher->arena, *slot);
    }
    if ((*slot)->is_open) {
        close_report(watcher, *slot);
    }
    settle(watcher, *slot, !is_mere_effect(watcher, *slot));
    return *slot;
}

static report_t *open_silent_report(ucsd_watcher_t *watcher, const ucsd_own_prefix_t *prefix)
{
    report_t *report = make_room(watcher, prefix);

    watcher->open_count++;
    *report = (report_t){.event = {.type = UCSD_EVENT_REPORT,
                                   .time = ucsd_wall_time(),
                                   .identity = prefix->identity},
                         .is_open = true,
                         .is_silent = true};
    return report;
}

static report_t *open_report(ucsd_watcher_t *watcher, const ucsd_own_prefix_t *prefix,
                             ucsd_mark_t mark, uint64_t headline)
{
    report_t *report = make_room(watcher, prefix);

    if (mark == UCSD_MARK_OTHER) {
        return report;
    }

    bool starts_burst = ucsd_now() >= watcher->burst_until;
    if (starts_burst) {
        watcher->signatures = (ucsd_table_t){0};
        watcher->first_headline = headline;
        watcher->shown_count = 1;
        watcher->leader = report;
        watcher->has_fatal = false;
    }
    watcher->burst_until = ucsd_deadline(AFTERMATH);
    if (mark == UCSD_MARK_FATAL && watcher->fatal_count++ == 0) {
        watcher->first_fatal =
            ucsd_strf(&watcher->arena, "%.*s", (int)prefix->length - 1, prefix->start);
    }

    watcher->open_count++;
    *report = (report_t){.event = {.type = UCSD_EVENT_REPORT,
                                   .time = ucsd_wall_time(),
                                   .identity = prefix->identity,
                                   .said.type = mark},
                         .mark = mark,
                         .headline = headline,
                         .is_open = true,
                         .is_kept_back = !starts_burst,
                         .is_late = watcher->has_fatal};
    return report;
}

static void judge(ucsd_watcher_t *watcher, report_t *report)
{
    const ucsd_mark_facts_t *said = &report->event.said;
    bool is_rank = said->role == UCSD_ROLE_RANK || said->role == UCSD_ROLE_STRANGER;
    const uint64_t key[] = {said->signature, (uint64_t)said->launcher};
    void **seen = ucsd_table_slot(&watcher->signatures, &watcher->arena, key, sizeof(key));

    settle(watcher, report,
           !is_rank || (*seen == NULL && watcher->shown_count < SHOWN_MAX &&
                        !is_mere_effect(watcher, report)));
    *seen = watcher;
    watcher->has_fatal |= report->mark == UCSD_MARK_FATAL && is_rank;
}

/* Those that end before the one that is being shown cannot be compared with it until it has. */
static void end_report(ucsd_watcher_t *watcher, report_t *report)
{
    const report_t *leader = watcher->leader;

    close_report(watcher, report);
    if (report->is_silent) {
        return;
    }
    if (!leader->is_open) {
        judge(watcher, report);
    }
    if (report != leader) {
        return;
    }
    UCSD_FOR_EACH (report_t, waiting, &watcher->reports) {
        if (!waiting->is_open && waiting->is_kept_back) {
            judge(watcher, waiting);
        }
    }
}

/* Only its headline can be compared. A late one has lost its reporter to the launcher's clean-up.
 */
static void end_without_record(ucsd_watcher_t *watcher, report_t *report)
{
    close_report(watcher, report);
    settle(watcher, report,
           report->headline != watcher->first_headline && watcher->shown_count < SHOWN_MAX &&
               !is_mere_effect(watcher, report) && !report->is_late);
}

static void say_other_release(ucsd_watcher_t *watcher, const ucsd_identity_t *identity)
{
    if (!watcher->has_met_other_release) {
        const char *line = ucsd_strf(
            &watcher->arena,
            "ucs-debug: rank %d on %s has the library of another release than this command, so "
            "only its own report is shown; use one installation for both",
            identity->rank, identity->host);

        append_line(&watcher->released, line, strlen(line));
    }
    watcher->has_met_other_release = true;
}

/* A line that is for us alone. If the report's start was lost, its end still tells of the rank. */
static void take_notice(ucsd_watcher_t *watcher, const ucsd_own_prefix_t *prefix, report_t *report,
                        const ucsd_mark_facts_t *said)
{
    ucsd_event_t event = {.time = ucsd_wall_time(), .identity = prefix->identity, .said = *said};
    bool is_open = report != NULL && report->is_open;

    switch (said->type) {
    case UCSD_MARK_PIECE:
        if (!is_open) {
            report = open_silent_report(watcher, prefix);
        }
        if (report->pieces.size < PIECES_SIZE_MAX) {
            append_line(&report->pieces, said->piece, said->piece_length);
        }
        break;
    case UCSD_MARK_END:
        if (is_open && said->role == UCSD_ROLE_UNKNOWN) {
            end_without_record(watcher, report);
        } else if (is_open) {
            report->event.said = *said;
            end_report(watcher, report);
        } else if (report == NULL) {
            event.type = UCSD_EVENT_REPORT;
            ucsd_journal_add(watcher->journal, &event);
        }
        break;
    case UCSD_MARK_LEAVING:
        event.type = UCSD_EVENT_ENDING;
        event.ending = (ucsd_ending_t){.rank = event.identity.rank, .has_left = true};
        ucsd_journal_add(watcher->journal, &event);
        break;
    case UCSD_MARK_STUCK:
        event.type = UCSD_EVENT_STUCK;
        ucsd_journal_add(watcher->journal, &event);
        break;
    default:
        say_other_release(watcher, &event.identity);
        if (is_open) {
            end_report(watcher, report);
        }
    }
}

static bool starts_report(ucsd_mark_t mark)
{
    return mark == UCSD_MARK_FATAL || mark == UCSD_MARK_EFFECT || mark == UCSD_MARK_OTHER;
}

static void keep_if_raw(report_t *report, const char *text, size_t length)
{
    const char frame_start[] = "  #";
    const char sign[] = " build-id ";
    bool is_frame = length > strlen(frame_start) && ucsd_starts_with(text, frame_start) &&
                    memmem(text, length, sign, strlen(sign)) != NULL;

    if ((is_frame || report->raw.size == 0) && report->raw.size < PIECES_SIZE_MAX) {
        append_line(&report->raw, text, length);
        report->event.is_raw |= is_frame;
    }
}

/* The same as ucsd_watcher_filter(), for a line that holds at most one line of a report. */
static size_t filter_part(ucsd_watcher_t *watcher, char *line, size_t length)
{
    char *mark = (char *)ucsd_mark_find(line, length, watcher->token);
    size_t from_mark = mark != NULL ? length - (size_t)(mark - line) : 0;
    ucsd_mark_facts_t said = {0};
    size_t mark_length = mark != NULL ? ucsd_mark_read(mark, from_mark, &said) : 0;
    ucsd_own_prefix_t prefix;
    bool has_prefix = ucsd_find_own_prefix(line, length - from_mark, &prefix);

    /* What precedes our part stays if it is the job's own unfinished line. */
    size_t head = has_prefix ? (size_t)(prefix.start - line) : 0;
    head = ucsd_is_launcher_tag(line, head) ? 0 : head;

    report_t *report =
        has_prefix ? ucsd_table_find(&watcher->by_prefix, prefix.start, prefix.length) : NULL;
    if (has_prefix && mark_length > 0 && !starts_report(said.type)) {
        take_notice(watcher, &prefix, report, &said);
        return head;
    }
    if (has_prefix && said.type == UCSD_MARK_PIECE) {
        return head; /* it is torn, and of no use to anybody */
    }
    if (mark_length > 0) {
        memmove(mark, mark + mark_length, from_mark - mark_length);
        length -= mark_length;
    }
    if (has_prefix && mark_length > 0) {
        const char *text = prefix.start + prefix.length;

        report = open_report(watcher, &prefix, said.type,
                             hash_words(text, length - (size_t)(text - line)));
    }
    if (report != NULL && report->is_open) {
        const char *text = prefix.start + prefix.length;

        keep_if_raw(report, text, length - (size_t)(text - line));
    }
    if (report == NULL || !report->is_open || !report->is_kept_back) {
        return length;
    }

    /* After the first line comes the reporter's work, which has a deadline of its own. */
    report->stalls_at =
        ucsd_deadline(report->line_count++ == 0 ? AFTERMATH + STALL_TIME : STALL_TIME);
    watcher->next_check = UCSD_MIN(watcher->next_check, report->stalls_at);
    append_line(&report->kept_back, line + head, length - head);
    return head;
}

/* A launcher may cut one report's line short with another's. Returns where that starts, or 0. */
static size_t find_tear(const ucsd_watcher_t *watcher, const char *line, size_t length)
{
    const char *end = line + length;
    ucsd_own_prefix_t first;
    ucsd_own_prefix_t next;

    if (!ucsd_find_own_prefix(line, length, &first) ||
        !ucsd_find_own_prefix(first.start + 1, (size_t)(end - first.start - 1), &next)) {
        return 0;
    }

    const report_t *report = ucsd_table_find(&watcher->by_prefix, next.start, next.length);
    bool is_quoted = (report == NULL || !report->is_open) &&
                     ucsd_mark_find(next.start, (size_t)(end - next.start), watcher->token) == NULL;
    return is_quoted ? 0 : (size_t)(next.start - line);
}

bool ucsd_watcher_may_edit(const ucsd_watcher_t *watcher, const char *lines, size_t size)
{
    return watcher->open_count > 0 || ucsd_mark_find(lines, size, watcher->token) != NULL;
}

size_t ucsd_watcher_filter(ucsd_watcher_t *watcher, char *line, size_t length)
{
    size_t kept = 0;

    for (size_t start = 0, size; start < length; start += size) {
        size = find_tear(watcher, line + start, length - start) ?: length - start;

        size_t filtered = filter_part(watcher, line + start, size);
        memmove(line + kept, line + start, filtered);
        kept += filtered;
    }
    return kept;
}

void ucsd_watcher_check(ucsd_watcher_t *watcher, bool has_job_ended)
{
    if (!has_job_ended && ucsd_now() < watcher->next_check) {
        return;
    }

    watcher->next_check = UCSD_NEVER;
    UCSD_FOR_EACH (report_t, report, &watcher->reports) {
        if (report->is_open && has_job_ended) {
            end_without_record(watcher, report);
        } else if (report->is_kept_back && !report->is_open &&
                   (has_job_ended || ucsd_now() >= report->stalls_at)) {
            judge(watcher, report);
        } else if (report->is_kept_back && ucsd_now() >= report->stalls_at) {
            show(watcher, report);
        } else if (report->is_kept_back) {
            watcher->next_check = UCSD_MIN(watcher->next_check, report->stalls_at);
        }
    }
}

void ucsd_watcher_conclude(const ucsd_watcher_t *watcher)
{
    if (watcher->fatal_count > 1) {
        ucsd_warn("%zu processes failed; the first to report was %s", watcher->fatal_count,
                  watcher->first_fatal);
    }
    if (watcher->effect_count > 0) {
        ucsd_warn("not shown: %zu more %s lost a connection after %s had failed",
                  watcher->effect_count, watcher->effect_count == 1 ? "rank" : "ranks",
                  watcher->first_fatal);
    }
}
