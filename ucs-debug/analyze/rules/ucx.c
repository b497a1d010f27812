/* Causes that UCX's messages, and the state of the rank's port, point to. */
#include "analyze/rules/job_rdma.h"
#include "analyze/rules/rules.h"
#include "capture/proc.h"
#include "ucx/messages.h"
#include "util/files.h"

static const char *test_link_down(const ucsd_evidence_t *evidence)
{
    const ucsd_port_t *port = evidence->record->port;

    return port != NULL && ucsd_port_is_down(port)
               ? UCSD_SAY(evidence, "the link of its own port, %s, is down", port->name)
               : NULL;
}

const ucsd_rule_t ucsd_rule_link_down = {
    .name = UCSD_CAUSE_LINK_DOWN,
    .needs = UCSD_SOURCE_LIVE,
    .test = test_link_down,
    .remedy = "run without this node, and " UCSD_LINK_ADVICE,
};

static const char *describe_limits(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;
    uint64_t locked = ucsd_proc_limit(record->identity.pid, "Max locked memory");
    long maps_max =
        strtol(ucsd_file_text(&record->arena, "/proc/sys/vm/max_map_count") ?: "", NULL, 10);

    return UCSD_SAY(evidence,
                    "this rank's `ulimit -l` is %s, and it has %zu of at most %ld mappings",
                    locked == UINT64_MAX ? "unlimited" : ucsd_size_text(locked, &record->arena),
                    record->mappings->count, maps_max);
}

/* Events of the device may follow the message that tells how a transfer has failed. */
static const ucsd_known_message_t *find_completion(const ucsd_record_t *record)
{
    for (size_t i = record->ucx_message_count; i-- > 0;) {
        const ucsd_known_message_t *known = ucsd_known_message(record->ucx_messages[i].text);

        if (ucsd_is_completion(known) && strstr(record->ucx_messages[i].text, record->message)) {
            return known;
        }
    }
    return NULL;
}

/* The message that ended the process; or the one before that which says most. */
static const ucsd_known_message_t *find_ucx_message(const ucsd_evidence_t *evidence)
{
    ucsd_record_t *record = evidence->record;
    const ucsd_known_message_t *best = NULL;
    bool has_given_up = record->kind == UCSD_VERDICT_MPI_ERROR || ucsd_has_aborted(evidence);

    if (record->endpoint != NULL && record->message != NULL) {
        if (record->endpoint->repeats > 0) {
            return ucsd_known_message(record->message);
        }
        if ((best = find_completion(record)) != NULL) {
            return best;
        }
    }
    for (size_t age = 1; age <= UCSD_MIN(record->ucx_message_count, 2U); age++) {
        const ucsd_known_message_t *known =
            ucsd_known_message(record->ucx_messages[record->ucx_message_count - age].text);

        if (known != NULL && (record->kind == UCSD_VERDICT_NETWORK ||
                              (has_given_up && known->role == UCSD_MESSAGE_REGISTERS))) {
            best = best == NULL || known < best ? known : best;
        }
    }
    if (best == NULL && record->message != NULL) {
        best = ucsd_known_message(record->message);
    }
    return best;
}

static const char *test_ucx_message(const ucsd_evidence_t *evidence)
{
    const ucsd_known_message_t *known = find_ucx_message(evidence);

    if (known == NULL) {
        return NULL;
    }
    if (known->role == UCSD_MESSAGE_REGISTERS && ucsd_is_live(evidence) &&
        evidence->record->mappings != NULL) {
        return UCSD_SAY(evidence, "%s; %s", known->cause, describe_limits(evidence));
    }
    return known->cause;
}

static const char *advise_on_ucx(const ucsd_evidence_t *evidence)
{
    return find_ucx_message(evidence)->remedy;
}

const ucsd_rule_t ucsd_rule_ucx_message = {
    .name = "ucx-error",
    .needs = UCSD_SOURCE_CORE,
    .test = test_ucx_message,
    .advise = advise_on_ucx,
};
