/* What a record must be like before any of it is merged. */
#include "model/add.h"
#include "model/json.h"

/* Each inlined call counts, so this is well above what a walk keeps. */
#define FRAMES_MAX 16384

/* The sum of the sizes of the rank sets that can overlap, each of which is walked. */
#define MENTIONS_MAX (128 << 20)

static int rank_limit(int size)
{
    return size > 0 ? size : UCSD_RANKS_MAX;
}

ucsd_rank_set_t ucsd_job_read_ranks(const ucsd_job_t *job, const json_t *object, const char *key,
                                    ucsd_arena_t *scratch)
{
    ucsd_rank_set_t ranks = {0};

    return ucsd_rank_set_parse(&ranks, scratch, ucsd_json_get_text(object, key),
                               rank_limit(job->is_selection ? 0 : job->size))
               ? ranks
               : (ucsd_rank_set_t){0};
}

/* No rank is in two of these sets, which bounds the work that a small file can ask for. */
static bool count_ranks(const json_t *text, int size, size_t *total, ucsd_arena_t *scratch)
{
    ucsd_rank_set_t ranks = {0};

    return ucsd_rank_set_parse(&ranks, scratch, json_string_value(text), rank_limit(size)) &&
           (*total += ucsd_rank_set_size(&ranks)) <= UCSD_RANKS_MAX;
}

static size_t count_mentions(const json_t *record, const char *list, const char *key,
                             ucsd_arena_t *scratch)
{
    size_t total = 0;

    UCSD_JSON_FOR_EACH (item, record, list) {
        ucsd_rank_set_t ranks = {0};

        ucsd_rank_set_parse(&ranks, scratch, ucsd_json_get_text(item, key), UCSD_RANKS_MAX);
        total += ucsd_rank_set_size(&ranks);
    }
    return total;
}

static const char *check_contents(json_t *record, int size, ucsd_arena_t *scratch)
{
    size_t totals[3] = {0};
    const char *name;
    json_t *ranks;

    UCSD_JSON_FOR_EACH (group, record, "groups") {
        const json_t *frames = json_object_get(group, "frames");

        if (!count_ranks(json_object_get(group, "ranks"), size, &totals[0], scratch)) {
            return "a group's ranks are not ranges within the job's size";
        }
        if (!json_is_array(frames) || json_array_size(frames) > FRAMES_MAX) {
            return "a group has no list of frames, or over 16384 of them";
        }
    }
    json_object_foreach(json_object_get(record, "hosts"), name, ranks)
    {
        if (!count_ranks(ranks, size, &totals[1], scratch)) {
            return "a host's ranks are not ranges within the job's size";
        }
    }
    UCSD_JSON_FOR_EACH (wait, json_object_get(record, "mpi"), "waits") {
        if (!count_ranks(json_object_get(wait, "ranks"), size, &totals[2], scratch)) {
            return "the ranks of an MPI call are not ranges within the job's size";
        }
    }
    if (count_mentions(record, "notes", "ranks", scratch) +
            count_mentions(record, "links", "ranks", scratch) +
            count_mentions(record, "processes", "alike", scratch) >
        MENTIONS_MAX) {
        return "its notes, links and failures name over 134 million ranks in all";
    }
    return NULL;
}

const char *ucsd_job_check(ucsd_job_t *job, json_t *record, ucsd_arena_t *scratch)
{
    uint64_t format = ucsd_json_get_count(record, "format");
    uint64_t size = ucsd_json_get_count(record, "size");
    const char *id = ucsd_json_get_text(record, "job");

    if (format > UCSD_RECORD_FORMAT) {
        return ucsd_strf(&job->arena,
                         "it has format %lu, and this ucs-debug reads up to %d; use a newer one",
                         format, UCSD_RECORD_FORMAT);
    }
    if (format == 0 || !json_is_array(json_object_get(record, "groups"))) {
        return "it is not a record of ucs-debug";
    }
    if (size > UCSD_RANKS_MAX) {
        return ucsd_strf(&job->arena, "its job has %lu ranks, and the limit is %d", size,
                         UCSD_RANKS_MAX);
    }
    if (!job->is_selection && size != 0 &&
        (job->size != 0 ? (int)size != job->size : (int)size < job->rank_count)) {
        return ucsd_strf(&job->arena, "it is of another job, with %lu ranks and not %d", size,
                         job->size ?: job->rank_count);
    }
    if (!job->is_selection && (id != NULL || job->demands_id) && job->id != NULL &&
        strcmp(id ?: "", job->id) != 0) {
        return "it is of another job; name that one's files to see it";
    }
    return check_contents(record, size != 0 || job->is_selection ? (int)size : job->size, scratch);
}
