/* A transfer over RDMA has failed: who is at its two ends, and what their ports say of the cause.
 */
#include "analyze/rules/job_rdma.h"

#include "analyze/verdict.h"
#include "ucx/messages.h"

/* Of several failures, the verdict tells the one whose diagnosis comes first. */
typedef enum {
    OWN_LINK_DOWN,
    PEERS_LINK_DOWN,
    PEER_ENDED,
    PEER_STOPPED,
    REFUSED, /* an answer came, or the device gave up before it sent */
    LINK_FLAPPED,
    PACKETS_LOST,
    UNEXPLAINED
} diagnosis_t;

/* What is unknown is NULL or empty. */
typedef struct {
    ucsd_host_t *host;
    ucsd_port_t *port;
    ucsd_rank_set_t ranks;
} end_t;

typedef struct {
    ucsd_record_t *process;
    end_t own, peer;
    bool has_peer_left; /* none of the ranks there has the port open */
    diagnosis_t diagnosis;
} failure_t;

/* The collectors', or for saved records those of the ranks that have failed. */
static ucsd_list_t ports_of(ucsd_job_t *job, const ucsd_host_t *host)
{
    ucsd_list_t ports = {0};

    if (host->rdma != NULL) {
        return host->rdma->ports;
    }
    UCSD_FOR_EACH (const ucsd_record_t, process, &job->processes) {
        if (process->port != NULL && strcmp(process->identity.host, host->name) == 0) {
            ucsd_list_add(&ports, &job->arena, process->port);
        }
    }
    return ports;
}

/* Each rail may be a subnet with LIDs of its own. Then the peer's port is named as ours is. */
static end_t find_by_address(ucsd_job_t *job, const ucsd_endpoint_t *endpoint)
{
    end_t found[2] = {0}; /* under another name, and under the same */
    bool is_ambiguous[2] = {false, false};

    UCSD_FOR_EACH (ucsd_host_t, host, &job->hosts) {
        ucsd_list_t ports = ports_of(job, host);

        UCSD_FOR_EACH (ucsd_port_t, port, &ports) {
            if (ucsd_list_has(&port->addresses, endpoint->peer)) {
                size_t i = strcmp(port->name, endpoint->device) == 0;

                is_ambiguous[i] |= found[i].host != NULL && found[i].host != host;
                found[i] = (end_t){host, port, {0}};
            }
        }
    }

    size_t best = found[1].host != NULL;
    if (found[best].host == NULL || is_ambiguous[best]) {
        return (end_t){.host = ucsd_job_host_at(job, endpoint->peer)};
    }
    return found[best];
}

/* Of the ports that @a rank has open: the one on our @a rail, the only one that works, or any. */
static ucsd_port_t *port_of_rank(const ucsd_host_t *host, int rank, const char *rail)
{
    ucsd_port_t *found = NULL;
    size_t working_count = 0;

    if (host == NULL || host->rdma == NULL) {
        return NULL;
    }
    UCSD_FOR_EACH (ucsd_port_t, port, &host->rdma->ports) {
        if (!ucsd_rank_set_has(&port->ranks, rank)) {
            continue;
        }
        if (strcmp(port->name, rail) == 0) {
            return port;
        }
        working_count += !ucsd_port_is_down(port);
        found = found == NULL || !ucsd_port_is_down(port) ? port : found;
    }
    return working_count <= 1 ? found : NULL;
}

/* UD names no peer. There is no doubt with two ranks, and little if another's port is down. */
static end_t find_without_address(ucsd_job_t *job, int own, const char *rail)
{
    for (int rank = 0; rank < job->rank_count; rank++) {
        ucsd_host_t *host = job->ranks[rank].host;
        ucsd_port_t *port = port_of_rank(host, rank, rail);

        if (rank != own && host != NULL &&
            (job->size == 2 ||
             (port != NULL && ucsd_port_is_down(port) && host != job->ranks[own].host))) {
            return (end_t){host, port, {0}};
        }
    }
    return (end_t){0};
}

static void add_others(ucsd_job_t *job, ucsd_rank_set_t *to, ucsd_rank_set_t *from, int own)
{
    UCSD_FOR_EACH_RANK (rank, from) {
        if (rank != own && rank < job->rank_count) {
            ucsd_rank_set_add(to, &job->arena, rank);
        }
    }
}

/* An address stands for a port, which all ranks of a node may share. */
static void find_peer(ucsd_job_t *job, failure_t *failure)
{
    const ucsd_endpoint_t *endpoint = failure->process->endpoint;
    int own = failure->process->identity.rank;
    end_t *peer = &failure->peer;

    *peer = endpoint->peer[0] != '\0' ? find_by_address(job, endpoint)
                                      : find_without_address(job, own, endpoint->device);
    if (peer->host == NULL) {
        return;
    }

    ucsd_rdma_node_t *node = peer->host->rdma;
    if (node != NULL && peer->port != NULL) {
        add_others(job, &peer->ranks, &peer->port->ranks, own);
    }
    if (node != NULL && peer->ranks.count == 0 && (peer->port != NULL || job->size == 2)) {
        add_others(job, &peer->ranks, &node->detached, own);
        failure->has_peer_left = peer->ranks.count > 0;
    }
    if (peer->ranks.count == 0) {
        add_others(job, &peer->ranks, &peer->host->ranks, own);
    }
}

/* The ranks that may be the peer. */
static ucsd_rank_set_t candidates_of(ucsd_job_t *job, const failure_t *failure)
{
    ucsd_rank_set_t all = {0};

    if (failure->peer.host != NULL) {
        return failure->peer.host->ranks;
    }
    ucsd_rank_set_add_range(&all, &job->arena, 0, job->rank_count - 1);
    return all;
}

/* Whether whoever may be the peer was seen running, with its devices open. */
static bool is_peer_alive(ucsd_job_t *job, const failure_t *failure)
{
    ucsd_rank_set_t ranks = candidates_of(job, failure);
    bool is_outside_job = failure->peer.host == NULL && failure->process->endpoint->peer[0] != '\0';

    UCSD_FOR_EACH_RANK (number, &ranks) {
        const ucsd_rank_t *rank = &job->ranks[number];

        if (rank->host == NULL || rank->host->rdma == NULL || rank->is_stopped ||
            ucsd_rank_set_has(&rank->host->rdma->detached, number)) {
            return false;
        }
    }
    return job->missing.count == 0 && !is_outside_job;
}

static bool is_stopped(ucsd_job_t *job, ucsd_rank_set_t *ranks)
{
    UCSD_FOR_EACH_RANK (rank, ranks) {
        if (!job->ranks[rank].is_stopped) {
            return false;
        }
    }
    return ranks->count > 0;
}

static bool is_down(const end_t *end)
{
    return end->port != NULL && ucsd_port_is_down(end->port);
}

static bool is_unanswered(const ucsd_record_t *process)
{
    const ucsd_known_message_t *known = ucsd_known_message(process->message ?: "");

    return known != NULL ? known->role == UCSD_MESSAGE_UNANSWERED
                         : strcmp(process->message ?: "", "Endpoint timeout") == 0;
}

/* Soft-RoCE fails the queue of a port that has no link, and flushes what was in it. */
static bool may_follow_loss_of_link(const ucsd_record_t *process)
{
    return is_unanswered(process) || strcasestr(process->message ?: "", "flushed") != NULL ||
           strcasestr(process->message ?: "", "local QP operation") != NULL;
}

static diagnosis_t diagnose(ucsd_job_t *job, failure_t *failure)
{
    const end_t *own = &failure->own;
    end_t *peer = &failure->peer;

    /* On a direct cable, a port that is turned off takes the other one down with it. */
    if (is_down(peer) && (!is_down(own) || (ucsd_port_is_disabled(peer->port) &&
                                            !ucsd_port_is_disabled(own->port)))) {
        return PEERS_LINK_DOWN;
    }
    if (is_down(own)) {
        return OWN_LINK_DOWN;
    }
    if (failure->has_peer_left) {
        return PEER_ENDED;
    }
    if (is_stopped(job, &peer->ranks)) {
        return PEER_STOPPED;
    }
    if (own->port != NULL && ucsd_port_link_downs(own->port) > 0 &&
        may_follow_loss_of_link(failure->process)) {
        return LINK_FLAPPED;
    }
    if (!is_unanswered(failure->process)) {
        return REFUSED;
    }
    return own->port != NULL && is_peer_alive(job, failure) ? PACKETS_LOST : UNEXPLAINED;
}

static bool has_failed_over_rdma(const ucsd_record_t *process)
{
    return process->kind == UCSD_VERDICT_NETWORK && !ucsd_record_is_child(process) &&
           ucsd_endpoint_is_rdma(process->endpoint);
}

static failure_t examine(ucsd_job_t *job, ucsd_record_t *process)
{
    int rank = process->identity.rank;
    failure_t failure = {process, .own = {ucsd_job_rank(job, rank)->host, process->port, {0}}};

    ucsd_rank_set_add(&failure.own.ranks, &job->arena, rank);
    find_peer(job, &failure);
    failure.diagnosis = diagnose(job, &failure);
    return failure;
}

/* "rank 0 on n1 (mlx5_0:1, LID 7)" */
static const char *name_end(ucsd_job_t *job, end_t *end, const char *port, const char *address)
{
    const char *who = end->ranks.count > 0 ? ucsd_job_who(job, &end->ranks)
                      : end->host != NULL  ? end->host->name
                                           : "a peer";

    if (port[0] == '\0' && address[0] == '\0') {
        return who;
    }
    return ucsd_strf(&job->arena, "%s (%s%s%s)", who, port,
                     port[0] != '\0' && address[0] != '\0' ? ", " : "", address);
}

static const char *name_own(ucsd_job_t *job, failure_t *failure)
{
    return name_end(job, &failure->own, failure->process->endpoint->device, "");
}

static const char *name_peer(ucsd_job_t *job, failure_t *failure)
{
    const ucsd_port_t *port = failure->peer.port;

    return name_end(job, &failure->peer, port != NULL ? port->name : "",
                    failure->process->endpoint->peer);
}

static const char *name_error(ucsd_job_t *job, const ucsd_record_t *process)
{
    return ucsd_strf(&job->arena, "%s (%s)", process->message ?: "UCX gave up",
                     process->endpoint->transport);
}

/* The ranks to look at come first. */
static void summarize(ucsd_job_t *job, failure_t *failure)
{
    ucsd_rank_set_t *peers = &failure->peer.ranks;
    const char *own = name_own(job, failure);
    const char *peer = name_peer(job, failure);
    const char *error = name_error(job, failure->process);
    const char *peers_state = NULL;
    const char *summary = NULL;

    switch (failure->diagnosis) {
    case OWN_LINK_DOWN:
        summary = ucsd_strf(&job->arena, "%s cannot reach %s, since its own link is down: %s", own,
                            peer, error);
        break;
    case PEERS_LINK_DOWN:
        peers_state = ucsd_agree(peers, "has its link down", "have their link down");
        break;
    case PEER_ENDED:
        peers_state = ucsd_agree(peers, "has ended or left MPI", "have ended or left MPI");
        break;
    case PEER_STOPPED:
        peers_state = ucsd_agree(peers, "is stopped", "are stopped");
        break;
    case REFUSED:
        summary = ucsd_strf(
            &job->arena, "%s failed in %s, in a transfer with %s: %s", own,
            ucsd_trace_place(ucsd_record_trace(failure->process), job->directory, &job->arena),
            peer, error);
        break;
    default:
        summary = ucsd_strf(&job->arena, "%s cannot reach %s: %s", own, peer, error);
    }
    job->verdict.suspects = peers_state != NULL ? *peers : failure->own.ranks;
    job->verdict.summary =
        summary
            ?: ucsd_strf(&job->arena, "%s %s, so %s cannot reach %s: %s", peer, peers_state, own,
                         ucsd_agree(peers, "it", "them"), error);
}

static void describe_ports(ucsd_job_t *job, const failure_t *failure)
{
    const end_t *ends[] = {&failure->own, &failure->peer};
    ucsd_list_t states = {0};

    for (size_t i = 0; i < UCSD_COUNT(ends); i++) {
        if (ends[i]->port != NULL && ends[i]->host != NULL) {
            ucsd_list_add(&states, &job->arena,
                          ucsd_strf(&job->arena, "%s on %s is %s", ends[i]->port->name,
                                    ends[i]->host->name,
                                    ucsd_port_describe_state(ends[i]->port, &job->arena)));
        }
    }
    if (states.count > 0) {
        ucsd_verdict_add(job, "Port %s.", ucsd_list_join(&states, &job->arena, ", and "));
    }

    const ucsd_port_t *port = failure->own.port;
    const char *counts = port != NULL ? ucsd_port_describe_counts(port, &job->arena) : NULL;
    if (counts != NULL) {
        ucsd_verdict_add(job, "During the job, the port of rank %d has counted %s.",
                         failure->process->identity.rank, counts);
    }
}

void ucsd_add_usual_cause(ucsd_job_t *job, const ucsd_record_t *process)
{
    if (process->cause.text != NULL && process->cause.remedy != NULL) {
        ucsd_verdict_add(job, "Usual cause: %s.", process->cause.text);
        ucsd_verdict_add(job, "Try: %s.", process->cause.remedy);
    }
}

static void advise_on_link(ucsd_job_t *job, const end_t *end)
{
    job->verdict.cause = UCSD_CAUSE_LINK_DOWN;
    ucsd_verdict_add(job, "Try: run without %s, and " UCSD_LINK_ADVICE ".",
                     end->host != NULL ? end->host->name : "that node");
}

static void advise(ucsd_job_t *job, const failure_t *failure)
{
    switch (failure->diagnosis) {
    case LINK_FLAPPED:
        ucsd_verdict_add(job, "Its link went down for a while, and is up again.");
        advise_on_link(job, &failure->own);
        break;
    case OWN_LINK_DOWN:
        advise_on_link(job, &failure->own);
        break;
    case PEERS_LINK_DOWN:
        advise_on_link(job, &failure->peer);
        break;
    case PEER_ENDED:
        job->verdict.cause = "peer-ended";
        ucsd_verdict_add(job,
                         "Try: find out what ended the peer, which has no RDMA device open any "
                         "more; the launcher has not noticed.");
        break;
    case PEER_STOPPED:
        ucsd_verdict_add(job,
                         "Try: find out what stopped the peer, such as a debugger or SIGSTOP.");
        break;
    case PACKETS_LOST:
        job->verdict.cause = "packet-loss";
        ucsd_verdict_add(job, "%s running, so packets are being lost on the way.",
                         failure->peer.host != NULL ? "The peer is" : "All ranks are");
        ucsd_verdict_add(job,
                         "Try: have the cables and switches between them checked, and on RoCE the "
                         "MTU and flow control; only then raise %s.",
                         ucsd_starts_with(failure->process->endpoint->transport, "ud")
                             ? "UCX_UD_TIMEOUT"
                             : "UCX_RC_TIMEOUT or UCX_RC_RETRY_COUNT");
        break;
    default:
        ucsd_add_usual_cause(job, failure->process);
    }
}

bool ucsd_judge_rdma(ucsd_job_t *job)
{
    failure_t first = {0};
    ucsd_rank_set_t failed = {0};
    ucsd_rank_set_t others = {0};

    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        if (has_failed_over_rdma(process)) {
            failure_t failure = examine(job, process);

            first = first.process == NULL || failure.diagnosis < first.diagnosis ? failure : first;
            ucsd_rank_set_add_all(&failed, &job->arena, &process->alike);
        }
    }

    /* A node that does not answer says more, unless that too is because of the link. */
    if (first.process == NULL || (job->silent_count > 0 && first.diagnosis > PEERS_LINK_DOWN)) {
        return false;
    }

    job->verdict =
        (ucsd_verdict_t){.kind = UCSD_VERDICT_NETWORK, .cause = first.process->cause.name};
    ucsd_rank_set_add_all(&job->verdict.ranks, &job->arena, &failed);
    ucsd_rank_set_add_all(&job->verdict.ranks, &job->arena, &first.peer.ranks);
    summarize(job, &first);
    describe_ports(job, &first);
    advise(job, &first);
    add_others(job, &others, &failed, first.process->identity.rank);
    if (others.count > 0) {
        ucsd_verdict_add(job, "Also, %s lost a connection.", ucsd_job_who(job, &others));
    }
    return true;
}

const char *ucsd_describe_rdma_loss(ucsd_job_t *job)
{
    UCSD_FOR_EACH (ucsd_record_t, process, &job->processes) {
        if (has_failed_over_rdma(process)) {
            failure_t failure = examine(job, process);

            /* The rank that has ended no longer has the port open, and others may. */
            failure.peer.ranks = (ucsd_rank_set_t){0};
            return ucsd_strf(&job->arena, "; from %s to %s: %s", name_own(job, &failure),
                             name_peer(job, &failure), name_error(job, process));
        }
    }
    return "";
}
