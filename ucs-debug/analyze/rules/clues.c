/* What a failing thread knew: evidence that is quoted beside the cause, and never taken for it. */
#include "analyze/rules/rules.h"
#include "model/printed_lines.h"

/* A mishap that the program has outlived by this long was dealt with. */
#define RECENT (10 * UCSD_SECOND)

static void add(const ucsd_evidence_t *evidence, const char *clue)
{
    if (clue != NULL) {
        ucsd_list_add(&evidence->record->clues, &evidence->record->arena, clue);
    }
}

static bool is_recent(const ucsd_clues_t *clues, const ucsd_mishap_t *mishap)
{
    return mishap->return_address != 0 && clues->time - mishap->time < RECENT;
}

static bool has_said(const ucsd_record_t *record, const char *part)
{
    UCSD_FOR_EACH (const char, line, &record->last_words.lines) {
        if (strcasestr(line, part) != NULL) {
            return true;
        }
    }
    return false;
}

static const char *describe_allocation(const ucsd_evidence_t *evidence)
{
    const ucsd_last_moments_t *moments = evidence->record->last_moments;
    const ucsd_mishap_t *allocation = &moments->clues.allocation;

    if (!is_recent(&moments->clues, allocation)) {
        return NULL;
    }
    if (!evidence->may_quote_values) {
        return UCSD_SAY(evidence, "An allocation failed just before, in %s.",
                        moments->allocation_place);
    }
    return UCSD_SAY(evidence, "An allocation failed just before, in %s: %s (%lu bytes)%s.",
                    moments->allocation_place,
                    ucsd_size_text(allocation->size, &evidence->record->arena), allocation->size,
                    (int64_t)allocation->size < 0 ? ", which may be a negative number" : "");
}

/* Whether its words say that something could not be done with a file, but not why. */
static bool leaves_a_file_unexplained(const ucsd_record_t *record)
{
    static const char *const deeds[] = {"open",      "opening", "opened",   "fopen",   "read",
                                        "reading",   "write",   "writing",  "written", "load",
                                        "loading",   "create",  "creating", "created", "file",
                                        "directory", NULL};
    static const char *const reasons[] = {"not found", "not exist", "cannot find", "no such", NULL};
    /* gfortran names a source file, and gives errno itself where that matters. */
    static const char *const of_gfortran[] = {"At line ", "In file '", "Fortran runtime ", NULL};
    bool speaks_of_a_file = false;

    UCSD_FOR_EACH (const char, line, &record->last_words.lines) {
        if (ucsd_has_part(line, reasons)) {
            return false;
        }
        speaks_of_a_file |=
            !ucsd_starts_with_one_of(line, of_gfortran) && ucsd_has_word(line, deeds);
    }
    return speaks_of_a_file;
}

/* errno outlives its call, and starting MPI leaves some values behind in every rank. */
static bool may_be_the_reason(const ucsd_record_t *record, int error)
{
    switch (error) {
    case ENOMEM:
        return !is_recent(&record->last_moments->clues, &record->last_moments->clues.allocation);
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EROFS:
    case EMFILE:
    case ENFILE:
    case ESTALE:
    case EIO:
        return true;
    case ENOENT:
    case EACCES:
    case EISDIR:
    case ENOTDIR:
        return record->last_words.is_error && leaves_a_file_unexplained(record);
    default:
        return false;
    }
}

static const char *describe_errno(const ucsd_evidence_t *evidence)
{
    const ucsd_record_t *record = evidence->record;
    int error = record->last_moments->clues.error;

    if (!may_be_the_reason(record, error) || has_said(record, strerror(error))) {
        return NULL;
    }
    return UCSD_SAY(evidence, "Its errno was \"%s\"%s, which may be left from an earlier call.",
                    strerror(error), error == ENOMEM ? " (out of memory)" : "");
}

static const char *describe_exception(const ucsd_evidence_t *evidence)
{
    const ucsd_last_moments_t *moments = evidence->record->last_moments;
    const ucsd_mishap_t *thrown = &moments->clues.thrown;
    ucsd_exception_t caught = ucsd_read_caught_exception(evidence, moments->clues.caught);

    if (caught.type != NULL) {
        bool is_same = caught.object == thrown->object && caught.type_info == thrown->type;
        bool is_news = caught.message != NULL && !has_said(evidence->record, caught.message);

        return UCSD_SAY(evidence, "It was handling a C++ exception of type %s%s%s%s.", caught.type,
                        is_same ? ", thrown in " : "", is_same ? moments->throw_place : "",
                        is_news ? UCSD_SAY(evidence, ", which says \"%s\"", caught.message) : "");
    }
    if (evidence->record->signal != NULL || !is_recent(&moments->clues, thrown)) {
        return NULL;
    }
    return UCSD_SAY(evidence, "Just before, a C++ exception of type %s was thrown in %s.",
                    ucsd_name_cxx_type(evidence, thrown->type) ?: "??", moments->throw_place);
}

/* The function that does nothing but report errors, if the record has ended through one. */
static const ucsd_frame_t *find_helper(const ucsd_record_t *record)
{
    const ucsd_trace_t *trace = ucsd_record_trace(record);
    const ucsd_frame_t *helper = ucsd_trace_innermost_of_user(trace);

    return helper != NULL && ucsd_trace_focus(trace) > helper && record->signal == NULL ? helper
                                                                                        : NULL;
}

/* Only its name suggests that it is one, so it is named as well as its caller. */
static const char *describe_helper(const ucsd_evidence_t *evidence, const ucsd_frame_t *helper)
{
    ucsd_record_t *record = evidence->record;

    return helper != NULL ? UCSD_SAY(evidence, "It ended through %s.",
                                     ucsd_frame_place(helper, record->directory, &record->arena))
                          : NULL;
}

/* As last words it reaches the verdict even if only one of many failing ranks has composed it. */
static void take_held_message(const ucsd_evidence_t *evidence, const ucsd_frame_t *helper)
{
    ucsd_record_t *record = evidence->record;

    if (helper == NULL || evidence->space == NULL || !evidence->may_quote_values ||
        record->last_words.is_error) {
        return;
    }

    const char *message =
        ucsd_find_held_message(evidence, helper, ucsd_trace_focus(ucsd_record_trace(record)));
    if (message != NULL && !has_said(record, message)) {
        record->last_words = (ucsd_quote_t){.is_error = true, .is_unprinted = true};
        ucsd_list_add(&record->last_words.lines, &record->arena, message);
    }
}

/* It may be all that tells where the rank was, and its buffer may be what was overrun. */
static const char *describe_last_call(const ucsd_evidence_t *evidence)
{
    const ucsd_record_t *record = evidence->record;
    const ucsd_frame_t *focus = ucsd_trace_focus(ucsd_record_trace(record));
    bool is_smashed = focus == NULL ||
                      (focus->kind == UCSD_FRAME_NATIVE && focus->module == NULL) ||
                      strcmp(record->cause.name ?: "", ucsd_rule_buffer_overflow.name) == 0;

    if (record->kind != UCSD_VERDICT_CRASH || record->mpi == NULL || !is_smashed) {
        return NULL;
    }
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &record->mpi->threads) {
        if (thread->tid == ucsd_record_thread(record, 0)->tid && thread->recent.count > 0) {
            return UCSD_SAY(evidence, "Its last MPI call was %s.",
                            (const char *)thread->recent.items[thread->recent.count - 1]);
        }
    }
    return NULL;
}

void ucsd_add_clues(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;

    if (record->last_moments == NULL) {
        return;
    }

    /* The cause has said what libc, the C++ run-time or an MPI that is not running has printed. */
    if ((record->signal != NULL && record->cause.text != NULL) ||
        strcmp(record->cause.name ?: "", ucsd_rule_call_before_init.name) == 0 ||
        strcmp(record->cause.name ?: "", ucsd_rule_call_after_finalize.name) == 0) {
        record->last_words = (ucsd_quote_t){0};
    }

    const ucsd_frame_t *helper = find_helper(record);
    take_held_message(evidence, helper);
    add(evidence, describe_exception(evidence));
    add(evidence, describe_allocation(evidence));
    add(evidence, describe_errno(evidence));
    add(evidence, describe_helper(evidence, helper));
    add(evidence, describe_last_call(evidence));
}
