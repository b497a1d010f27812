#include "debug/lost_peer.h"

#include "debug/history.h"

#include <stdlib.h>

#define BUSY (-1)

static ucsd_port_baseline_t baseline;
static ucsd_failure_t kept;
static pid_t kept_by; /* a process, since a forked child has lost nothing; or 0, or BUSY */

void ucsd_lost_peer_prepare(void)
{
    UCSD_KEEP_ERRNO();

    /* Open MPI may load libucs more than once. */
    if (baseline.count == 0) {
        ucsd_port_baseline_take(&baseline, getenv("UCX_NET_DEVICES"));
    }
}

void ucsd_lost_peer_keep(const ucsd_failure_t *failure)
{
    pid_t nobody = 0;

    if (UCSD_SWAP_IF(kept_by, nobody, BUSY)) {
        kept = *failure;
        UCSD_STORE(kept_by, ucsd_getpid());
    }
}

bool ucsd_lost_peer_take(ucsd_failure_t *failure_p)
{
    pid_t self = ucsd_getpid();

    if (!UCSD_SWAP_IF(kept_by, self, BUSY)) {
        return false;
    }
    *failure_p = kept;
    UCSD_STORE(kept_by, 0);
    return true;
}

void ucsd_lost_peer_describe(ucsd_request_t *request, const ucsd_failure_t *failure)
{
    request->is_network_error = true;
    request->cause[0] = '\0';
    ucsd_format(request->message, sizeof(request->message), "%s", failure->error);
    request->endpoint = failure->endpoint;
    request->ports_at_start = baseline;
}

/*
 * Two completions bypass UCX's log: "receive completion[0] with error on mlx5_0/0x...: ERROR, ..."
 * and, under UD, "Send completion (wr_id=0x... with error: ERROR ".
 */
static bool read_fatal_completion(const char *message, ucsd_failure_t *failure_p)
{
    static const char before_device[] = "] with error on ";
    const char *device = strstr(message, before_device);
    const char *error = strstr(message, ": ");
    bool is_receive = ucsd_starts_with(message, "receive completion[") && device != NULL;

    if (error == NULL || !(is_receive || ucsd_starts_with(message, "Send completion (wr_id="))) {
        return false;
    }

    ucsd_endpoint_t *endpoint = &failure_p->endpoint;
    error += strlen(": ");
    device = is_receive ? device + strlen(before_device) : "";
    *failure_p = (ucsd_failure_t){0};
    ucsd_format(failure_p->error, sizeof(failure_p->error), "%.*s",
                (int)strcspn(error, ",") - ucsd_ends_with(error, " "), error);
    ucsd_format(endpoint->transport, sizeof(endpoint->transport),
                is_receive ? "verbs" : "ud_verbs");
    ucsd_format(endpoint->device, sizeof(endpoint->device), "%.*s", (int)strcspn(device, "/"),
                device);
    ucsd_history_add(UCSD_UCX_FATAL, message);
    return true;
}

void ucsd_lost_peer_take_over(ucsd_request_t *request)
{
    /* A libucs that calls its own ucs_handle_error() shows us only the abort(). */
    bool is_abort = request->kind == UCSD_INCIDENT_SIGNAL && request->info.si_signo == SIGABRT;
    bool is_error = request->kind == UCSD_INCIDENT_ERROR;
    ucsd_failure_t failure;

    if (((is_abort || is_error || request->kind == UCSD_INCIDENT_MPI_ERROR) &&
         ucsd_lost_peer_take(&failure)) ||
        (is_error && read_fatal_completion(request->message, &failure))) {
        ucsd_lost_peer_describe(request, &failure);
    }
}
