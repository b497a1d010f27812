#include "model/waits.h"

#include "util/list.h"

#include <string.h>

#define DESCRIBED_MAX 3

bool ucsd_progress_find_shift(const ucsd_progress_t *progress, const ucsd_progress_t *model,
                              uint32_t *shift_p)
{
    bool has_shift = false;

    *shift_p = 0;
    if (progress->channel_count != model->channel_count) {
        return false;
    }
    for (size_t i = 0; i < progress->channel_count; i++) {
        ucsd_channel_t own = ucsd_channel_at(progress, i);
        ucsd_channel_t other = ucsd_channel_at(model, i);

        if (own.peer >= 0 && other.peer >= 0) {
            *shift_p = has_shift ? *shift_p : (uint32_t)(own.peer - other.peer);
            has_shift = true;
            other.peer = (int)((uint32_t)other.peer + *shift_p);
        }
        if (memcmp(&own, &other, sizeof(own)) != 0) {
            return false;
        }
    }
    return has_shift;
}

const char *ucsd_notice_call(unsigned notice)
{
    static const char *const calls[] = {UCSD_MPI_NOTICE_CALLS};

    return notice != UCSD_NOTICE_NONE && notice < UCSD_COUNT(calls) ? calls[notice] : NULL;
}

static const char *describe_peer(int peer, ucsd_arena_t *arena)
{
    return peer == UCSD_WILDCARD  ? "any rank"
           : peer == UCSD_NO_PEER ? "an unknown rank"
                                  : ucsd_strf(arena, "rank %d", peer);
}

static const char *describe_operation(const ucsd_operation_t *operation, ucsd_arena_t *arena)
{
    const char *comm = operation->comm_name ?: "an unknown communicator";

    if (operation->kind == UCSD_OPERATION_RECEIVE && operation->notice != UCSD_NOTICE_NONE) {
        bool has_tag =
            operation->notice == UCSD_NOTICE_READY || operation->notice == UCSD_NOTICE_LEADER;

        return ucsd_strf(arena, "%s (needs %s in %s%s) on %s", operation->call,
                         ucsd_notice_call(operation->notice), describe_peer(operation->peer, arena),
                         has_tag ? ucsd_strf(arena, ", tag %d", operation->tag) : "", comm);
    }
    switch (operation->kind) {
    case UCSD_OPERATION_LOCK:
        return ucsd_strf(arena, "%s (%s lock of %s) on %s", operation->call,
                         operation->is_exclusive ? "exclusive" : "shared",
                         operation->peer == UCSD_WILDCARD ? "all ranks"
                                                          : describe_peer(operation->peer, arena),
                         comm);
    case UCSD_OPERATION_SEND:
    case UCSD_OPERATION_RECEIVE:
        return ucsd_strf(
            arena, "%s %s %s, %s, on %s", operation->call,
            operation->kind == UCSD_OPERATION_SEND ? "to" : "from",
            describe_peer(operation->peer, arena),
            operation->tag < 0 ? "any tag" : ucsd_strf(arena, "tag %d", operation->tag), comm);
    case UCSD_OPERATION_MEETING:
    case UCSD_OPERATION_COLLECTIVE:
        return ucsd_strf(
            arena, "%s%s%s on %s", operation->call,
            operation->number > 0 ? ucsd_strf(arena, " #%lu", operation->number) : "",
            operation->peer >= 0 ? ucsd_strf(arena, " (root %d)", operation->peer) : "", comm);
    default:
        return operation->call;
    }
}

const char *ucsd_wait_describe(const ucsd_wait_t *wait, ucsd_arena_t *arena)
{
    ucsd_list_t parts = {0};
    bool is_own = false; /* the operations are the call itself, not requests */
    size_t awaited = 0;

    for (size_t i = 0; i < wait->count; i++) {
        const ucsd_operation_t *operation = &wait->operations[i];

        if (operation->is_awaited && awaited++ < DESCRIBED_MAX) {
            is_own = strcmp(operation->call, wait->call) == 0;
            ucsd_list_add(&parts, arena, describe_operation(operation, arena));
        }
    }
    if (awaited > DESCRIBED_MAX) {
        ucsd_list_add(&parts, arena, ucsd_strf(arena, "%zu more", awaited - DESCRIBED_MAX));
    }

    const char *list =
        ucsd_list_join(&parts, arena, wait->until == UCSD_UNTIL_ANY ? " or " : " and ");
    return awaited == 0 ? wait->call
           : is_own     ? list
                        : ucsd_strf(arena, "%s for %s", wait->call, list);
}
