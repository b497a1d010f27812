/* The network is blamed only on evidence from the transport, or for a node that does not answer. */
#include "analyze/rules/job_rdma.h"
#include "analyze/verdict.h"
#include "model/fold.h"
#include "ucx/messages.h"

#define LINKS_NAMED_MAX 4

typedef struct {
    ucsd_rank_set_t ranks;
    const char *address;
    ucsd_host_t *peer; /* or NULL */
    const char *what;
} break_t;

static void add_break(ucsd_job_t *job, ucsd_list_t *breaks, break_t found)
{
    found.peer = found.address != NULL ? ucsd_job_host_at(job, found.address) : NULL;
    ucsd_list_add(breaks, &job->arena,
                  ucsd_checked(ucsd_arena_copy(&job->arena, &found, sizeof(found))));
}

/* "10.0.0.2" of "10.0.0.2:4000", and "fe80::2" of "[fe80::2]:4000". */
static const char *without_port(ucsd_job_t *job, const char *endpoint)
{
    if (endpoint[0] == '\0') {
        return NULL;
    }
    if (endpoint[0] != '[' && strchr(endpoint, ':') != strrchr(endpoint, ':')) {
        return endpoint; /* a GID */
    }
    return endpoint[0] == '['
               ? ucsd_strf(&job->arena, "%.*s", (int)strcspn(endpoint + 1, "]"), endpoint + 1)
               : ucsd_strf(&job->arena, "%.*s", (int)strcspn(endpoint, ":"), endpoint);
}

/* UCX also gives up over a bad buffer, and for that the rank's own line and cause say more. */
static bool has_lost_connection(const ucsd_record_t *process)
{
    const ucsd_known_message_t *known = ucsd_known_message(process->message ?: "");

    return process->kind == UCSD_VERDICT_NETWORK && !ucsd_record_is_child(process) &&
           (known == NULL ||
            (known->role != UCSD_MESSAGE_REFUSED && known->role != UCSD_MESSAGE_REGISTERS));
}

static ucsd_list_t find_breaks(ucsd_job_t *job)
{
    ucsd_list_t breaks = {0};

    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        const char *peer = process->endpoint != NULL ? process->endpoint->peer : "";

        if (has_lost_connection(process)) {
            break_t found = {.address = without_port(job, peer),
                             .what = process->message ?: "UCX lost the connection"};

            ucsd_rank_set_add(&found.ranks, &job->arena, process->identity.rank);
            job->verdict.cause = job->verdict.cause ?: process->cause.name;
            add_break(job, &breaks, found);
        }
    }

    /* A socket to anything but the job's own nodes is not MPI's. */
    UCSD_FOR_EACH (const ucsd_link_t, link, &job->links) {
        if (ucsd_job_host_at(job, link->peer) != NULL) {
            add_break(job, &breaks,
                      (break_t){.ranks = link->ranks,
                                .address = link->peer,
                                .what = ucsd_strf(&job->arena,
                                                  "TCP has had no answer to %d tries in a row",
                                                  link->unanswered)});
        }
    }
    return breaks;
}

static const char *describe_break(ucsd_job_t *job, break_t *found)
{
    const char *who = ucsd_job_who(job, &found->ranks);
    const char *peer = found->address ?: "a peer";

    if (found->peer != NULL) {
        peer = found->peer->ranks.count > 0 ? ucsd_job_who(job, &found->peer->ranks)
                                            : found->peer->name;
        peer = ucsd_strf(&job->arena, "%s (%s)", peer, found->address);
    }
    return ucsd_strf(&job->arena, "%s cannot reach %s: %s", who, peer, found->what);
}

/* The host at one end of every break, if those lead to more than one other. */
static const ucsd_host_t *find_common_host(ucsd_job_t *job, const ucsd_list_t *breaks)
{
    break_t *first = breaks->items[0];
    const ucsd_host_t *candidates[] = {first->peer,
                                       job->ranks[ucsd_rank_set_first(&first->ranks)].host};
    bool is_common[] = {true, true};

    UCSD_FOR_EACH (break_t, found, breaks) {
        const ucsd_host_t *own = job->ranks[ucsd_rank_set_first(&found->ranks)].host;

        for (size_t i = 0; i < UCSD_COUNT(candidates); i++) {
            is_common[i] &=
                found->peer == NULL || own == candidates[i] || found->peer == candidates[i];
        }
    }
    return is_common[0] == is_common[1] ? NULL : candidates[is_common[1]];
}

static void blame_silent_hosts(ucsd_job_t *job)
{
    ucsd_rank_set_t *ranks = &job->verdict.ranks;

    ucsd_rank_set_add_all(ranks, &job->arena, &job->missing);
    UCSD_FOR_EACH (const ucsd_host_t, host, &job->hosts) {
        if (host->is_silent) {
            job->verdict.summary =
                job->silent_count == 1
                    ? ucsd_strf(&job->arena, "%s, which runs %s, does not answer", host->name,
                                ucsd_rank_set_phrase(ranks, &job->arena))
                    : ucsd_strf(&job->arena, "%s and %zu more hosts, which run %s, do not answer",
                                host->name, job->silent_count - 1,
                                ucsd_rank_set_phrase(ranks, &job->arena));
            return;
        }
    }
}

bool ucsd_judge_network(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;
    ucsd_list_t breaks = find_breaks(job);
    bool is_node_lost = job->silent_count > 0 && job->was_searched && job->missing.count > 0 &&
                        ucsd_job_count_read(job) > 0;

    if (breaks.count == 0 && !is_node_lost) {
        return false;
    }

    verdict->kind = UCSD_VERDICT_NETWORK;
    if (is_node_lost) {
        blame_silent_hosts(job);
    }
    UCSD_FOR_EACH (break_t, found, &breaks) {
        if (verdict->summary == NULL) {
            verdict->summary = describe_break(job, found);
        } else if (found_index < LINKS_NAMED_MAX) {
            ucsd_verdict_add(job, "Also, %s.", describe_break(job, found));
        }
        if (!is_node_lost) {
            ucsd_rank_set_add_all(&verdict->ranks, &job->arena, &found->ranks);
            ucsd_rank_set_add_all(&verdict->ranks, &job->arena,
                                  found->peer != NULL ? &found->peer->ranks : &found->ranks);
        }
    }

    const ucsd_host_t *common =
        breaks.count > 0 && !is_node_lost ? find_common_host(job, &breaks) : NULL;
    if (breaks.count > LINKS_NAMED_MAX) {
        ucsd_verdict_add(job, "%zu more connections are broken.", breaks.count - LINKS_NAMED_MAX);
    }
    if (common != NULL) {
        ucsd_verdict_add(
            job, "Every broken connection has an end on %s: check its link and its firewall.",
            common->name);
    }
    return true;
}

static bool is_repeating(const ucsd_record_t *process)
{
    return process->endpoint != NULL && process->endpoint->repeats > 0 &&
           !ucsd_record_is_child(process);
}

bool ucsd_judge_repeated_error(ucsd_job_t *job)
{
    ucsd_verdict_t *verdict = &job->verdict;
    ucsd_record_t *first = NULL;

    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        first = first == NULL && is_repeating(process) ? process : first;
    }
    if (first == NULL) {
        return false;
    }

    *verdict = (ucsd_verdict_t){.kind = UCSD_VERDICT_NETWORK, .cause = first->cause.name};
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (is_repeating(process)) {
            ucsd_rank_set_add_all(&verdict->ranks, &job->arena, &process->alike);
        }
    }

    const char *call = ucsd_trace_mpi_call(ucsd_record_trace(first), &job->arena);
    verdict->summary =
        ucsd_strf(&job->arena, "%s %s stuck in %s%s%s, where UCX keeps repeating an error",
                  ucsd_job_who(job, &verdict->ranks), ucsd_agree(&verdict->ranks, "is", "are"),
                  ucsd_trace_place(ucsd_record_trace(first), job->directory, &job->arena),
                  call != NULL ? ", inside " : "", call ?: "");
    ucsd_verdict_add(job, "In rank %d it has said %lu times: \"%s\"", first->identity.rank,
                     first->endpoint->repeats, first->message ?: "");
    ucsd_add_usual_cause(job, first);
    return true;
}
