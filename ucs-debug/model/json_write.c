/* Lists are written an item at a time, so that a large job is never in memory twice. */
#include "model/json.h"
#include "model/json_mpi.h"
#include "model/json_network.h"
#include "model/json_outside.h"
#include "model/json_process.h"
#include "model/json_trace.h"
#include "model/merge.h"

/* In a large job every rank may wait for another peer, and no reader wants a million of those. */
#define KEPT_WAITS_MAX 4096

typedef struct {
    ucsd_job_t *job;
    FILE *stream;
    bool is_part;           /* of a job, so it needs all that a verdict rests on */
    ucsd_record_t *process; /* the only one, whose verdict this is; or NULL */
    const char *separator;
} writer_t;

static void put_value(writer_t *writer, json_t *value)
{
    bool is_for_machine = writer->is_part && writer->process == NULL;
    char *text = json_dumps(value, JSON_ENCODE_ANY | (is_for_machine ? JSON_COMPACT : 0));

    fputs(text ?: "null", writer->stream);
    free(text);
    json_decref(value);
}

static void put_key(writer_t *writer, const char *key)
{
    fprintf(writer->stream, "%s\n", writer->separator);
    writer->separator = ",";
    if (key != NULL) {
        put_value(writer, key[0] != '\0' ? ucsd_json_text(key) : json_string(""));
        fputs(": ", writer->stream);
    }
}

/* @a key is NULL in a list. */
static void put(writer_t *writer, const char *key, json_t *value)
{
    put_key(writer, key);
    put_value(writer, value);
}

static void begin(writer_t *writer, const char *key, char bracket)
{
    put_key(writer, key);
    fputc(bracket, writer->stream);
    writer->separator = "";
}

static void end(writer_t *writer, char bracket)
{
    fprintf(writer->stream, "%s%c", writer->separator[0] != '\0' ? "\n" : "", bracket);
    writer->separator = ",";
}

static void put_hosts(writer_t *writer)
{
    const ucsd_list_t *hosts = &writer->job->hosts;

    begin(writer, "hosts", '{');
    UCSD_FOR_EACH (ucsd_host_t, host, hosts) {
        if (host->ranks.count > 0) {
            put(writer, host->name, ucsd_json_ranks(&host->ranks));
        }
    }
    end(writer, '}');

    begin(writer, "silent_hosts", '[');
    UCSD_FOR_EACH (ucsd_host_t, host, hosts) {
        if (host->is_silent) {
            put(writer, NULL, ucsd_json_text(host->name));
        }
    }
    end(writer, ']');

    if (writer->is_part && writer->process == NULL) {
        begin(writer, "addresses", '{');
        UCSD_FOR_EACH (ucsd_host_t, host, hosts) {
            put(writer, host->name, ucsd_json_texts(&host->addresses));
        }
        end(writer, '}');
        put(writer, "rdma", ucsd_rdma_nodes_to_json(writer->job));
    }
}

static void put_groups(writer_t *writer, const char *key, const ucsd_list_t *groups)
{
    begin(writer, key, '[');
    UCSD_FOR_EACH (ucsd_group_t, group, groups) {
        json_t *object = json_pack("{so}", "ranks", ucsd_json_ranks(&group->ranks));

        if (group->has_crashed) {
            json_object_set_new(object, "crashed", json_true());
        }
        put(writer, NULL, ucsd_trace_to_json(object, &group->trace));
    }
    end(writer, ']');
}

static void put_processes(writer_t *writer)
{
    begin(writer, "processes", '[');
    if (writer->process != NULL) {
        put(writer, NULL, ucsd_process_to_json(writer->process));
    }
    UCSD_FOR_EACH (ucsd_record_t, process, &writer->job->processes) {
        put(writer, NULL, ucsd_process_to_json(process));
    }
    end(writer, ']');
}

/* A part names its host where it can, since a set of hosts stays small however ranks are placed. */
static void put_builds(writer_t *writer)
{
    ucsd_job_t *job = writer->job;
    bool is_of_node = writer->is_part && writer->process == NULL && job->hosts.count == 1;
    ucsd_host_t *host = is_of_node ? job->hosts.items[0] : NULL;

    begin(writer, "modules", '[');
    UCSD_FOR_EACH (const ucsd_list_t, builds, &job->builds) {
        UCSD_FOR_EACH (ucsd_build_t, build, builds) {
            bool is_everywhere = host != NULL && ucsd_rank_set_size(&build->ranks) ==
                                                     ucsd_rank_set_size(&host->ranks);

            if (writer->is_part || builds->count > 1) {
                put(writer, NULL,
                    json_pack("{sososo}", "path", ucsd_json_text(build->path), "build_id",
                              ucsd_json_text(build->build_id), is_everywhere ? "host" : "ranks",
                              is_everywhere ? ucsd_json_text(host->name)
                                            : ucsd_json_ranks(&build->ranks)));
            }
        }
    }
    end(writer, ']');
}

static void put_mpi(writer_t *writer)
{
    ucsd_job_t *job = writer->job;

    begin(writer, "mpi", '{');
    begin(writer, "waits", '[');
    UCSD_FOR_EACH (ucsd_waiters_t, waiters, &job->waiters) {
        if (waiters->ranks.count > 0 && (writer->is_part || waiters_index < KEPT_WAITS_MAX)) {
            put(writer, NULL, ucsd_wait_to_json(&waiters->wait, ucsd_json_ranks(&waiters->ranks)));
        }
    }
    end(writer, ']');

    if (writer->is_part) {
        begin(writer, "communicators", '[');
        UCSD_FOR_EACH (const ucsd_list_t, comm, &job->memberships) {
            UCSD_FOR_EACH (ucsd_members_t, members, comm) {
                put(writer, NULL,
                    ucsd_membership_to_json(&members->membership,
                                            ucsd_json_ranks(&members->ranks)));
            }
        }
        end(writer, ']');

        const ucsd_progress_t *previous = &(ucsd_progress_t){0};
        begin(writer, "progress", '[');
        UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
            UCSD_FOR_EACH_RANK (rank, &host->ranks) {
                if (job->ranks[rank].has_progress) {
                    const ucsd_progress_t *progress = &job->ranks[rank].progress;

                    put(writer, NULL, ucsd_progress_to_json(progress, rank, previous));
                    previous = progress;
                }
            }
        }
        end(writer, ']');
    }
    end(writer, '}');
}

static void put_remarks(writer_t *writer)
{
    ucsd_job_t *job = writer->job;
    ucsd_rank_set_t stopped = {0};

    UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
        UCSD_FOR_EACH_RANK (rank, &host->ranks) {
            if (job->ranks[rank].is_stopped) {
                ucsd_rank_set_add(&stopped, &job->arena, rank);
            }
        }
    }
    put(writer, "stopped", ucsd_json_ranks(&stopped));

    begin(writer, "links", '[');
    UCSD_FOR_EACH (ucsd_link_t, link, &job->links) {
        put(writer, NULL,
            json_pack("{sososi}", "ranks", ucsd_json_ranks(&link->ranks), "peer",
                      ucsd_json_text(link->peer), "unanswered", link->unanswered));
    }
    end(writer, ']');

    begin(writer, "notes", '[');
    UCSD_FOR_EACH (ucsd_note_t, note, &job->notes) {
        put(writer, NULL,
            json_pack("{sososb}", "ranks", ucsd_json_ranks(&note->ranks), "text",
                      ucsd_json_text(note->text), "derived", note->is_derived));
    }
    end(writer, ']');
}

static void put_unless_empty(writer_t *writer, const char *key, json_t *list)
{
    if (json_array_size(list) > 0) {
        put(writer, key, list);
    } else {
        json_decref(list);
    }
}

static void put_outside(writer_t *writer)
{
    put_unless_empty(writer, "signalled", ucsd_signalled_to_json(writer->job));
    put_unless_empty(writer, "shortages", ucsd_shortages_to_json(writer->job));
    if (writer->is_part) {
        put_unless_empty(writer, "idle", ucsd_idle_times_to_json(writer->job));
    }
}

static void put_launch(writer_t *writer)
{
    const ucsd_launch_facts_t *launch = &writer->job->launch;
    json_t *command = json_array();
    bool has_ended = launch->ended > 0;

    UCSD_FOR_EACH (const char, word, &launch->command) {
        json_array_append_new(command, word[0] != '\0' ? ucsd_json_text(word) : json_string(""));
    }
    put(writer, "launch",
        json_pack("{so sf sf so so}", "command", command, "started", launch->started, "reported",
                  launch->reported, "ended", has_ended ? json_real(launch->ended) : json_null(),
                  "status", has_ended ? json_integer(launch->status) : json_null()));
}

/* Only a verdict that is about a whole job has details. */
static json_t *verdict_to_json(ucsd_verdict_t *verdict, bool is_for_job)
{
    json_t *object =
        json_pack("{sssososo}", "kind", ucsd_verdict_kinds[verdict->kind].name, "ranks",
                  ucsd_json_ranks(&verdict->ranks), "cause", ucsd_json_text(verdict->cause),
                  "summary", ucsd_json_text(verdict->summary ?: "part of a job"));

    json_object_set_new(
        object, "suspects",
        ucsd_json_ranks(verdict->suspects.count > 0 ? &verdict->suspects : &verdict->ranks));
    if (is_for_job) {
        json_object_set_new(object, "details", ucsd_json_texts(&verdict->details));
    }
    return object;
}

static void put_job(writer_t *writer)
{
    ucsd_job_t *job = writer->job;

    fputc('{', writer->stream);
    writer->separator = "";
    put(writer, "format", json_integer(UCSD_RECORD_FORMAT));
    put(writer, "job", ucsd_json_text(job->id));
    put(writer, "size", ucsd_json_nonzero(job->size));
    if (job->world != 0) {
        put(writer, "world", json_integer(job->world));
    }
    put(writer, "directory", ucsd_json_text(job->directory));
    if (job->launch.started > 0) {
        put_launch(writer);
    }
    put(writer, "verdict", verdict_to_json(&job->verdict, writer->process == NULL));
    put(writer, "missing", ucsd_json_ranks(&job->missing));
    put_hosts(writer);
    put_groups(writer, "groups", &job->groups);
    if (job->other_threads.count > 0) {
        put_groups(writer, "other_threads", &job->other_threads);
    }
    put_processes(writer);
    put_builds(writer);
    put_mpi(writer);
    put_remarks(writer);
    put_outside(writer);
    end(writer, '}');
    fputc('\n', writer->stream);
}

void ucsd_job_write(ucsd_job_t *job, FILE *stream)
{
    put_job(&(writer_t){.job = job, .stream = stream});
}

void ucsd_job_write_part(ucsd_job_t *job, FILE *stream)
{
    put_job(&(writer_t){.job = job, .stream = stream, .is_part = true});
}

const char *ucsd_record_json(ucsd_record_t *record)
{
    UCSD_AUTO(ucsd_job_release) ucsd_job_t job = {.is_selection = true};
    char *text = NULL;
    size_t size = 0;

    if (record->identity.rank >= UCSD_RANKS_MAX) {
        errno = ERANGE;
        return NULL;
    }
    job.world = record->identity.world;
    ucsd_job_add_rank(&job, record);
    if (record->kind == UCSD_VERDICT_INTERRUPTED && record->interruption != NULL) {
        ucsd_signalled_t signalled = record->interruption->signalled;

        signalled.ranks = UCSD_ONE_RANK(record->identity.rank);
        ucsd_job_add_signalled(&job, &signalled);
        ucsd_job_set_idle(&job, record->identity.rank, record->interruption->idle);
    }
    job.verdict = (ucsd_verdict_t){
        .kind = record->kind, .cause = record->cause.name, .summary = ucsd_record_summary(record)};
    if (record->kind != UCSD_VERDICT_NONE) {
        ucsd_rank_set_add(&job.verdict.ranks, &job.arena, record->identity.rank);
    }

    FILE *stream = ucsd_checked(open_memstream(&text, &size));
    put_job(&(writer_t){.job = &job, .stream = stream, .is_part = true, .process = record});
    const char *kept = fclose(stream) == 0 ? ucsd_keep(&record->arena, text) : NULL;
    free(text);
    return kept;
}

bool ucsd_record_write(ucsd_record_t *record, int fd)
{
    const char *text = ucsd_record_json(record);

    return text != NULL && ucsd_write_all(fd, text, strlen(text));
}
