#include "analyze/parting.h"

#include "analyze/messages.h"
#include "analyze/verdict.h"
#include "model/trace.h"

#define COURSES_MAX 64 /* past that many different histories, a communicator is not compared */
#define SHIFT_MAX   4  /* the most calls that a rank is thought to have skipped or added */

static uint64_t first_number(const ucsd_side_t *side)
{
    return side->last + 1 - side->history.count;
}

static const ucsd_past_call_t *call_at(const ucsd_side_t *side, uint64_t number)
{
    return number >= first_number(side) && number <= side->last
               ? side->history.items[number - first_number(side)]
               : NULL;
}

static ucsd_side_t side_of(ucsd_job_t *job, const ucsd_members_t *members)
{
    ucsd_side_t side = {.history = ucsd_history_parse(members->membership.history, &job->arena),
                        .last = members->membership.collectives};

    side.history.count = UCSD_MIN(side.history.count, side.last);
    return side;
}

static ucsd_difference_t compare_calls(const ucsd_past_call_t *a, const ucsd_past_call_t *b)
{
    if (strcmp(a->call, b->call) != 0) {
        return UCSD_DIFFERS_IN_CALL;
    }
    if (a->root != b->root) {
        return UCSD_DIFFERS_IN_ROOT;
    }
    if (a->count >= 0 && b->count >= 0 && a->type_size > 0 && b->type_size > 0 &&
        (uint64_t)a->count * (uint64_t)a->type_size !=
            (uint64_t)b->count * (uint64_t)b->type_size) {
        return UCSD_DIFFERS_IN_SIZE;
    }
    return a->op != NULL && b->op != NULL && strcmp(a->op, b->op) != 0 ? UCSD_DIFFERS_IN_OP
                                                                       : UCSD_DIFFERS_NOT;
}

/* Lowers parting->number to the first call in which these two disagree. */
static void compare_sides(const ucsd_side_t *a, const ucsd_side_t *b, uint64_t failing,
                          ucsd_parting_t *parting)
{
    UCSD_FOR_EACH (const ucsd_past_call_t, call, &a->history) {
        uint64_t number = first_number(a) + call_index;
        const ucsd_past_call_t *other = call_at(b, number);
        ucsd_difference_t difference =
            other != NULL ? compare_calls(call, other) : UCSD_DIFFERS_NOT;

        if (difference != UCSD_DIFFERS_NOT && number < parting->number &&
            (difference != UCSD_DIFFERS_IN_SIZE || call->root < 0 || number == failing)) {
            parting->number = number;
        }
    }
}

/* The ranks whose call of this number agrees with that of @a side, which stands for them. */
static ucsd_side_t gather(ucsd_job_t *job, const ucsd_list_t *comm, const ucsd_side_t *sides,
                          ucsd_side_t side, uint64_t number)
{
    side.call = call_at(&side, number);
    UCSD_FOR_EACH (const ucsd_members_t, members, comm) {
        const ucsd_past_call_t *call = call_at(&sides[members_index], number);

        if (side.call != NULL && call != NULL &&
            compare_calls(call, side.call) == UCSD_DIFFERS_NOT) {
            ucsd_rank_set_add_all(&side.ranks, &job->arena, &members->ranks);
        }
    }
    return side;
}

/* Of two sides of one size, that with the lowest rank counts as the usual one. */
static bool outweighs(ucsd_side_t *a, ucsd_side_t *b)
{
    return (UCSD_COMPARE(ucsd_rank_set_size(&a->ranks), ucsd_rank_set_size(&b->ranks))
                ?: UCSD_COMPARE(ucsd_rank_set_first(&b->ranks), ucsd_rank_set_first(&a->ranks))) >
           0;
}

const char *ucsd_comm_name(const ucsd_job_t *job, uint64_t comm_id)
{
    const ucsd_list_t *comm = ucsd_members_of(job, comm_id);
    const ucsd_members_t *first = comm->count > 0 ? comm->items[0] : NULL;

    return first != NULL && first->membership.name != NULL ? first->membership.name
                                                           : "an unknown communicator";
}

bool ucsd_find_mismatch(ucsd_job_t *job, uint64_t comm_id, uint64_t failing,
                        ucsd_parting_t *parting)
{
    const ucsd_list_t *comm = ucsd_members_of(job, comm_id);
    ucsd_side_t sides[COURSES_MAX];

    if (comm->count < 2 || comm->count > COURSES_MAX) {
        return false;
    }
    *parting = (ucsd_parting_t){.comm_name = ucsd_comm_name(job, comm_id), .number = UINT64_MAX};
    for (size_t i = 0; i < comm->count; i++) {
        sides[i] = side_of(job, comm->items[i]);
        for (size_t earlier = 0; earlier < i; earlier++) {
            compare_sides(&sides[earlier], &sides[i], failing, parting);
        }
    }
    if (parting->number == UINT64_MAX) {
        return false;
    }

    for (size_t i = 0; i < comm->count; i++) {
        sides[i] = gather(job, comm, sides, sides[i], parting->number);
        if (sides[i].call != NULL && outweighs(&sides[i], &parting->usual)) {
            parting->usual = sides[i];
        }
    }
    for (size_t i = 0; i < comm->count && parting->usual.call != NULL; i++) {
        ucsd_difference_t difference = sides[i].call != NULL
                                           ? compare_calls(sides[i].call, parting->usual.call)
                                           : UCSD_DIFFERS_NOT;

        if (difference != UCSD_DIFFERS_NOT &&
            (parting->odd.call == NULL || outweighs(&parting->odd, &sides[i]))) {
            parting->odd = sides[i];
            parting->difference = difference;
        }
    }
    return parting->odd.call != NULL;
}

int ucsd_first_absent(ucsd_job_t *job, const ucsd_operation_t *collective, ucsd_rank_set_t *among)
{
    UCSD_FOR_EACH (ucsd_members_t, members, ucsd_members_of(job, collective->comm)) {
        if (members->membership.collectives >= collective->number) {
            continue;
        }
        UCSD_FOR_EACH_RANK (rank, &members->ranks) {
            if (ucsd_rank_set_has(among, rank)) {
                return rank;
            }
        }
    }
    return -1;
}

bool ucsd_find_missed(ucsd_job_t *job, uint64_t comm_id, int rank, ucsd_parting_t *parting)
{
    const ucsd_list_t *comm = ucsd_members_of(job, comm_id);
    ucsd_side_t absent = {0};
    ucsd_side_t present = {0};
    bool is_member = false;

    if (comm->count < 2 || comm->count > COURSES_MAX) {
        return false;
    }
    UCSD_FOR_EACH (ucsd_members_t, members, comm) {
        if (!is_member && ucsd_rank_set_has(&members->ranks, rank)) {
            absent = side_of(job, members);
            is_member = true;
        }
    }
    *parting =
        (ucsd_parting_t){.comm_name = ucsd_comm_name(job, comm_id), .number = absent.last + 1};
    UCSD_FOR_EACH (const ucsd_members_t, members, comm) {
        bool has_called = members->membership.collectives >= parting->number;

        if (has_called && present.call == NULL) {
            ucsd_side_t side = side_of(job, members);

            side.ranks = present.ranks;
            side.call = call_at(&side, parting->number);
            present = side;
        }
        ucsd_rank_set_add_all(has_called ? &present.ranks : &absent.ranks, &job->arena,
                              &members->ranks);
    }

    bool are_few_absent = ucsd_rank_set_size(&absent.ranks) <= ucsd_rank_set_size(&present.ranks);
    parting->odd = are_few_absent ? absent : present;
    parting->usual = are_few_absent ? present : absent;
    return is_member && present.call != NULL;
}

/* The frames of a call's site that have lines, innermost first. */
static ucsd_trace_t lines_of(ucsd_job_t *job, const ucsd_past_call_t *call)
{
    ucsd_trace_t trace = ucsd_resolve_again(&job->resolver, &call->caller);
    size_t count = 0;

    for (size_t i = 0; i < trace.count; i++) {
        if (ucsd_frame_has_line(&trace.frames[i]) &&
            ucsd_frame_class(&trace, &trace.frames[i]) >= UCSD_CODE_PACKAGED) {
            trace.frames[count++] = trace.frames[i];
        }
    }
    trace.count = count;
    return trace;
}

/* The depth at which two sites differ, or -1. Compilers copy calls, so addresses do not count. */
static int find_other_line(ucsd_job_t *job, const ucsd_past_call_t *left,
                           const ucsd_past_call_t *right)
{
    ucsd_trace_t a = lines_of(job, left);
    ucsd_trace_t b = lines_of(job, right);

    for (size_t i = 0; i < UCSD_MIN(a.count, b.count); i++) {
        if (a.frames[i].line != b.frames[i].line ||
            strcmp(a.frames[i].file, b.frames[i].file) != 0) {
            return (int)i;
        }
    }
    return -1;
}

static const char *describe_place(ucsd_job_t *job, const ucsd_past_call_t *call, int depth)
{
    ucsd_trace_t lines = lines_of(job, call);

    if (lines.count == 0) {
        return "";
    }

    const char *place = ucsd_frame_place(lines.frames, job->directory, &job->arena);
    return depth > 0 && (size_t)depth < lines.count
               ? ucsd_strf(&job->arena, ", in %s, called from %s", place,
                           ucsd_frame_place(&lines.frames[depth], job->directory, &job->arena))
               : ucsd_strf(&job->arena, ", in %s", place);
}

const char *ucsd_past_call_place(ucsd_job_t *job, const ucsd_past_call_t *call)
{
    return describe_place(job, call, 1);
}

static bool are_alike(ucsd_job_t *job, const ucsd_past_call_t *a, const ucsd_past_call_t *b)
{
    return compare_calls(a, b) == UCSD_DIFFERS_NOT && find_other_line(job, a, b) < 0;
}

/* Whether, from @a number on, @a ahead makes the calls that @a behind makes @a shift later. */
static bool runs_ahead(ucsd_job_t *job, const ucsd_side_t *ahead, const ucsd_side_t *behind,
                       uint64_t number, uint64_t shift)
{
    uint64_t at = number;

    for (; call_at(ahead, at) != NULL && call_at(behind, at + shift) != NULL; at++) {
        if (!are_alike(job, call_at(ahead, at), call_at(behind, at + shift))) {
            return false;
        }
    }
    return at > number;
}

/* Returns false unless the odd side has skipped, or added, this many calls at @a number. */
static bool explain_shift(ucsd_job_t *job, ucsd_parting_t *parting, uint64_t number, uint64_t shift,
                          bool is_skip)
{
    const ucsd_side_t *ahead = is_skip ? &parting->odd : &parting->usual;
    const ucsd_side_t *behind = is_skip ? &parting->usual : &parting->odd;

    if (!runs_ahead(job, ahead, behind, number, shift)) {
        return false;
    }

    const char *who = ucsd_rank_set_phrase(&parting->odd.ranks, &job->arena);
    const ucsd_past_call_t *call = call_at(behind, number);
    if (number > 1 && (call_at(ahead, number - 1) == NULL || call_at(behind, number - 1) == NULL)) {
        ucsd_verdict_add(job,
                         "They parted at #%lu or earlier, by a skipped or an extra collective: %s "
                         "%s been out of step since.",
                         number, who, ucsd_agree(&parting->odd.ranks, "has", "have"));
    } else {
        ucsd_verdict_add(
            job, "They parted at #%lu, where %s %s to have %s %s%s%s.", number, who,
            ucsd_agree(&parting->odd.ranks, "seems", "seem"),
            is_skip ? "skipped" : "called an extra", call->call,
            describe_place(job, call, find_other_line(job, call, call_at(ahead, number))),
            shift > 1 ? ucsd_strf(&job->arena, ", and %lu more", shift - 1) : "");
    }
    return true;
}

void ucsd_explain_parting(ucsd_job_t *job, const ucsd_parting_t *given)
{
    ucsd_parting_t parting = *given;
    const ucsd_side_t *odd = &parting.odd;
    const ucsd_side_t *usual = &parting.usual;
    bool is_skip_likely = odd->last <= usual->last;
    uint64_t first = 0; /* of the calls that differ, up to the parting */

    for (uint64_t number = UCSD_MAX(first_number(odd), first_number(usual));
         number <= parting.number && call_at(odd, number) != NULL && call_at(usual, number) != NULL;
         number++) {
        if (are_alike(job, call_at(odd, number), call_at(usual, number))) {
            first = 0;
            continue;
        }
        first = first ?: number;
        for (uint64_t shift = 1; shift <= SHIFT_MAX; shift++) {
            if (explain_shift(job, &parting, number, shift, is_skip_likely) ||
                explain_shift(job, &parting, number, shift, !is_skip_likely)) {
                return;
            }
        }
    }

    /* Correct programs call one collective from different lines too, so this is only a hint. */
    int depth = first != 0 ? find_other_line(job, call_at(odd, first), call_at(usual, first)) : -1;
    bool is_plain = first == parting.number && parting.difference == UCSD_DIFFERS_IN_CALL &&
                    usual->last == first;
    if (depth >= 0 && !is_plain) {
        ucsd_verdict_add(job, "%s #%lu, they call from different lines:",
                         first < parting.number ? "Since" : "At", first);
        ucsd_verdict_add(job, "  %s: %s%s", ucsd_rank_set_phrase(&parting.odd.ranks, &job->arena),
                         call_at(odd, first)->call,
                         describe_place(job, call_at(odd, first), depth));
        ucsd_verdict_add(job, "  %s: %s%s", ucsd_rank_set_phrase(&parting.usual.ranks, &job->arena),
                         call_at(usual, first)->call,
                         describe_place(job, call_at(usual, first), depth));
    }
}

/* Returns NULL if it has a name, or its line is not known. */
static const char *name_by_origin(ucsd_job_t *job, const ucsd_membership_t *membership)
{
    ucsd_list_t origin = ucsd_history_parse(membership->origin, &job->arena);
    const ucsd_past_call_t *call = origin.count > 0 ? origin.items[0] : NULL;
    ucsd_trace_t lines = call != NULL ? lines_of(job, call) : (ucsd_trace_t){0};

    if (call == NULL || lines.count == 0) {
        return NULL;
    }
    return ucsd_strf(&job->arena, "the %s made at %s:%u", ucsd_mpi_product_of(call->call),
                     ucsd_short_path(job->directory, lines.frames->file), lines.frames->line);
}

void ucsd_name_communicators(ucsd_job_t *job)
{
    ucsd_table_t names = {0}; /* by origin, which is one text for all that one line made */

    UCSD_FOR_EACH (const ucsd_list_t, comm, &job->memberships) {
        ucsd_membership_t *first = &((ucsd_members_t *)comm->items[0])->membership;

        if (first->origin != NULL) {
            void **name = ucsd_table_named_slot(&names, &job->arena, first->origin);

            *name = *name ?: (void *)(name_by_origin(job, first) ?: "");
            first->name = strcmp(*name, "") != 0 ? *name : first->name;
        }
    }
    UCSD_FOR_EACH (const ucsd_waiters_t, waiters, &job->waiters) {
        for (size_t i = 0; i < waiters->wait.count && names.count > 0; i++) {
            ucsd_operation_t *operation = &waiters->wait.operations[i];
            const ucsd_list_t *comm = ucsd_members_of(job, operation->comm);
            const ucsd_members_t *first = comm->count > 0 ? comm->items[0] : NULL;

            if (first != NULL && first->membership.origin != NULL) {
                operation->comm_name = first->membership.name;
            }
        }
    }
}
