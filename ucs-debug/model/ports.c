#include "model/ports.h"

#include "base/text.h"

bool ucsd_endpoint_is_rdma(const ucsd_endpoint_t *endpoint)
{
    static const char *const transports[] = {"rc_", "dc_", "ud", "srd", "verbs", NULL};

    return endpoint != NULL && ucsd_starts_with_one_of(endpoint->transport, transports);
}

bool ucsd_port_is_down(const ucsd_port_t *port)
{
    return !ucsd_starts_with(port->state, "ACTIVE");
}

bool ucsd_port_is_disabled(const ucsd_port_t *port)
{
    return strcmp(port->physical_state ?: "", "Disabled") == 0;
}

uint64_t ucsd_port_link_downs(const ucsd_port_t *port)
{
    uint64_t count = port->counts[UCSD_COUNTER_LINK_DOWNS];

    return count != UCSD_NOT_COUNTED ? count : 0;
}

const char *ucsd_port_describe_state(const ucsd_port_t *port, ucsd_arena_t *arena)
{
    if (!ucsd_port_is_down(port) || port->physical_state == NULL) {
        return port->state;
    }

    const char *meaning = "";
    if (strcmp(port->physical_state, "Polling") == 0) {
        meaning = ": no signal from the other end";
    } else if (strcmp(port->state, "INIT") == 0) {
        meaning = ": no subnet manager has set it up";
    }
    return ucsd_strf(arena, "%s (%s%s)", port->state, port->physical_state, meaning);
}

const char *ucsd_port_describe_counts(const ucsd_port_t *port, ucsd_arena_t *arena)
{
    static const char *const nouns[UCSD_COUNTER_COUNT][2] = {
        [UCSD_COUNTER_LINK_DOWNS] = {"loss of the link", "losses of the link"},
        [UCSD_COUNTER_TIMEOUTS] = {"time-out", "time-outs"},
        [UCSD_COUNTER_GAPS] = {"gap in a sequence", "gaps in a sequence"},
        [UCSD_COUNTER_DAMAGED] = {"damaged packet", "damaged packets"},
        [UCSD_COUNTER_DISCARDED] = {"discarded packet", "discarded packets"},
    };
    ucsd_list_t parts = {0};

    for (size_t i = 0; i < UCSD_COUNTER_COUNT; i++) {
        uint64_t count = port->counts[i];

        if (count != 0 && count != UCSD_NOT_COUNTED) {
            ucsd_list_add(&parts, arena, ucsd_strf(arena, "%lu %s", count, nouns[i][count > 1]));
        }
    }
    return parts.count > 0 ? ucsd_list_join(&parts, arena, ", ") : NULL;
}
