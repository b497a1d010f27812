/* Keeping the processes that failed: each of the first, then one of each kind. */
#include "model/add.h"
#include "model/json.h"
#include "model/json_trace.h"
#include "model/trace.h"

#define KEPT_EACH 64

/* A record from before "failure" existed has only the verdict, whose summary ends in the reason. */
static void read_failure(ucsd_job_t *job, const json_t *record, const json_t *item,
                         ucsd_detail_entry_t *process, ucsd_arena_t *scratch)
{
    const json_t *failure = json_object_get(item, "failure");
    const char *reason = ucsd_json_get_text(failure, "reason");

    if (failure == NULL) {
        failure = json_object_get(record, "verdict");

        ucsd_rank_set_t blamed = ucsd_job_read_ranks(job, failure, "ranks", scratch);
        const char *colon = strstr(ucsd_json_get_text(failure, "summary") ?: "", ": ");
        reason = colon != NULL ? colon + strlen(": ") : NULL;
        failure = ucsd_rank_set_has(&blamed, process->rank) ? failure : NULL;
    }
    process->kind = ucsd_json_get_choice(failure, "kind", ucsd_verdict_names);
    if (process->kind != UCSD_VERDICT_NONE) {
        process->cause = (ucsd_cause_t){ucsd_job_text(job, ucsd_json_get_text(failure, "cause")),
                                        ucsd_job_text(job, reason),
                                        ucsd_job_text(job, ucsd_json_get_text(failure, "remedy"))};
    }
}

static uint64_t signature_of(const json_t *item, const ucsd_detail_entry_t *process,
                             ucsd_arena_t *scratch)
{
    ucsd_trace_t trace =
        ucsd_trace_from_json(json_array_get(json_object_get(item, "stacks"), 0), scratch);

    return ucsd_failure_signature(&trace, process->kind, process->cause.name, process->is_child);
}

static void keep_details(ucsd_job_t *job, json_t *item, ucsd_detail_entry_t *process,
                         ucsd_arena_t *scratch)
{
    process->details = json_incref(item);
    UCSD_JSON_FOR_EACH (stack, item, "stacks") {
        ucsd_trace_t *kept = UCSD_NEW(&job->arena, ucsd_trace_t);
        ucsd_trace_t trace = ucsd_trace_from_json(stack, scratch);

        *kept = ucsd_job_keep_trace(job, &trace);
        ucsd_list_add(&process->traces, &job->arena, kept);
    }
    if (json_object_get(item, "failure") == NULL && process->kind != UCSD_VERDICT_NONE) {
        json_object_set_new(item, "failure", ucsd_failure_to_json(process->kind, &process->cause));
    }
}

static void keep(ucsd_job_t *job, json_t *item, ucsd_detail_entry_t process, ucsd_arena_t *scratch)
{
    ucsd_detail_entry_t **leader = (ucsd_detail_entry_t **)ucsd_table_slot(
        &job->index.signatures, &job->arena, &process.signature, sizeof(process.signature));
    ucsd_rank_set_t alike = ucsd_job_read_ranks(job, item, "alike", scratch);
    ucsd_detail_entry_t *kept = *leader;

    if (kept == NULL || job->processes.count < KEPT_EACH || job->is_selection) {
        kept = ucsd_checked(ucsd_arena_copy(&job->arena, &process, sizeof(process)));
        keep_details(job, item, kept, scratch);
        ucsd_list_add(&job->processes, &job->arena, kept);
        *leader = *leader ?: kept;
    } else if (process.time < kept->time) {
        process.alike = kept->alike;
        json_decref(kept->details);
        *kept = process;
        keep_details(job, item, kept, scratch);
    }
    ucsd_rank_set_add(&kept->alike, &job->arena, process.rank);
    ucsd_rank_set_add_all(&kept->alike, &job->arena, &alike);
}

/* One note for all nodes, since a job that is bound wrongly is so on each of them. */
static void check_binding(ucsd_job_t *job, const json_t *binding,
                          const ucsd_detail_entry_t *process, ucsd_arena_t *scratch)
{
    const char *text = ucsd_json_get_text(binding, "cores");
    ucsd_rank_set_t cores = {0};

    if (!ucsd_json_get_flag(binding, "bound") || process->is_child ||
        !ucsd_rank_set_parse(&cores, scratch, text, UCSD_RANKS_MAX)) {
        return;
    }

    const char *key[] = {process->host, ucsd_job_text(job, text)};
    ucsd_rank_set_t **slot =
        (ucsd_rank_set_t **)ucsd_table_slot(&job->index.bindings, &job->arena, key, sizeof(key));
    ucsd_rank_set_t *sharers = *slot = *slot ?: UCSD_NEW(&job->arena, ucsd_rank_set_t);
    ucsd_rank_set_add(sharers, &job->arena, process->rank);
    if (ucsd_rank_set_size(sharers) > ucsd_rank_set_size(&cores)) {
        ucsd_rank_set_add_all(
            &ucsd_job_note(
                 job,
                 "bound so that several ranks share a core; check the launcher's binding options")
                 ->ranks,
            &job->arena, sharers);
    }
}

void ucsd_job_add_details(ucsd_job_t *job, json_t *record, ucsd_arena_t *scratch)
{
    UCSD_JSON_FOR_EACH (item, record, "processes") {
        ucsd_detail_entry_t process = {.rank = ucsd_json_get_int(item, "rank", UCSD_RANKS_MAX),
                                       .host = ucsd_job_text(job, ucsd_json_get_text(item, "host")),
                                       .pid = ucsd_json_get_int(item, "pid", 0),
                                       .time = json_number_value(json_object_get(item, "time")),
                                       .is_child =
                                           (ucsd_json_get_int(item, "child_of", 0)
                                                ?: ucsd_json_get_int(item, "forked_from", 0)) != 0};

        read_failure(job, record, item, &process, scratch);
        if (process.rank >= (job->size > 0 && !job->is_selection ? job->size : UCSD_RANKS_MAX)) {
            continue;
        }
        check_binding(job, json_object_get(item, "binding"), &process, scratch);
        if (process.kind == UCSD_VERDICT_NONE && !job->keeps_healthy) {
            continue;
        }

        const uint64_t key[] = {(uint64_t)process.host, (uint64_t)process.pid,
                                (uint64_t)process.rank << 8 | process.kind};
        void **is_known = ucsd_table_slot(&job->index.processes, &job->arena, key, sizeof(key));
        if (*is_known == NULL) {
            *is_known = job;
            process.signature = signature_of(item, &process, scratch);
            keep(job, item, process, scratch);
        }
    }
}
