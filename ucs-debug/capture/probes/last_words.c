/* What a process has said before it gave up or got stuck, and where its latest mishaps were. */
#include "capture/probes/log_file.h"
#include "capture/probes/probes.h"
#include "capture/python/streams.h"
#include "model/activity.h"
#include "model/quote.h"
#include "model/trace.h"

/* Text that is older than this was not written about the failure. */
#define RECENT (10 * UCSD_SECOND)

/* In a larger job, a line from each rank might take more memory than all else. */
#define QUOTED_RANKS_MAX 65536

/* What followed the stream's latest pause, from the start of a line. */
static char *read_burst(const ucsd_tail_t *tail, ucsd_arena_t *arena)
{
    uint64_t length = tail->length - UCSD_MIN(tail->latest_burst, tail->length);
    size_t kept = UCSD_MIN(length, sizeof(tail->text));
    char *text = UCSD_NEW_ARRAY(arena, char, kept + 1);

    for (size_t i = 0; i < kept; i++) {
        text[i] = (char)(tail->text[(tail->length - kept + i) % sizeof(tail->text)] ?: ' ');
    }

    char *first_end = strchr(text, '\n');
    return kept < length && first_end != NULL && first_end[1] != '\0' ? first_end + 1 : text;
}

static ucsd_quote_t quote_stream(const ucsd_tail_t *tail, ucsd_time_t now, ucsd_arena_t *arena)
{
    ucsd_quote_t quote = ucsd_quote_error(read_burst(tail, arena), arena);

    quote.age = now - tail->written_at > RECENT ? (int)((now - tail->written_at) / UCSD_SECOND) : 0;
    return quote;
}

static int merit(const ucsd_quote_t *quote)
{
    if (quote->lines.count == 0) {
        return 0;
    }
    return (quote->age == 0 ? 3 : 1) + quote->is_error;
}

/* NULL unless it has happened. */
static const char *place_of(const ucsd_capture_t *capture, const ucsd_mishap_t *mishap)
{
    ucsd_record_t *record = capture->record;
    ucsd_regs_t regs = {0};

    if (mishap->return_address == 0) {
        return NULL;
    }

    ucsd_stack_t *stack = UCSD_NEW(&record->arena, ucsd_stack_t);
    ucsd_regs_set(&regs, UCSD_REG_IP, mishap->return_address - 1);
    ucsd_stack_capture(stack, capture->space, &regs);
    stack->frame_count = UCSD_MIN(stack->frame_count, 1U);

    ucsd_trace_t trace = ucsd_resolve(capture->resolver, stack, capture->space);
    return ucsd_trace_place(&trace, record->directory, &record->arena);
}

/* What was printed before a fault is seldom about it. */
static bool has_given_up(const ucsd_record_t *record)
{
    if (record->signal != NULL) {
        return record->signal->si_signo == SIGABRT &&
               record->signal->si_pid == record->identity.pid;
    }
    return record->kind == UCSD_VERDICT_EXIT || ucsd_record_called_mpi_abort(record);
}

static ucsd_quote_t choose_last_words(const ucsd_capture_t *capture, const ucsd_clues_t *clues)
{
    ucsd_arena_t *arena = &capture->record->arena;
    ucsd_quote_t out = quote_stream(&clues->out, clues->time, arena);
    ucsd_quote_t err = quote_stream(&clues->err, clues->time, arena);
    ucsd_quote_t words = merit(&out) > merit(&err) ? out : err;

    /* A library often tells stderr of its part, and the program then explains on stdout. */
    if (merit(&out) == merit(&err) && out.age == 0 && ucsd_quote_is_labelled(&out)) {
        ucsd_quote_extend(&words, &out, arena);
    }

    /* Any file may hold the program's data, and so counts as its values. */
    if ((!words.is_error || words.age > 0) && capture->pid != 0 &&
        capture->resolver->config->report_variables) {
        ucsd_find_logged_error(capture->pid, RECENT, &words, arena);
    }
    return words;
}

void ucsd_probe_last_words(const ucsd_capture_t *capture)
{
    ucsd_record_t *record = capture->record;

    if (record->clues_address == 0) {
        return;
    }

    ucsd_last_moments_t *moments = UCSD_NEW(&record->arena, ucsd_last_moments_t);
    const ucsd_clues_t *clues = &moments->clues;
    if (!ucsd_space_get(capture->space, record->clues_address, &moments->clues, sizeof(*clues))) {
        return;
    }
    moments->allocation_place = place_of(capture, &clues->allocation);
    moments->throw_place = place_of(capture, &clues->thrown);
    record->last_moments = moments;
    ucsd_python_add_unflushed(capture, &moments->clues);

    if (has_given_up(record)) {
        record->last_words = choose_last_words(capture, clues);
    }
}

void ucsd_probe_printed_error(const ucsd_capture_t *capture)
{
    ucsd_record_t *record = capture->record;
    ucsd_arena_t *arena = &record->arena;
    ucsd_clues_t clues;

    if (record->kind != UCSD_VERDICT_NONE || record->mpi == NULL ||
        record->identity.size > QUOTED_RANKS_MAX ||
        !ucsd_space_get(capture->space, record->mpi->clues_address, &clues, sizeof(clues))) {
        return;
    }

    ucsd_quote_t out = quote_stream(&clues.out, ucsd_now(), arena);
    ucsd_quote_t err = quote_stream(&clues.err, ucsd_now(), arena);
    ucsd_quote_t quote = out.is_error && (!err.is_error || out.age < err.age) ? out : err;
    if (quote.is_error) {
        ucsd_mpi_view_t *view = UCSD_NEW(arena, ucsd_mpi_view_t);
        ucsd_activity_report_t activity =
            ucsd_activity_parse(record->mpi->progress.activity, arena);

        activity.printed = quote;
        *view = *record->mpi;
        view->progress.activity = ucsd_activity_format(&activity, arena);
        record->mpi = view;
    }
}
