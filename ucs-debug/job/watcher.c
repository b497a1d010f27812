/*
 * The first report of a burst passes as it comes. Later ones are kept back until their end shows
 * whether they say anything new: thousands of ranks may crash alike, and the peers of a dead rank
 * report their lost connections, which would bury the cause.
 */
#include "job/watcher.h"

#include "capture/logs/prefix.h"
#include "protocol/marks.h"

#include <ctype.h>

/* A job that is still running this long after a failure has survived it, and a new one is news. */
#define AFTERMATH (30 * UCSD_SECOND)

#define STALL_TIME      (5 * UCSD_SECOND)
#define SHOWN_MAX       8
#define REPORT_SIZE_MAX 65536

typedef struct {
    ucsd_event_t event;
    ucsd_mark_t mark;
    ucsd_bytes_t text;
    ucsd_bytes_t kept_back; /* its lines as they came */
    ucsd_time_t stalls_at;
    uint64_t headline;
    size_t line_count;
    bool is_open;
    bool is_kept_back;
} report_t;

static void append(ucsd_bytes_t *bytes, const char *data, size_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that discard() clears the pointer */
    bytes->data = ucsd_checked(realloc(bytes->data, bytes->size + size + 1));
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

static void append_line(ucsd_bytes_t *bytes, const char *line, size_t length)
{
    append(bytes, line, length);
    if (length == 0 || line[length - 1] != '\n') {
        append(bytes, "\n", 1);
    }
}

static void discard(ucsd_bytes_t *bytes)
{
    free(UCSD_TAKE(bytes->data));
    bytes->size = 0;
}

void ucsd_watcher_init(ucsd_watcher_t *watcher, const char *token, ucsd_journal_t *journal)
{
    *watcher = (ucsd_watcher_t){.journal = journal, .next_check = UCSD_NEVER};
    ucsd_format(watcher->mark, sizeof(watcher->mark), UCSD_MARK_START "%s:", token);
}

void ucsd_watcher_release(ucsd_watcher_t *watcher)
{
    discard(&watcher->released);
    ucsd_arena_release(&watcher->arena);
}

static void show(ucsd_watcher_t *watcher, report_t *report)
{
    if (report->is_kept_back) {
        append(&watcher->released, report->kept_back.data, report->kept_back.size);
        watcher->shown_count++;
    }
    report->is_kept_back = false;
    discard(&report->kept_back);
}

static bool is_mere_effect(const ucsd_watcher_t *watcher, const report_t *report)
{
    return report->mark == UCSD_MARK_EFFECT && watcher->has_fatal;
}

static void settle(ucsd_watcher_t *watcher, report_t *report, bool is_news)
{
    if (is_news) {
        show(watcher, report);
    }
    watcher->effect_count += report->is_kept_back && is_mere_effect(watcher, report);
    discard(&report->kept_back);
    report->is_kept_back = false;
}

static void close_report(ucsd_watcher_t *watcher, report_t *report)
{
    /* For crashes that are alike, the text of the first is enough. */
    void **seen = ucsd_table_slot(&watcher->journalled, &watcher->arena, &report->event.signature,
                                  sizeof(uint64_t));
    bool needs_text =
        *seen == NULL || report->event.role == 0 || report->event.kind != UCSD_VERDICT_CRASH;

    *seen = watcher;
    report->event.text = report->text.data;
    report->event.text_size = needs_text ? report->text.size : 0;
    ucsd_journal_add(watcher->journal, &report->event);
    discard(&report->text);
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

static report_t *open_report(ucsd_watcher_t *watcher, const ucsd_own_prefix_t *prefix,
                             ucsd_mark_t mark, uint64_t headline)
{
    report_t **slot = (report_t **)ucsd_table_slot(&watcher->by_prefix, &watcher->arena,
                                                   prefix->start, prefix->length);

    if (*slot == NULL) {
        ucsd_list_add(&watcher->reports, &watcher->arena,
                      *slot = UCSD_NEW(&watcher->arena, report_t));
    }
    if ((*slot)->is_open) {
        close_report(watcher, *slot);
    }
    settle(watcher, *slot, !is_mere_effect(watcher, *slot));
    if (mark == UCSD_MARK_OTHER) {
        return *slot;
    }

    bool starts_burst = ucsd_now() >= watcher->burst_until;
    if (starts_burst) {
        watcher->signatures = (ucsd_table_t){0};
        watcher->first_headline = headline;
        watcher->shown_count = 1;
        watcher->leader = *slot;
        watcher->has_fatal = false;
    }
    watcher->burst_until = ucsd_deadline(AFTERMATH);
    if (mark == UCSD_MARK_FATAL && watcher->fatal_count++ == 0) {
        watcher->first_fatal =
            ucsd_strf(&watcher->arena, "%.*s", (int)prefix->length - 1, prefix->start);
    }

    watcher->open_count++;
    **slot = (report_t){.event = {.type = UCSD_EVENT_REPORT,
                                  .time = ucsd_wall_time(),
                                  .identity = prefix->identity},
                        .mark = mark,
                        .headline = headline,
                        .is_open = true,
                        .is_kept_back = !starts_burst};
    return *slot;
}

static uint64_t next_number(const char **facts_p, unsigned base)
{
    uint64_t value = 0;

    *facts_p += strspn(*facts_p, " ");
    ucsd_parse_number(facts_p, base, &value);
    return value;
}

/* The facts are as reporter_hold.c and the watchdog write them. */
static void read_facts(ucsd_event_t *event, ucsd_mark_t mark, const char *facts)
{
    event->launcher = (pid_t)next_number(&facts, 10);
    event->identity.size =
        (int)UCSD_MIN(next_number(&(const char *){facts}, 10), (uint64_t)UCSD_RANKS_MAX);
    next_number(&facts, 10);
    if (mark == UCSD_MARK_STUCK) {
        event->hang_timeout = (ucsd_time_t)next_number(&facts, 10);
        event->aborts = next_number(&facts, 10) == UCSD_ON_HANG_ABORT;
        return;
    }

    event->kind = (ucsd_verdict_kind_t)(next_number(&facts, 10) % (UCSD_VERDICT_KILLED + 1));
    facts += strspn(facts, " ");
    event->role = (ucsd_role_t)*facts;
    facts += *facts != '\0';
    event->hold = (ucsd_time_t)next_number(&facts, 10);
    event->signature = next_number(&facts, 16);
    facts += strspn(facts, " -");
    ucsd_format(event->cause, sizeof(event->cause), "%s", facts);
}

static void judge(ucsd_watcher_t *watcher, report_t *report)
{
    const ucsd_event_t *event = &report->event;
    bool is_rank = event->role == UCSD_ROLE_RANK || event->role == UCSD_ROLE_STRANGER;
    const uint64_t key[] = {event->signature, (uint64_t)event->launcher};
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
    if (!leader->is_open) {
        judge(watcher, report);
    }
    UCSD_FOR_EACH (report_t, waiting, report == leader ? &watcher->reports : &(ucsd_list_t){0}) {
        if (!waiting->is_open && waiting->is_kept_back) {
            judge(watcher, waiting);
        }
    }
}

/* A line that is for us alone. If the report's start was lost, its end still tells of the rank. */
static void take_notice(ucsd_watcher_t *watcher, const ucsd_own_prefix_t *prefix, report_t *report,
                        ucsd_mark_t mark, const char *facts)
{
    ucsd_event_t alone = {.type = mark == UCSD_MARK_STUCK ? UCSD_EVENT_STUCK : UCSD_EVENT_REPORT,
                          .time = ucsd_wall_time(),
                          .identity = prefix->identity};

    if (mark == UCSD_MARK_LEAVING) {
        read_facts(&alone, mark, facts);
        alone.type = UCSD_EVENT_ENDING;
        alone.obituary.ending = (ucsd_ending_t){.rank = alone.identity.rank, .has_left = true};
        memcpy(alone.obituary.host, alone.identity.host, sizeof(alone.obituary.host));
        ucsd_journal_add(watcher->journal, &alone);
    } else if (mark == UCSD_MARK_END && report != NULL && report->is_open) {
        read_facts(&report->event, mark, facts);
        end_report(watcher, report);
    } else if (mark == UCSD_MARK_STUCK || report == NULL) {
        read_facts(&alone, mark, facts);
        ucsd_journal_add(watcher->journal, &alone);
    }
}

static void read_news(ucsd_watcher_t *watcher, const char *line, size_t length)
{
    const ucsd_obituary_t *obituary = NULL;
    ucsd_news_t news = ucsd_read_news(&watcher->news, line, length, &obituary);

    if (news != UCSD_NEWS_NONE) {
        ucsd_journal_add(
            watcher->journal,
            &(ucsd_event_t){.type = news == UCSD_NEWS_ALARM ? UCSD_EVENT_ALARM : UCSD_EVENT_ENDING,
                            .time = ucsd_wall_time(),
                            .obituary = *obituary});
    }
}

static char *find_mark(const ucsd_watcher_t *watcher, const char *line, size_t length)
{
    return memmem(line, length, watcher->mark, strlen(watcher->mark));
}

/* Returns the line's length without the mark. @a facts gets its letter and what follows. */
static size_t cut_mark(const ucsd_watcher_t *watcher, char *line, size_t length, char *facts,
                       size_t size)
{
    char *mark = find_mark(watcher, line, length);
    const char *close = mark != NULL ? memchr(mark, '}', length - (size_t)(mark - line)) : NULL;

    facts[0] = '\0';
    if (close == NULL) {
        return length;
    }
    ucsd_format(facts, size, "%.*s", (int)(close - mark - (long)strlen(watcher->mark)),
                mark + strlen(watcher->mark));
    memmove(mark, close + 1, length - (size_t)(close + 1 - line));
    return length - (size_t)(close + 1 - mark);
}

static size_t filter_piece(ucsd_watcher_t *watcher, char *line, size_t length)
{
    ucsd_own_prefix_t prefix;
    char facts[160];

    length = cut_mark(watcher, line, length, facts, sizeof(facts));
    if (!ucsd_find_own_prefix(line, length, &prefix)) {
        read_news(watcher, line, length);
        return length;
    }

    /* What precedes our part stays if it is the job's own unfinished line. */
    size_t head = ucsd_is_launcher_tag(line, (size_t)(prefix.start - line))
                      ? 0
                      : (size_t)(prefix.start - line);
    const char *text = prefix.start + prefix.length;
    size_t text_length = length - (size_t)(text - line);
    report_t *report = ucsd_table_find(&watcher->by_prefix, prefix.start, prefix.length);
    if (facts[0] == UCSD_MARK_END || facts[0] == UCSD_MARK_STUCK || facts[0] == UCSD_MARK_LEAVING) {
        take_notice(watcher, &prefix, report, (ucsd_mark_t)facts[0], facts + 1);
        return head;
    }

    report = facts[0] != '\0' ? open_report(watcher, &prefix, (ucsd_mark_t)facts[0],
                                            hash_words(text, text_length))
                              : report;
    if (report == NULL || !report->is_open) {
        return length;
    }
    if (report->text.size < REPORT_SIZE_MAX) {
        append_line(&report->text, text, text_length);
    }
    if (!report->is_kept_back) {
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
                     find_mark(watcher, next.start, (size_t)(end - next.start)) == NULL;
    return is_quoted ? 0 : (size_t)(next.start - line);
}

size_t ucsd_watcher_filter(ucsd_watcher_t *watcher, char *line, size_t length)
{
    size_t kept = 0;

    if (watcher->open_count == 0 && find_mark(watcher, line, length) == NULL) {
        read_news(watcher, line, length);
        return length;
    }
    for (size_t start = 0, size; start < length; start += size) {
        size = find_tear(watcher, line + start, length - start) ?: length - start;

        size_t filtered = filter_piece(watcher, line + start, size);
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
            close_report(watcher, report);
            settle(watcher, report,
                   report->headline != watcher->first_headline &&
                       watcher->shown_count < SHOWN_MAX && !is_mere_effect(watcher, report));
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
