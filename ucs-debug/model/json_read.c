#include "model/add.h"

#include "model/fold.h"
#include "model/json.h"
#include "model/json_trace.h"
#include "model/trace.h"

/* Parsing takes up to 100 bytes for each. A real record of the largest size has fewer. */
#define VALUES_MAX (16 << 20)

static void add_hosts(ucsd_job_t *job, json_t *record, ucsd_arena_t *scratch)
{
    json_t *hosts = json_object_get(record, "hosts");
    const char *name;
    json_t *value;

    json_object_foreach(hosts, name, value)
    {
        ucsd_rank_set_t ranks = ucsd_job_read_ranks(job, hosts, name, scratch);
        ucsd_host_t *host = ucsd_job_host(job, name);

        UCSD_FOR_EACH_RANK (rank, &ranks) {
            ucsd_job_locate(job, rank, host);
        }
    }
    json_object_foreach(json_object_get(record, "addresses"), name, value)
    {
        ucsd_host_t *host = ucsd_job_host(job, name);

        host->addresses = (ucsd_list_t){0};
        UCSD_JSON_FOR_EACH (address, json_object_get(record, "addresses"), name) {
            ucsd_list_add(&host->addresses, &job->arena,
                          ucsd_job_text(job, json_string_value(address) ?: ""));
        }
    }
    UCSD_JSON_FOR_EACH (silent, record, "silent_hosts") {
        ucsd_job_host(job, json_string_value(silent) ?: "unknown")->is_silent = true;
    }
}

static bool has_more_names(const ucsd_trace_t *a, const ucsd_trace_t *b)
{
    long lead = 0;

    for (size_t i = 0; i < a->count; i++) {
        lead += (a->frames[i].function != NULL) + ucsd_frame_has_line(&a->frames[i]);
    }
    for (size_t i = 0; i < b->count; i++) {
        lead -= (b->frames[i].function != NULL) + ucsd_frame_has_line(&b->frames[i]);
    }
    return lead > 0;
}

static ucsd_group_t *find_group(ucsd_job_t *job, ucsd_trace_t trace, bool has_crashed,
                                ucsd_arena_t *scratch)
{
    if (job->folds && !has_crashed) {
        ucsd_trace_fold(&trace, scratch);
    }

    uint64_t key = ucsd_trace_hash(&trace);
    void **slot = ucsd_table_slot(&job->index.groups, &job->arena, &key, sizeof(key));
    if (*slot == NULL) {
        ucsd_list_add(&job->groups, &job->arena, *slot = UCSD_NEW(&job->arena, ucsd_group_t));
    }

    ucsd_group_t *group = *slot;
    if (group->trace.frames == NULL || has_more_names(&trace, &group->trace)) {
        group->trace = ucsd_job_keep_trace(job, &trace);
    }
    group->has_crashed |= has_crashed;
    return group;
}

/* The record of a rank's child has that rank's number, but says nothing of where the rank is. */
static bool is_of_child(const json_t *record)
{
    const json_t *processes = json_object_get(record, "processes");
    const json_t *process = json_array_get(processes, 0);

    return json_array_size(processes) == 1 &&
           json_array_size(json_object_get(record, "groups")) == 1 &&
           (ucsd_json_get_int(process, "child_of", 0)
                ?: ucsd_json_get_int(process, "forked_from", 0)) != 0;
}

static void add_groups(ucsd_job_t *job, const json_t *record, ucsd_arena_t *scratch)
{
    const json_t *verdict = json_object_get(record, "verdict");
    ucsd_rank_set_t blamed = ucsd_job_read_ranks(job, verdict, "ranks", scratch);
    bool is_crash = ucsd_json_get_choice(verdict, "kind", ucsd_verdict_names) == UCSD_VERDICT_CRASH;

    /* Outside MPI every process is rank 0. */
    bool keeps_all = job->is_selection || job->size == 1;

    UCSD_JSON_FOR_EACH (item, record, "groups") {
        ucsd_rank_set_t ranks = ucsd_job_read_ranks(job, item, "ranks", scratch);
        bool has_crashed = ucsd_json_get_flag(item, "crashed") ||
                           (is_crash && ucsd_rank_set_has(&blamed, ucsd_rank_set_first(&ranks)));
        ucsd_group_t *group =
            find_group(job, ucsd_trace_from_json(item, scratch), has_crashed, scratch);

        UCSD_FOR_EACH_RANK (number, &ranks) {
            ucsd_rank_t *rank = ucsd_job_rank(job, number);

            if (rank->group == NULL || keeps_all) {
                rank->group = rank->group ?: group;
                ucsd_rank_set_add(&group->ranks, &job->arena, number);
            }
        }
    }
}

static ucsd_build_t *find_build(ucsd_job_t *job, const char *path, const char *build_id)
{
    void **name = ucsd_table_named_slot(&job->index.build_names, &job->arena, ucsd_basename(path));

    if (*name == NULL) {
        ucsd_list_add(&job->builds, &job->arena, *name = UCSD_NEW(&job->arena, ucsd_list_t));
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

static void add_build(ucsd_job_t *job, const json_t *object, const char *path_key,
                      const ucsd_rank_set_t *ranks, const ucsd_host_t *host)
{
    const char *path = ucsd_json_get_text(object, path_key);
    const char *build_id = ucsd_json_get_text(object, "build_id");

    if (path != NULL && build_id != NULL && path[0] != '[') {
        ucsd_build_t *build = find_build(job, path, build_id);

        if (host != NULL) {
            ucsd_rank_set_add(&build->hosts, &job->arena, host->index);
        } else {
            ucsd_rank_set_add_all(&build->ranks, &job->arena, ranks);
        }
    }
}

/* A record that lists no modules still shows those that its stacks pass through. */
static void add_builds(ucsd_job_t *job, const json_t *record, ucsd_arena_t *scratch)
{
    const json_t *groups = json_object_get(record, "groups");
    ucsd_rank_set_t own = ucsd_job_read_ranks(job, json_array_get(groups, 0), "ranks", scratch);

    UCSD_JSON_FOR_EACH (module, record, "modules") {
        ucsd_rank_set_t ranks = ucsd_job_read_ranks(job, module, "ranks", scratch);
        const char *host = ucsd_json_get_text(module, "host");

        add_build(job, module, "path", ranks.count > 0 ? &ranks : &own,
                  host != NULL ? ucsd_job_host(job, host) : NULL);
    }
    if (json_array_size(json_object_get(record, "modules")) > 0) {
        return;
    }
    UCSD_JSON_FOR_EACH (group, record, "groups") {
        ucsd_rank_set_t ranks = ucsd_job_read_ranks(job, group, "ranks", scratch);
        ucsd_table_t seen = {0};

        UCSD_JSON_FOR_EACH (frame, group, "frames") {
            void **slot =
                ucsd_table_named_slot(&seen, scratch, ucsd_json_get_text(frame, "build_id") ?: "");

            if (*slot == NULL) {
                *slot = frame;
                add_build(job, frame, "module", &ranks, NULL);
            }
        }
    }
}

static void add_remarks(ucsd_job_t *job, const json_t *record, ucsd_arena_t *scratch)
{
    ucsd_rank_set_t ranks = ucsd_job_read_ranks(job, record, "stopped", scratch);

    UCSD_FOR_EACH_RANK (rank, &ranks) {
        ucsd_job_rank(job, rank)->is_stopped = true;
    }
    UCSD_JSON_FOR_EACH (item, record, "notes") {
        const char *text = ucsd_json_get_text(item, "text");

        ranks = ucsd_job_read_ranks(job, item, "ranks", scratch);
        if (text != NULL && !ucsd_json_get_flag(item, "derived")) {
            ucsd_rank_set_add_all(&ucsd_job_note(job, "%s", text)->ranks, &job->arena, &ranks);
        }
    }
    UCSD_JSON_FOR_EACH (item, record, "links") {
        ranks = ucsd_job_read_ranks(job, item, "ranks", scratch);
        if (ranks.count == 0) {
            continue;
        }

        ucsd_link_t *link = ucsd_job_link(job, ucsd_rank_set_first(&ranks),
                                          ucsd_json_get_text(item, "peer") ?: "unknown");
        link->unanswered = UCSD_MAX(link->unanswered, ucsd_json_get_int(item, "unanswered", 0));
        ucsd_rank_set_add_all(&link->ranks, &job->arena, &ranks);
    }
}

static int gravity(ucsd_verdict_kind_t kind)
{
    static const int order[] = {
        [UCSD_VERDICT_HANG] = 1,    [UCSD_VERDICT_DEADLOCK] = 2, [UCSD_VERDICT_MPI_ERROR] = 3,
        [UCSD_VERDICT_NETWORK] = 4, [UCSD_VERDICT_KILLED] = 5,   [UCSD_VERDICT_CRASH] = 6};

    return order[kind];
}

static void add_verdict(ucsd_job_t *job, const json_t *record, ucsd_arena_t *scratch)
{
    const json_t *verdict = json_object_get(record, "verdict");
    ucsd_verdict_t *recorded = &job->recorded;
    ucsd_verdict_kind_t kind = ucsd_json_get_choice(verdict, "kind", ucsd_verdict_names);
    ucsd_rank_set_t ranks = ucsd_job_read_ranks(job, verdict, "ranks", scratch);
    const char *cause = ucsd_job_text(job, ucsd_json_get_text(verdict, "cause"));
    bool is_for_job = json_is_array(json_object_get(verdict, "details"));

    if (kind == UCSD_VERDICT_NONE || job->is_recorded_for_job) {
        return;
    }
    if (is_for_job || gravity(kind) > gravity(recorded->kind)) {
        *recorded = (ucsd_verdict_t){
            .kind = kind,
            .cause = cause,
            .summary = ucsd_job_text(job, ucsd_json_get_text(verdict, "summary") ?: "")};
        job->is_recorded_for_job = is_for_job;
        UCSD_JSON_FOR_EACH (line, verdict, "details") {
            ucsd_list_add(&recorded->details, &job->arena,
                          ucsd_job_text(job, json_string_value(line) ?: ""));
        }
    }
    if (kind == recorded->kind && cause == recorded->cause) {
        ucsd_rank_set_add_all(&recorded->ranks, &job->arena, &ranks);
    }
}

static const char *add_record(ucsd_job_t *job, json_t *record)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};
    const char *problem = ucsd_job_check(job, record, &scratch);

    if (problem != NULL) {
        return problem;
    }

    job->size = UCSD_MAX(job->size, ucsd_json_get_int(record, "size", 0));
    job->id = job->id ?: ucsd_job_text(job, ucsd_json_get_text(record, "job"));
    job->directory = job->directory ?: ucsd_job_text(job, ucsd_json_get_text(record, "directory"));
    add_hosts(job, record, &scratch);
    if (job->is_selection || !is_of_child(record)) {
        add_groups(job, record, &scratch);
        add_builds(job, record, &scratch);
        add_verdict(job, record, &scratch);
        ucsd_job_add_mpi(job, json_object_get(record, "mpi"), &scratch);
    }
    add_remarks(job, record, &scratch);
    ucsd_job_add_details(job, record, &scratch);
    return NULL;
}

const char *ucsd_job_add_text(ucsd_job_t *job, const char *text, size_t size)
{
    size_t mark = size >= 3 ? ucsd_byte_order_mark_length(text) : 0;
    json_error_t error;

    if (size > VALUES_MAX && ucsd_json_count_values(text, size) > VALUES_MAX) {
        return "it has more than the limit of 16 million JSON values";
    }

    json_t *record = json_loadb(text + mark, size - mark, 0, &error);
    if (record == NULL) {
        return json_error_code(&error) == json_error_premature_end_of_input
                   ? "it is truncated"
                   : ucsd_strf(&job->arena, "it is not JSON (line %d: %s)", error.line, error.text);
    }

    const char *problem = add_record(job, record);
    json_decref(record);
    return problem;
}

const char *ucsd_job_add_process(ucsd_job_t *job, ucsd_record_t *record)
{
    json_t *document = ucsd_record_to_json(record);
    const char *problem = add_record(job, document);

    json_decref(document);
    return problem;
}
