#include "model/merge.h"

#include "model/fold.h"
#include "model/trace.h"

#define KEPT_EACH 64

const char ucsd_other_world[] = "MPI_Comm_spawn has put its ranks in another MPI_COMM_WORLD";

bool ucsd_job_enter_world(ucsd_job_t *job, int world, bool has_failure)
{
    /* Under hydra a process knows only that it was spawned, so the numbers are not compared. */
    bool is_other = (world == 0) != (job->world == 0) && job->rank_count > 0 && !job->is_selection;

    if (is_other && (!has_failure || job->processes.count > 0)) {
        return false;
    }
    if (is_other) {
        ucsd_job_forget_ranks(job);
    }
    if (job->rank_count == 0 && !job->is_selection) {
        job->world = world;
    }
    return true;
}

const char *ucsd_job_check_identity(ucsd_job_t *job, const char *id, uint64_t size)
{
    if (size > UCSD_RANKS_MAX) {
        return ucsd_strf(&job->arena, "its job has %lu ranks, and the limit is %d", size,
                         UCSD_RANKS_MAX);
    }
    if (job->is_selection) {
        return NULL;
    }

    bool fits = job->size != 0 ? (int)size == job->size : (int)size >= job->rank_count;
    if (size != 0 && !fits) {
        return ucsd_strf(&job->arena, "it is of another job, with %lu ranks and not %d", size,
                         job->size ?: job->rank_count);
    }
    if (job->id != NULL && (id != NULL ? strcmp(id, job->id) != 0 : job->demands_id)) {
        return "it is of another job; name that one's files to see it";
    }
    return NULL;
}

void ucsd_job_add_identity(ucsd_job_t *job, const char *id, int size, const char *directory)
{
    job->size = UCSD_MAX(job->size, size);
    job->id = job->id ?: ucsd_job_text(job, id);
    job->directory = job->directory ?: ucsd_job_text(job, directory);
}

static size_t count_names(const ucsd_trace_t *trace)
{
    size_t count = 0;

    for (size_t i = 0; i < trace->count; i++) {
        count += (trace->frames[i].function != NULL) + ucsd_frame_has_line(&trace->frames[i]);
    }
    return count;
}

static ucsd_group_t *find_group(ucsd_job_t *job, ucsd_list_t *groups, const ucsd_trace_t *given,
                                bool folds)
{
    ucsd_trace_t trace = ucsd_trace_unfold(given, UCSD_UNFOLDED_MAX, &job->scratch);

    if (folds) {
        trace.frames = ucsd_checked(
            ucsd_arena_copy(&job->scratch, trace.frames, trace.count * sizeof(*trace.frames)));
        ucsd_trace_fold(&trace, &job->scratch);
    }

    void **slot = ucsd_job_group_slot(job, groups, &trace);
    if (*slot == NULL) {
        *slot = UCSD_NEW(&job->arena, ucsd_group_t);
        ucsd_list_add(groups, &job->arena, *slot);
    }

    ucsd_group_t *group = *slot;
    if (group->trace.frames == NULL || count_names(&trace) > count_names(&group->trace)) {
        group->trace = ucsd_job_keep_trace(job, &trace);
    }
    ucsd_arena_reset(&job->scratch);
    return group;
}

void ucsd_job_add_stack(ucsd_job_t *job, const ucsd_trace_t *trace, bool has_crashed,
                        ucsd_rank_set_t *ranks)
{
    ucsd_group_t *group = find_group(job, &job->groups, trace, job->folds && !has_crashed);

    /* Outside MPI every process is rank 0. */
    bool keeps_all = job->is_selection || job->size == 1;

    group->has_crashed |= has_crashed;
    UCSD_FOR_EACH_RANK (number, ranks) {
        ucsd_rank_t *rank = ucsd_job_rank(job, number);

        if (rank->group == NULL || keeps_all) {
            rank->group = rank->group ?: group;
            ucsd_rank_set_add(&group->ranks, &job->arena, number);
        }
    }
}

void ucsd_job_add_other_thread(ucsd_job_t *job, const ucsd_trace_t *trace,
                               const ucsd_rank_set_t *ranks)
{
    if (ranks->count > 0) {
        ucsd_rank_set_add_all(&find_group(job, &job->other_threads, trace, false)->ranks,
                              &job->arena, ranks);
    }
}

ucsd_build_t *ucsd_job_build(ucsd_job_t *job, const char *path, const char *build_id)
{
    if (path == NULL || build_id == NULL || path[0] == '[') {
        return NULL;
    }

    void **name = ucsd_table_named_slot(&job->index.build_names, &job->arena, ucsd_basename(path));
    if (*name == NULL) {
        *name = UCSD_NEW(&job->arena, ucsd_list_t);
        ucsd_list_add(&job->builds, &job->arena, *name);
    }

    const void *key[] = {*name, ucsd_job_text(job, build_id)};
    void **slot = ucsd_table_slot(&job->index.builds, &job->arena, key, sizeof(key));
    if (*slot == NULL) {
        ucsd_build_t *build = *slot = UCSD_NEW(&job->arena, ucsd_build_t);

        build->path = ucsd_job_text(job, path);
        build->build_id = key[1];
        ucsd_list_add(*name, &job->arena, build);
    }
    return *slot;
}

static ucsd_build_t *build_of(ucsd_job_t *job, const ucsd_module_record_t *module)
{
    return module != NULL ? ucsd_job_build(job, module->path, module->build_id) : NULL;
}

void ucsd_job_add_builds_of(ucsd_job_t *job, const ucsd_trace_t *trace,
                            const ucsd_rank_set_t *ranks)
{
    ucsd_table_t seen = {0};

    for (size_t i = 0; i < trace->count; i++) {
        ucsd_build_t *build = build_of(job, trace->frames[i].module);

        if (build != NULL && ucsd_table_add(&seen, &job->scratch, &build, sizeof(void *))) {
            ucsd_rank_set_add_all(&build->ranks, &job->arena, ranks);
        }
    }
    ucsd_arena_reset(&job->scratch);
}

void ucsd_job_add_rank(ucsd_job_t *job, const ucsd_record_t *record)
{
    const ucsd_identity_t *identity = &record->identity;
    ucsd_rank_set_t own = UCSD_ONE_RANK(identity->rank);

    ucsd_job_add_identity(job, record->job, identity->size, record->directory);
    ucsd_job_locate(job, identity->rank,
                    ucsd_job_host(job, identity->host[0] != '\0' ? identity->host : "unknown"));
    job->ranks[identity->rank].is_stopped |= record->is_stopped;

    /* A rank's child has that rank's number, but says nothing of where the rank is. */
    if (ucsd_record_is_child(record) && !job->is_selection) {
        return;
    }

    ucsd_job_add_stack(job, ucsd_record_trace(record), record->kind == UCSD_VERDICT_CRASH, &own);
    if (record->modules.count == 0) {
        ucsd_job_add_builds_of(job, ucsd_record_trace(record), &own);
    }
    UCSD_FOR_EACH (const ucsd_module_record_t, module, &record->modules) {
        ucsd_build_t *build = build_of(job, module);

        if (build != NULL) {
            ucsd_rank_set_add(&build->ranks, &job->arena, identity->rank);
        }
    }
    if (record->mpi == NULL) {
        return;
    }
    if (record->wait != NULL) {
        ucsd_job_add_wait(job, record->wait, &own);
    }
    UCSD_FOR_EACH (const ucsd_membership_t, membership, &record->mpi->memberships) {
        ucsd_job_add_membership(job, membership, &own);
    }
    ucsd_job_add_progress(job, &record->mpi->progress, identity->rank);
}

/* One note for all nodes, since a job that is bound wrongly is so on each of them. */
static void check_binding(ucsd_job_t *job, const ucsd_record_t *record)
{
    ucsd_rank_set_t *cores = &record->binding->cores;
    const char *key[] = {ucsd_job_text(job, record->identity.host),
                         ucsd_job_text(job, ucsd_rank_set_text(cores, &job->scratch))};
    void **slot = ucsd_table_slot(&job->index.bindings, &job->arena, key, sizeof(key));
    ucsd_rank_set_t *sharers = *slot = *slot ?: UCSD_NEW(&job->arena, ucsd_rank_set_t);

    ucsd_rank_set_add(sharers, &job->arena, record->identity.rank);
    if (cores->count > 0 && ucsd_rank_set_size(sharers) > ucsd_rank_set_size(cores)) {
        ucsd_note_t *note = ucsd_job_note(
            job, "bound so that several ranks share a core; check the launcher's binding options");

        ucsd_rank_set_add_all(&note->ranks, &job->arena, sharers);
    }
    ucsd_arena_reset(&job->scratch);
}

static void add_other_threads(ucsd_job_t *job, ucsd_record_t *record)
{
    ucsd_list_t sets = ucsd_record_thread_sets(record, &record->arena);

    UCSD_FOR_EACH (const ucsd_list_t, set, &sets) {
        if (set_index > 0 || set->count > 1) {
            const ucsd_thread_record_t *thread = set->items[0];

            ucsd_job_add_other_thread(job, &thread->trace, &UCSD_ONE_RANK(record->identity.rank));
        }
    }
}

void ucsd_job_set_idle(ucsd_job_t *job, int rank, ucsd_time_t idle)
{
    if (idle != UCSD_NEVER && rank >= 0 && rank < job->rank_count) {
        job->ranks[rank].idle = idle;
        job->ranks[rank].has_idle = true;
    }
}

void ucsd_job_add_signalled(ucsd_job_t *job, const ucsd_signalled_t *signalled)
{
    ucsd_signalled_t *kept = NULL;

    UCSD_FOR_EACH (ucsd_signalled_t, known, &job->signalled) {
        if (known->signal == signalled->signal &&
            known->may_be_clean_up == signalled->may_be_clean_up) {
            kept = known;
        }
    }
    if (kept == NULL) {
        kept = UCSD_NEW(&job->arena, ucsd_signalled_t);
        *kept = *signalled;
        kept->ranks = (ucsd_rank_set_t){0};
        kept->sender_name = ucsd_job_text(job, signalled->sender_name);
        ucsd_list_add(&job->signalled, &job->arena, kept);
    }
    ucsd_rank_set_add_all(&kept->ranks, &job->arena, &signalled->ranks);
}

static void take_over(ucsd_record_t *kept, ucsd_record_t *record)
{
    ucsd_rank_set_t alike = kept->alike;

    ucsd_record_release(kept);
    *kept = *record;
    kept->alike = alike;
    kept->mappings = NULL;
    ucsd_record_init(record);
}

void ucsd_job_keep_process(ucsd_job_t *job, ucsd_record_t *record)
{
    const ucsd_identity_t identity = record->identity;
    const ucsd_rank_set_t alike = record->alike;

    /* A rank that was interrupted has not failed. It counts among those that were signalled. */
    if (identity.rank >= ucsd_job_rank_limit(job) || record->kind == UCSD_VERDICT_INTERRUPTED) {
        return;
    }
    if (record->binding != NULL && record->binding->is_bound && !ucsd_record_is_child(record)) {
        check_binding(job, record);
    }
    if (job->keeps_threads && !ucsd_record_is_child(record)) {
        add_other_threads(job, record);
    }

    const uint64_t key[] = {(uint64_t)ucsd_job_text(job, identity.host), (uint64_t)identity.pid,
                            (uint64_t)identity.rank, record->kind};
    if ((record->kind == UCSD_VERDICT_NONE && !job->keeps_healthy) ||
        !ucsd_table_add(&job->index.processes, &job->arena, key, sizeof(key))) {
        return;
    }

    record->signature = ucsd_record_signature(record);
    void **leader = ucsd_table_slot(&job->index.signatures, &job->arena, &record->signature,
                                    sizeof(record->signature));
    ucsd_record_t *kept = *leader;
    if (kept == NULL || job->processes.count < KEPT_EACH || job->is_selection) {
        kept = UCSD_NEW(&job->arena, ucsd_record_t);
        take_over(kept, record);
        ucsd_list_add(&job->processes, &job->arena, kept);
        *leader = *leader ?: kept;
    } else if (record->time < kept->time) {
        take_over(kept, record);
    }
    ucsd_rank_set_add(&kept->alike, &job->arena, identity.rank);
    ucsd_rank_set_add_all(&kept->alike, &job->arena, &alike);
}

const char *ucsd_job_add_process(ucsd_job_t *job, ucsd_record_t *record)
{
    const ucsd_identity_t *identity = &record->identity;

    if (!ucsd_job_enter_world(job, identity->world, ucsd_is_failure(record->kind))) {
        return ucsd_other_world;
    }

    const char *problem = ucsd_job_check_identity(job, record->job, (uint64_t)identity->size);
    if (problem != NULL) {
        return problem;
    }
    if (identity->rank < 0 || identity->rank >= (identity->size ?: ucsd_job_rank_limit(job))) {
        return "its rank is not within the job's size";
    }
    ucsd_job_add_rank(job, record);
    ucsd_job_keep_process(job, record);
    return NULL;
}
