/* Reading a document straight into a job, so that a large one is never in memory twice. */
#include "model/json.h"
#include "model/json_mpi.h"
#include "model/json_network.h"
#include "model/json_outside.h"
#include "model/json_process.h"
#include "model/json_trace.h"
#include "model/merge.h"

/* Parsing takes up to 100 bytes for each. A real document of the largest size has fewer. */
#define VALUES_MAX (16 << 20)

/* Each inlined call counts, so this is well above what a walk keeps. */
#define FRAMES_MAX 16384

/* The sum of the sizes of the rank sets that can overlap, each of which is walked. */
#define MENTIONS_MAX (128 << 20)

typedef struct {
    ucsd_job_t *job;
    json_t *document;
    ucsd_arena_t arena;
    ucsd_verdict_t verdict;
} reader_t;

/* Empty if they are absent, or are not ranks of this job. */
static ucsd_rank_set_t get_ranks(reader_t *reader, const json_t *object, const char *key)
{
    return ucsd_json_get_ranks(object, key, ucsd_job_rank_limit(reader->job), &reader->arena);
}

/* No rank is in two of these sets, which bounds the work that a small file can ask for. */
static bool count_ranks(reader_t *reader, const json_t *text, int limit, size_t *total_p)
{
    ucsd_rank_set_t ranks = {0};

    if (!ucsd_rank_set_parse(&ranks, &reader->arena, json_string_value(text), limit)) {
        return false;
    }
    *total_p += ucsd_rank_set_size(&ranks);
    return *total_p <= UCSD_RANKS_MAX;
}

static size_t count_mentions(reader_t *reader, const char *list, const char *key)
{
    size_t total = 0;

    UCSD_JSON_FOR_EACH (item, reader->document, list) {
        ucsd_rank_set_t ranks = ucsd_json_get_ranks(item, key, UCSD_RANKS_MAX, &reader->arena);

        total += ucsd_rank_set_size(&ranks);
    }
    return total;
}

static const char *check_contents(reader_t *reader, int limit)
{
    size_t grouped = 0;
    size_t located = 0;
    size_t waiting = 0;
    const char *name;
    json_t *ranks;

    UCSD_JSON_FOR_EACH (group, reader->document, "groups") {
        const json_t *frames = json_object_get(group, "frames");

        if (!count_ranks(reader, json_object_get(group, "ranks"), limit, &grouped)) {
            return "a group's ranks are not ranges within the job's size";
        }
        if (!json_is_array(frames) || json_array_size(frames) > FRAMES_MAX) {
            return "a group has no list of frames, or over 16384 of them";
        }
    }
    json_object_foreach (json_object_get(reader->document, "hosts"), name, ranks) {
        if (!count_ranks(reader, ranks, limit, &located)) {
            return "a host's ranks are not ranges within the job's size";
        }
    }
    UCSD_JSON_FOR_EACH (wait, json_object_get(reader->document, "mpi"), "waits") {
        if (!count_ranks(reader, json_object_get(wait, "ranks"), limit, &waiting)) {
            return "the ranks of an MPI call are not ranges within the job's size";
        }
    }

    size_t mentions =
        count_mentions(reader, "signalled", "ranks") + count_mentions(reader, "notes", "ranks") +
        count_mentions(reader, "links", "ranks") + count_mentions(reader, "processes", "alike") +
        count_mentions(reader, "other_threads", "ranks");
    return mentions > MENTIONS_MAX
               ? "its notes, links and failures name over 134 million ranks in all"
               : NULL;
}

static bool has_failure(const json_t *document)
{
    UCSD_JSON_FOR_EACH (process, document, "processes") {
        const char *kind = ucsd_json_get_text(json_object_get(process, "failure"), "kind");

        if (ucsd_is_failure(ucsd_verdict_kind_named(kind))) {
            return true;
        }
    }
    return false;
}

static const char *check(reader_t *reader)
{
    ucsd_job_t *job = reader->job;
    uint64_t format = ucsd_json_get_count(reader->document, "format");
    uint64_t size = ucsd_json_get_count(reader->document, "size");

    if (format > UCSD_RECORD_FORMAT) {
        return ucsd_strf(&job->arena,
                         "it has format %lu, and this ucs-debug reads up to %d; use a newer one",
                         format, UCSD_RECORD_FORMAT);
    }
    if (format == 0 || !json_is_array(json_object_get(reader->document, "groups"))) {
        return "it is not a record of ucs-debug";
    }

    const char *id = ucsd_json_get_text(reader->document, "job");
    if (ucsd_job_check_identity(job, id, 0) == NULL &&
        !ucsd_job_enter_world(job, ucsd_json_get_int(reader->document, "world", 0),
                              has_failure(reader->document))) {
        return ucsd_other_world;
    }
    return ucsd_job_check_identity(job, id, size)
               ?: check_contents(reader, size != 0 ? (int)size : ucsd_job_rank_limit(job));
}

static void read_hosts(reader_t *reader)
{
    ucsd_job_t *job = reader->job;
    json_t *hosts = json_object_get(reader->document, "hosts");
    json_t *addresses = json_object_get(reader->document, "addresses");
    const char *name;
    json_t *value;

    json_object_foreach (hosts, name, value) {
        ucsd_rank_set_t ranks = get_ranks(reader, hosts, name);
        ucsd_host_t *host = ucsd_job_host(job, name);

        UCSD_FOR_EACH_RANK (rank, &ranks) {
            ucsd_job_locate(job, rank, host);
        }
    }
    json_object_foreach (addresses, name, value) {
        ucsd_job_host(job, name)->addresses = ucsd_json_get_texts(addresses, name, &job->arena);
    }
    ucsd_rdma_nodes_from_json(json_object_get(reader->document, "rdma"), job);
    UCSD_JSON_FOR_EACH (silent, reader->document, "silent_hosts") {
        ucsd_job_host(job, json_string_value(silent) ?: "unknown")->is_silent = true;
    }
}

/* The record of a rank's child has that rank's number, but says nothing of where the rank is. */
static bool is_of_child(const json_t *document)
{
    const json_t *processes = json_object_get(document, "processes");
    const json_t *process = json_array_get(processes, 0);

    return json_array_size(processes) == 1 &&
           json_array_size(json_object_get(document, "groups")) == 1 &&
           (ucsd_json_get_int(process, "child_of", 0) != 0 ||
            ucsd_json_get_int(process, "forked_from", 0) != 0);
}

static void read_groups(reader_t *reader)
{
    bool lists_modules = json_array_size(json_object_get(reader->document, "modules")) > 0;

    UCSD_JSON_FOR_EACH (item, reader->document, "groups") {
        ucsd_rank_set_t ranks = get_ranks(reader, item, "ranks");
        ucsd_trace_t trace = ucsd_trace_from_json(item, &reader->arena);
        bool is_blamed = ucsd_rank_set_has(&reader->verdict.ranks, ucsd_rank_set_first(&ranks));
        bool has_crashed = ucsd_json_get_flag(item, "crashed") ||
                           (is_blamed && reader->verdict.kind == UCSD_VERDICT_CRASH);

        ucsd_job_add_stack(reader->job, &trace, has_crashed, &ranks);
        if (!lists_modules) {
            ucsd_job_add_builds_of(reader->job, &trace, &ranks);
        }
    }
    UCSD_JSON_FOR_EACH (item, reader->document, "other_threads") {
        ucsd_rank_set_t ranks = get_ranks(reader, item, "ranks");
        ucsd_trace_t trace = ucsd_trace_from_json(item, &reader->arena);

        ucsd_job_add_other_thread(reader->job, &trace, &ranks);
    }
}

/* A module names its host, or its ranks, or is of the document's one process. */
static void read_builds(reader_t *reader)
{
    ucsd_job_t *job = reader->job;
    const json_t *first_group = json_array_get(json_object_get(reader->document, "groups"), 0);
    ucsd_rank_set_t own = get_ranks(reader, first_group, "ranks");

    UCSD_JSON_FOR_EACH (item, reader->document, "modules") {
        ucsd_build_t *build = ucsd_job_build(job, ucsd_json_get_text(item, "path"),
                                             ucsd_json_get_text(item, "build_id"));
        const char *host = ucsd_json_get_text(item, "host");

        if (build != NULL && host != NULL) {
            ucsd_rank_set_add(&build->hosts, &job->arena, ucsd_job_host(job, host)->index);
        } else if (build != NULL) {
            ucsd_rank_set_t ranks = get_ranks(reader, item, "ranks");

            ucsd_rank_set_add_all(&build->ranks, &job->arena, ranks.count > 0 ? &ranks : &own);
        }
    }
}

static void read_mpi(reader_t *reader)
{
    const json_t *mpi = json_object_get(reader->document, "mpi");

    UCSD_JSON_FOR_EACH (item, mpi, "waits") {
        ucsd_rank_set_t ranks = get_ranks(reader, item, "ranks");
        ucsd_wait_t wait = ucsd_wait_from_json(item, &reader->arena);

        ucsd_job_add_wait(reader->job, &wait, &ranks);
    }
    UCSD_JSON_FOR_EACH (item, mpi, "communicators") {
        ucsd_rank_set_t ranks = get_ranks(reader, item, "ranks");
        ucsd_membership_t membership = ucsd_membership_from_json(item);

        ucsd_job_add_membership(reader->job, &membership, &ranks);
    }

    ucsd_progress_t progress = {0};
    UCSD_JSON_FOR_EACH (item, mpi, "progress") {
        int rank = ucsd_progress_from_json(item, &reader->arena, &progress);

        ucsd_job_add_progress(reader->job, &progress, rank);
    }
}

static void read_remarks(reader_t *reader)
{
    ucsd_job_t *job = reader->job;
    ucsd_rank_set_t ranks = get_ranks(reader, reader->document, "stopped");

    UCSD_FOR_EACH_RANK (rank, &ranks) {
        ucsd_job_rank(job, rank)->is_stopped = true;
    }
    UCSD_JSON_FOR_EACH (item, reader->document, "notes") {
        const char *text = ucsd_json_get_text(item, "text");

        ranks = get_ranks(reader, item, "ranks");
        if (text != NULL && !ucsd_json_get_flag(item, "derived")) {
            ucsd_rank_set_add_all(&ucsd_job_note(job, "%s", text)->ranks, &job->arena, &ranks);
        }
    }
    UCSD_JSON_FOR_EACH (item, reader->document, "links") {
        ranks = get_ranks(reader, item, "ranks");
        if (ranks.count == 0) {
            continue;
        }

        ucsd_link_t *link = ucsd_job_link(job, ucsd_rank_set_first(&ranks),
                                          ucsd_json_get_text(item, "peer") ?: "unknown");
        link->unanswered = UCSD_MAX(link->unanswered, ucsd_json_get_int(item, "unanswered", 0));
        ucsd_rank_set_add_all(&link->ranks, &job->arena, &ranks);
    }
}

/* A verdict that was made for a whole job has details, and stands. Of the others, the gravest. */
static void keep_verdict(reader_t *reader, const json_t *object)
{
    ucsd_job_t *job = reader->job;
    const ucsd_verdict_t *verdict = &reader->verdict;
    ucsd_verdict_t *recorded = &job->recorded;
    bool is_for_job = json_is_array(json_object_get(object, "details"));

    if (verdict->kind == UCSD_VERDICT_NONE || job->is_recorded_for_job ||
        (!is_for_job && !ucsd_is_failure(verdict->kind))) {
        return;
    }
    if (is_for_job ||
        ucsd_verdict_kinds[verdict->kind].gravity > ucsd_verdict_kinds[recorded->kind].gravity) {
        *recorded =
            (ucsd_verdict_t){.kind = verdict->kind,
                             .cause = verdict->cause,
                             .summary = ucsd_job_text(job, verdict->summary),
                             .details = ucsd_json_get_texts(object, "details", &job->arena)};
        job->is_recorded_for_job = is_for_job;
        if (is_for_job) {
            recorded->suspects =
                ucsd_json_get_ranks(object, "suspects", ucsd_job_rank_limit(job), &job->arena);
        }
    }
    if (verdict->kind == recorded->kind && verdict->cause == recorded->cause) {
        ucsd_rank_set_add_all(&recorded->ranks, &job->arena, &verdict->ranks);
    }
}

/* The earliest records of format 1 have no "failure"; their summary ends in the reason. */
static void take_failure_from_verdict(ucsd_record_t *record, ucsd_verdict_t *verdict)
{
    const char *colon = strstr(verdict->summary, ": ");

    if (verdict->kind != UCSD_VERDICT_NONE &&
        ucsd_rank_set_has(&verdict->ranks, record->identity.rank)) {
        record->kind = verdict->kind;
        record->cause.name = verdict->cause;
        record->cause.text = colon != NULL ? ucsd_keep(&record->arena, colon + strlen(": ")) : NULL;
    }
}

static void read_processes(reader_t *reader)
{
    UCSD_JSON_FOR_EACH (item, reader->document, "processes") {
        UCSD_AUTO(ucsd_record_release) ucsd_record_t record;

        ucsd_record_init(&record);
        ucsd_process_from_json(item, &record);
        record.alike = get_ranks(reader, item, "alike");
        if (json_object_get(item, "failure") == NULL) {
            take_failure_from_verdict(&record, &reader->verdict);
        }
        ucsd_job_keep_process(reader->job, &record);
    }
}

static void read_launch(ucsd_job_t *job, const json_t *object)
{
    if (json_is_object(object)) {
        job->launch = (ucsd_launch_facts_t){
            .command = ucsd_json_get_texts(object, "command", &job->arena),
            .started = json_number_value(json_object_get(object, "started")),
            .reported = json_number_value(json_object_get(object, "reported")),
            .ended = json_number_value(json_object_get(object, "ended")),
            .status = ucsd_json_get_int(object, "status", 0)};
    }
}

static void read_document(reader_t *reader)
{
    ucsd_job_t *job = reader->job;
    const json_t *document = reader->document;
    const json_t *verdict = json_object_get(document, "verdict");

    ucsd_job_add_identity(job, ucsd_json_get_text(document, "job"),
                          ucsd_json_get_int(document, "size", 0),
                          ucsd_json_get_text(document, "directory"));
    reader->verdict =
        (ucsd_verdict_t){.kind = ucsd_verdict_kind_named(ucsd_json_get_text(verdict, "kind")),
                         .ranks = get_ranks(reader, verdict, "ranks"),
                         .cause = ucsd_job_text(job, ucsd_json_get_text(verdict, "cause")),
                         .summary = ucsd_json_get_text(verdict, "summary") ?: ""};
    read_launch(job, json_object_get(document, "launch"));
    read_hosts(reader);
    if (job->is_selection || !is_of_child(document)) {
        read_groups(reader);
        read_builds(reader);
        keep_verdict(reader, verdict);
        read_mpi(reader);
    }
    read_remarks(reader);
    ucsd_outside_from_json(job, document);
    read_processes(reader);
}

const char *ucsd_job_add_text(ucsd_job_t *job, const char *text, size_t size)
{
    size_t mark = size >= 3 ? ucsd_byte_order_mark_length(text) : 0;
    json_error_t error;

    if (size > VALUES_MAX && ucsd_json_count_values(text, size) > VALUES_MAX) {
        return "it has more than the limit of 16 million JSON values";
    }

    reader_t reader = {.job = job, .document = json_loadb(text + mark, size - mark, 0, &error)};
    if (reader.document == NULL) {
        return json_error_code(&error) == json_error_premature_end_of_input
                   ? "it is truncated"
                   : ucsd_strf(&job->arena, "it is not JSON (line %d: %s)", error.line, error.text);
    }

    const char *problem = check(&reader);
    if (problem == NULL) {
        read_document(&reader);
    }
    json_decref(reader.document);
    ucsd_arena_release(&reader.arena);
    return problem;
}
