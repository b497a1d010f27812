/*
 * Ranks that wait for each other in torch.distributed. No layer follows its calls, so their stacks
 * say who waits, and their connections say for how long.
 */
#include "analyze/rules/job_workers.h"

#include "analyze/verdict.h"
#include "model/trace.h"
#include "protocol/torchrun.h"

#include <ctype.h>

#define PARTS_MAX 5

/* The ranks that are in one call at one line of the user's. */
typedef struct {
    ucsd_rank_set_t ranks;
    const char *call; /* NULL outside torch.distributed */
    const char *place;
    bool has_given_up; /* its stack is that of its exception */
    bool has_finished; /* no Python code is running any more, or yet */
} part_t;

static bool is_in_file(const ucsd_frame_t *frame, const char *part_of_path)
{
    return frame->kind == UCSD_FRAME_PYTHON && strstr(frame->file ?: "", part_of_path) != NULL;
}

/* The function of torch.distributed that the user has called, else that of torch: backward(), say.
 */
static const char *find_call(const ucsd_trace_t *trace, bool is_known_to_wait)
{
    const ucsd_frame_t *focus = ucsd_trace_focus(trace);
    const char *distributed = NULL;
    const char *outermost = NULL;

    for (const ucsd_frame_t *frame = trace->frames; focus != NULL && frame <= focus; frame++) {
        is_known_to_wait |= ucsd_starts_with(frame->function ?: "", "c10d::");
        if (is_in_file(frame, "/torch/distributed/distributed_c10d.py")) {
            distributed = frame->function;
        } else if (is_in_file(frame, "/torch/") && !ucsd_starts_with(ucsd_frame_name(frame), "_")) {
            outermost = frame->function;
        }
    }
    if (distributed != NULL) {
        return strcmp(distributed, "destroy_process_group") != 0 ? distributed : NULL;
    }
    return is_known_to_wait ? outermost ?: "torch.distributed" : NULL;
}

static bool has_cause(const ucsd_record_t *process, const char *cause)
{
    return strcmp(process->cause.name ?: "", cause) == 0 && !ucsd_record_is_child(process);
}

static bool has_python_frame(const ucsd_trace_t *trace)
{
    for (size_t i = 0; i < trace->count; i++) {
        if (trace->frames[i].kind == UCSD_FRAME_PYTHON) {
            return true;
        }
    }
    return false;
}

static int smallest_first(const void *left, const void *right)
{
    part_t *a = (part_t *)left;
    part_t *b = (part_t *)right;

    return UCSD_COMPARE(a->call != NULL, b->call != NULL)
               ?: UCSD_COMPARE(ucsd_rank_set_size(&a->ranks), ucsd_rank_set_size(&b->ranks))
               ?: UCSD_COMPARE(ucsd_rank_set_first(&a->ranks), ucsd_rank_set_first(&b->ranks));
}

static ucsd_rank_set_t find_victims(ucsd_job_t *job)
{
    ucsd_rank_set_t victims = {0};

    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (has_cause(process, UCSD_CAUSE_PEER_LOST) ||
            has_cause(process, UCSD_CAUSE_PEER_TIMEOUT)) {
            ucsd_rank_set_add_all(&victims, &job->arena, &process->alike);
        }
    }
    return victims;
}

/* The ranks outside the verdict, those that do not wait first; empty if none waits. */
static ucsd_list_t split_ranks(ucsd_job_t *job)
{
    ucsd_rank_set_t victims = find_victims(job);
    ucsd_table_t index = {0};
    ucsd_list_t parts = {0};
    bool has_waiter = false;

    UCSD_FOR_EACH (ucsd_group_t, group, &job->groups) {
        int first = ucsd_rank_set_first(&group->ranks);
        bool is_victim = ucsd_rank_set_has(&victims, first);
        const part_t like = {.call = find_call(&group->trace, is_victim),
                             .place = ucsd_job_place(job, first) ?: "an unknown function",
                             .has_given_up = is_victim,
                             .has_finished = !has_python_frame(&group->trace)};
        part_t **part = (part_t **)ucsd_table_named_slot(
            &index, &job->arena, ucsd_strf(&job->arena, "%s %s", like.call ?: "", like.place));

        UCSD_FOR_EACH_RANK (rank, &group->ranks) {
            if (ucsd_rank_set_has(&job->verdict.ranks, rank) ||
                (job->ranks[rank].ending != NULL && !is_victim)) {
                continue;
            }
            if (*part == NULL) {
                *part = ucsd_checked(ucsd_arena_copy(&job->arena, &like, sizeof(like)));
                ucsd_list_add(&parts, &job->arena, *part);
            }
            (*part)->has_given_up |= is_victim;
            ucsd_rank_set_add(&(*part)->ranks, &job->arena, rank);
            has_waiter |= like.call != NULL;
        }
    }
    ucsd_list_sort(&parts, smallest_first);
    return has_waiter ? parts : (ucsd_list_t){0};
}

/* "waits in all_reduce, in step (train.py:12)" */
static const char *describe_state(ucsd_job_t *job, part_t *part)
{
    if (part->has_finished && part->call == NULL) {
        return ucsd_strf(&job->arena, "%s no Python code", ucsd_agree(&part->ranks, "runs", "run"));
    }
    if (part->call == NULL) {
        return ucsd_strf(&job->arena, "%s in %s", ucsd_agree(&part->ranks, "is", "are"),
                         part->place);
    }
    return ucsd_strf(&job->arena, "%s in %s, in %s",
                     part->has_given_up ? "waited" : ucsd_agree(&part->ranks, "waits", "wait"),
                     part->call, part->place);
}

void ucsd_describe_workers(ucsd_job_t *job)
{
    ucsd_list_t parts = split_ranks(job);

    UCSD_FOR_EACH (part_t, part, &parts) {
        char *who = ucsd_rank_set_phrase(&part->ranks, &job->arena);

        who[0] = (char)toupper(who[0]);
        if (part_index < PARTS_MAX - 1 || part_index == parts.count - 1) {
            ucsd_verdict_add(job, "%s %s.", who, describe_state(job, part));
        }
    }
}

/* Those that do not wait, or else the few that wait elsewhere than the rest. */
static void blame_awaited(ucsd_job_t *job, const ucsd_list_t *parts, const char *lead)
{
    ucsd_verdict_t *verdict = &job->verdict;
    part_t *odd = parts->items[0];
    part_t *most = parts->items[parts->count - 1];

    if (odd->call == NULL) {
        part_t *next = parts->items[1];

        UCSD_FOR_EACH (const part_t, part, parts) {
            if (part->call == NULL) {
                ucsd_rank_set_add_all(&verdict->ranks, &job->arena, &part->ranks);
            }
        }
        verdict->summary =
            ucsd_strf(&job->arena, "%s %s, which %s", lead, ucsd_job_who(job, &verdict->ranks),
                      next->call == NULL ? "are in different places" : describe_state(job, odd));
        for (size_t i = 0; next->call == NULL && i < UCSD_MIN(parts->count - 1, (size_t)2); i++) {
            part_t *part = parts->items[i];

            ucsd_verdict_add(job, "  %s %s", ucsd_job_who(job, &part->ranks),
                             describe_state(job, part));
        }
    } else if (odd != most) {
        verdict->summary =
            ucsd_strf(&job->arena, "hang: the ranks are in different calls: %s %s, and %s %s",
                      ucsd_job_who(job, &odd->ranks), describe_state(job, odd),
                      ucsd_rank_set_phrase(&most->ranks, &job->arena), describe_state(job, most));
        ucsd_rank_set_add_all(&verdict->suspects, &job->arena, &odd->ranks);
        ucsd_rank_set_add_all(&verdict->ranks, &job->arena, &odd->ranks);
        ucsd_rank_set_add_all(&verdict->ranks, &job->arena, &most->ranks);
    } else {
        verdict->ranks = odd->ranks;
        verdict->summary = ucsd_strf(&job->arena, "hang: %s %s", ucsd_job_who(job, &odd->ranks),
                                     describe_state(job, odd));
    }
}

/* How long no rank has exchanged data with another; 0 unless that is known of all. */
static ucsd_time_t time_without_data(const ucsd_job_t *job)
{
    ucsd_time_t least = job->rank_count > 0 ? UCSD_NEVER : 0;

    for (int number = 0; number < job->rank_count; number++) {
        const ucsd_rank_t *rank = &job->ranks[number];

        least = UCSD_MIN(least, rank->has_idle && !rank->has_progress ? rank->idle : 0);
    }
    return least;
}

bool ucsd_workers_are_idle(const ucsd_job_t *job)
{
    return time_without_data(job) >= UCSD_SECOND;
}

static void quote_victim(ucsd_job_t *job, const ucsd_record_t *victim)
{
    if (victim->message != NULL) {
        ucsd_verdict_add(job, "Rank %d gave up: %s", victim->identity.rank, victim->message);
    }
}

/* A rank has closed its connections without a failure of its own. */
static bool judge_lost_peer(ucsd_job_t *job, const ucsd_list_t *parts)
{
    ucsd_verdict_t *verdict = &job->verdict;
    part_t *odd = parts->items[0];

    if (job->gone.count > 0 || (odd->call == NULL && odd->has_finished)) {
        verdict->kind = UCSD_VERDICT_EXIT;
        verdict->ranks = job->gone.count > 0 ? job->gone : odd->ranks;
        verdict->summary = ucsd_strf(
            &job->arena, "%s had finished while other ranks still waited in a call that needs %s",
            ucsd_job_who(job, &verdict->ranks), ucsd_agree(&verdict->ranks, "it", "them"));
        ucsd_verdict_add(job, "Try: see that every rank makes the same calls, as by giving each "
                              "the same number of batches.");
    } else if (odd->call == NULL && job->missing.count == 0) {
        verdict->kind = UCSD_VERDICT_NETWORK;
        blame_awaited(job, parts, "the ranks that waited have lost a connection, perhaps to");
    }
    return verdict->kind != UCSD_VERDICT_NONE;
}

bool ucsd_judge_workers(ucsd_job_t *job)
{
    const ucsd_record_t *first = job->processes.count > 0 ? job->processes.items[0] : NULL;
    const ucsd_record_t *impatient = NULL;
    ucsd_list_t parts = split_ranks(job);

    /* The first to time out closes its connections, which the others then lose. */
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        impatient = impatient ?: has_cause(process, UCSD_CAUSE_PEER_TIMEOUT) ? process : NULL;
    }
    if (parts.count == 0 || ucsd_first_ending(job) != NULL) {
        return false;
    }
    if (impatient == NULL && first != NULL && has_cause(first, UCSD_CAUSE_PEER_LOST)) {
        if (judge_lost_peer(job, &parts)) {
            job->verdict.cause = UCSD_CAUSE_PEER_LOST;
            quote_victim(job, first);
        }
    } else if (impatient != NULL || (job->still_for > 0 && ucsd_workers_are_idle(job))) {
        job->verdict.kind = UCSD_VERDICT_HANG;
        blame_awaited(job, &parts, "hang: the job waits for");
        if (impatient != NULL) {
            job->verdict.cause = UCSD_CAUSE_PEER_TIMEOUT;
            quote_victim(job, impatient);
        } else {
            ucsd_verdict_add(job, "No rank has sent another any data for %ld s.",
                             time_without_data(job) / UCSD_SECOND);
        }
    }
    return job->verdict.kind != UCSD_VERDICT_NONE;
}
