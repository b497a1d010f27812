#include "model/waits.h"

#include "util/list.h"

#include <string.h>

#define DESCRIBED_MAX 3

static const char *describe_peer(int peer, ucsd_arena_t *arena)
{
    return peer == UCSD_WILDCARD  ? "any rank"
           : peer == UCSD_NO_PEER ? "an unknown rank"
                                  : ucsd_strf(arena, "rank %d", peer);
}

static const char *describe_operation(const ucsd_operation_t *operation, ucsd_arena_t *arena)
{
    const char *comm = operation->comm_name ?: "an unknown communicator";

    switch (operation->kind) {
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
