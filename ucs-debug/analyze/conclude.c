#include "analyze/conclude.h"

#include "analyze/parting.h"
#include "analyze/verdict.h"
#include "model/fold.h"
#include "model/trace.h"

#define BUILDS_NAMED_MAX 4
#define FILES_NAMED_MAX  8
#define HOSTS_NAMED_MAX  8

#define derived_note(job, ...)                                                                     \
    ({                                                                                             \
        ucsd_note_t *note_ = ucsd_job_note(job, __VA_ARGS__);                                      \
        note_->is_derived = true;                                                                  \
        note_;                                                                                     \
    })

/* After a tail call, or without symbols, the entry to MPI has another name than the call. */
static void name_entry(ucsd_job_t *job, ucsd_group_t *group)
{
    ucsd_frame_t *entry = group->trace.frames;
    const ucsd_waiters_t *waiters = job->ranks[ucsd_rank_set_first(&group->ranks)].waiters;

    if (group->trace.count > 0 && entry->is_folded && waiters != NULL &&
        !waiters->wait.is_one_of_many && !waiters->wait.is_polling &&
        !ucsd_starts_with(entry->function ?: "", "MPI_")) {
        entry->function = waiters->wait.call;
    }
}

static void resolve_groups(ucsd_job_t *job, ucsd_list_t *groups)
{
    const ucsd_list_t unresolved = *groups;
    bool is_of_ranks = groups == &job->groups;

    *groups = (ucsd_list_t){0};
    UCSD_FOR_EACH (ucsd_group_t, group, &unresolved) {
        if (group->ranks.count == 0) {
            continue;
        }

        group->trace = ucsd_resolve_again(&job->resolver, &group->trace);
        if (is_of_ranks && job->folds && !group->has_crashed) {
            ucsd_trace_fold(&group->trace, &job->arena);
            name_entry(job, group);
        }

        void **slot = ucsd_job_group_slot(job, groups, &group->trace);
        ucsd_group_t *equal = *slot;
        if (equal == NULL) {
            *slot = group;
            ucsd_list_add(groups, &job->arena, group);
            continue;
        }
        ucsd_rank_set_add_all(&equal->ranks, &job->arena, &group->ranks);
        if (is_of_ranks) {
            UCSD_FOR_EACH_RANK (rank, &group->ranks) {
                job->ranks[rank].group = equal;
            }
        }
    }
}

static void resolve_threads(ucsd_job_t *job, ucsd_record_t *process)
{
    ucsd_list_t sets = ucsd_record_thread_sets(process, &process->arena);

    UCSD_FOR_EACH (const ucsd_list_t, set, &sets) {
        const ucsd_thread_record_t *first = set->items[0];
        ucsd_trace_t resolved = ucsd_resolve_again(&job->resolver, &first->trace);

        UCSD_FOR_EACH (ucsd_thread_record_t, thread, set) {
            thread->trace = resolved;
        }
    }
}

void ucsd_job_resolve(ucsd_job_t *job)
{
    job->index.groups = (ucsd_table_t){0};
    resolve_groups(job, &job->groups);
    resolve_groups(job, &job->other_threads);
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        resolve_threads(job, process);
    }
}

void ucsd_job_compare(ucsd_job_t *job, const ucsd_job_t *earlier, ucsd_time_t gap)
{
    job->still_for = gap;
    for (int number = 0; number < UCSD_MIN(job->rank_count, earlier->rank_count); number++) {
        const ucsd_rank_t *before = &earlier->ranks[number];
        ucsd_rank_t *rank = &job->ranks[number];

        rank->is_still = rank->has_progress && before->has_progress &&
                         rank->progress.completed == before->progress.completed;
        rank->has_moved = rank->has_progress && !rank->is_still && before->group != NULL;

        /* It polled once, and has been busy with something else since. */
        if (rank->is_still && rank->waiters != NULL && rank->waiters->wait.is_polling &&
            rank->progress.polls == before->progress.polls) {
            rank->waiters = NULL;
        }
    }
}

/* With nothing else to show, a child's stack stands for its rank. */
static void show_children(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        if (ucsd_record_is_child(process) && ucsd_record_trace(process)->count > 0 &&
            ucsd_job_rank(job, process->identity.rank)->group == NULL) {
            ucsd_group_t *group = job->ranks[process->identity.rank].group =
                UCSD_NEW(&job->arena, ucsd_group_t);

            group->trace = *ucsd_record_trace(process);
            group->has_crashed = true;
            ucsd_rank_set_add(&group->ranks, &job->arena, process->identity.rank);
            ucsd_list_add(&job->groups, &job->arena, group);
        }
    }
}

static const char *ending_of(ucsd_job_t *job, const ucsd_record_t *process)
{
    if (ucsd_record_called_mpi_abort(process)) {
        return "gave up";
    }

    const char *signal =
        process->signal != NULL ? ucsd_signal_name(process->signal->si_signo) : NULL;

    return signal != NULL && process->kind == UCSD_VERDICT_CRASH
               ? ucsd_strf(&job->arena, "SIG%s", signal)
               : ucsd_verdict_kinds[process->kind].label;
}

static void mark_failures(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        const char *ending = ending_of(job, process);

        UCSD_FOR_EACH_RANK (number, &process->alike) {
            ucsd_rank_t *rank = ucsd_job_rank(job, number);

            if (ending != NULL && !ucsd_record_is_child(process) &&
                (rank->ending == NULL || process->kind == UCSD_VERDICT_CRASH)) {
                rank->ending = ending;
            }
        }
    }
}

static void find_missing(ucsd_job_t *job)
{
    ucsd_rank_set_t nowhere = {0};
    ucsd_list_t silent = {0};
    ucsd_host_t *host = NULL;

    if (job->size > 0) {
        ucsd_job_rank(job, job->size - 1);
    }
    for (int rank = 0; rank < job->rank_count && !job->is_selection && !job->is_from_log; rank++) {
        if (job->ranks[rank].group == NULL) {
            ucsd_rank_set_add(&job->missing, &job->arena, rank);
        }
        if (job->ranks[rank].host == NULL) {
            ucsd_rank_set_add(&nowhere, &job->arena, rank);
        }
    }
    UCSD_FOR_EACH (ucsd_host_t, candidate, &job->hosts) {
        if (candidate->is_silent && silent.count < HOSTS_NAMED_MAX) {
            ucsd_list_add(&silent, &job->arena, (host = candidate)->name);
        }
        job->silent_count += candidate->is_silent;
    }
    if (job->silent_count == 1 && host != NULL && job->was_searched) {
        ucsd_rank_set_add_all(&host->ranks, &job->arena, &nowhere);
        UCSD_FOR_EACH_RANK (rank, &nowhere) {
            job->ranks[rank].host = host;
        }
    }
    if (job->silent_count > 0) {
        derived_note(
            job, "no answer from %s%s", ucsd_list_join(&silent, &job->arena, ", "),
            job->silent_count > silent.count
                ? ucsd_strf(&job->arena, " and %zu more hosts", job->silent_count - silent.count)
                : "");
    } else if (job->was_searched) {
        job->gone = nowhere;
    }
}

/* Returns whether ranks differ, since one process, Python say, may load two files of one name. */
static bool note_builds(ucsd_job_t *job, const ucsd_list_t *builds, bool has_room)
{
    ucsd_build_t *first = builds->items[0];
    ucsd_build_t *second = builds->items[1];
    ucsd_list_t parts = {0};

    UCSD_FOR_EACH (ucsd_build_t, build, builds) {
        UCSD_FOR_EACH_RANK (host, &build->hosts) {
            ucsd_rank_set_add_all(&build->ranks, &job->arena,
                                  &((ucsd_host_t *)job->hosts.items[host])->ranks);
        }
    }
    if (ucsd_rank_set_has(&first->ranks, ucsd_rank_set_first(&second->ranks))) {
        return false;
    }

    UCSD_FOR_EACH (ucsd_build_t, build, builds) {
        if (has_room && build_index < BUILDS_NAMED_MAX) {
            ucsd_list_add(&parts, &job->arena,
                          ucsd_strf(&job->arena, "%s (build-id %.12s) in %s", build->path,
                                    build->build_id, ucsd_job_who(job, &build->ranks)));
        }
    }
    if (has_room) {
        derived_note(job, "the ranks run %zu different builds of %s: %s", builds->count,
                     ucsd_basename(first->path), ucsd_list_join(&parts, &job->arena, "; "));
    }
    return true;
}

static void note_oddities(ucsd_job_t *job)
{
    size_t differing = 0;

    UCSD_FOR_EACH (const ucsd_list_t, builds, &job->builds) {
        differing += builds->count > 1 && note_builds(job, builds, differing < FILES_NAMED_MAX);
    }
    if (differing > FILES_NAMED_MAX) {
        derived_note(job,
                     "the ranks run different builds of %zu more files; see the JSON's modules",
                     differing - FILES_NAMED_MAX);
    }
    for (int rank = 0; rank < job->rank_count; rank++) {
        if (job->ranks[rank].is_stopped) {
            ucsd_rank_set_add(&derived_note(job, "stopped by a signal, and left so")->ranks,
                              &job->arena, rank);
        }
    }

    ucsd_table_t seen = {0};
    UCSD_FOR_EACH (const ucsd_group_t, group, &job->groups) {
        for (size_t i = 0; !job->is_from_log && i < ucsd_trace_count_without_startup(&group->trace);
             i++) {
            const ucsd_frame_t *frame = &group->trace.frames[i];

            if (frame->file == NULL && ucsd_module_is_users(frame->module) &&
                (frame->module->has_file || frame->function == NULL) &&
                ucsd_table_add(&seen, &job->arena, frame->module->path,
                               strlen(frame->module->path))) {
                derived_note(job, "%s", ucsd_explain_missing_lines(frame->module, &job->arena));
            }
        }
    }
}

static int odd_first(const void *left, const void *right)
{
    const ucsd_group_t *a = left;
    const ucsd_group_t *b = right;

    return UCSD_COMPARE(b->urgency, a->urgency) ?: UCSD_COMPARE(a->count, b->count)
               ?: UCSD_COMPARE(a->ranks.ranges->first, b->ranks.ranges->first);
}

static int by_first_rank(const void *left, const void *right)
{
    ucsd_host_t *a = (ucsd_host_t *)left;
    ucsd_host_t *b = (ucsd_host_t *)right;

    return UCSD_COMPARE((unsigned)ucsd_rank_set_first(&a->ranks),
                        (unsigned)ucsd_rank_set_first(&b->ranks))
               ?: strcmp(a->name, b->name);
}

static void put_in_order(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_group_t, group, &job->groups) {
        size_t failed = 0;

        UCSD_FOR_EACH_RANK (rank, &group->ranks) {
            group->count++;
            failed += job->ranks[rank].ending != NULL;
            group->ending = group->ending ?: job->ranks[rank].ending;
        }
        group->urgency = failed > 0 ? UCSD_URGENCY_FAILED : UCSD_URGENCY_NONE;
        if (failed > 0 && failed < group->count) {
            group->ending = ucsd_strf(&job->arena, "%s in %zu", group->ending, failed);
        }
    }
    UCSD_FOR_EACH (ucsd_group_t, group, &job->other_threads) {
        group->count = ucsd_rank_set_size(&group->ranks);
    }
    UCSD_FOR_EACH_RANK (rank, &job->verdict.ranks) {
        if (rank < job->rank_count && job->ranks[rank].group != NULL) {
            job->ranks[rank].group->urgency = UCSD_URGENCY_BLAMED;
        }
    }
    if (!job->is_selection) {
        ucsd_list_sort(&job->groups, odd_first);
    }
    ucsd_list_sort(&job->hosts, by_first_rank);
    UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
        host->index = (int)host_index;
    }
}

void ucsd_job_conclude(ucsd_job_t *job)
{
    show_children(job);
    ucsd_job_resolve(job);
    mark_failures(job);
    find_missing(job);
    note_oddities(job);
    ucsd_name_communicators(job);
    ucsd_job_judge(job);
    put_in_order(job);
}
