#include "capture/probes/rdma.h"

#include "capture/proc.h"
#include "capture/processes.h"
#include "util/files.h"

#include <arpa/inet.h>
#include <dirent.h>

/* A table may have hundreds of places, of which the first few are used. */
#define GIDS_MAX     64
#define LID_BITS_MAX 7
#define LID_MAX      0xbfff /* higher ones are for multicast, or mean that there is none */

typedef struct {
    ucsd_arena_t *arena;
    ucsd_list_t ports;
} listing_t;

/* "ACTIVE" of "4: ACTIVE" */
static const char *read_state(ucsd_arena_t *arena, const char *port, const char *file)
{
    char text[64];

    return ucsd_port_read(port, file, text, sizeof(text))
               ? ucsd_keep(arena, text + strspn(text, "0123456789: "))
               : NULL;
}

static unsigned long read_number(const char *port, const char *file)
{
    char text[32];

    ucsd_port_read(port, file, text, sizeof(text));
    return strtoul(text, NULL, 0);
}

static void add_addresses(ucsd_port_t *port, ucsd_arena_t *arena)
{
    unsigned long lid = read_number(port->name, "lid");
    unsigned long lid_bits = read_number(port->name, "lid_mask_count");
    char text[INET6_ADDRSTRLEN];
    struct in6_addr gid;

    for (unsigned long i = 0; lid != 0 && lid <= LID_MAX && i < UCSD_BIT(lid_bits & LID_BITS_MAX);
         i++) {
        ucsd_list_add(&port->addresses, arena, ucsd_strf(arena, UCSD_LID_PREFIX "%lu", lid + i));
    }
    for (int i = 0; i < GIDS_MAX; i++) {
        /* InfiniBand shows a free place as the subnet's prefix alone. */
        if (!ucsd_port_read(port->name, ucsd_strf(arena, "gids/%d", i), text, sizeof(text)) ||
            inet_pton(AF_INET6, text, &gid) != 1 || (gid.s6_addr32[2] | gid.s6_addr32[3]) == 0) {
            continue;
        }
        ucsd_gid_format(&gid, text);
        if (!ucsd_list_has(&port->addresses, text)) {
            ucsd_list_add(&port->addresses, arena, ucsd_keep(arena, text));
        }
    }
}

static ucsd_port_t *read_port(ucsd_arena_t *arena, const char *name)
{
    const char *state = read_state(arena, name, "state");

    if (state == NULL) {
        return NULL;
    }

    ucsd_port_t *port = UCSD_NEW(arena, ucsd_port_t);
    *port = (ucsd_port_t){.name = ucsd_keep(arena, name),
                          .state = state,
                          .physical_state = read_state(arena, name, "phys_state")};
    for (size_t i = 0; i < UCSD_COUNTER_COUNT; i++) {
        port->counts[i] = UCSD_NOT_COUNTED;
    }
    add_addresses(port, arena);
    return port;
}

static void list_port(const char *name, void *arg)
{
    listing_t *listing = arg;
    const ucsd_port_t *port = read_port(listing->arena, name);

    if (port != NULL) {
        ucsd_list_add(&listing->ports, listing->arena, port);
    }
}

/* False if the process does not show its descriptors. */
static bool find_open_devices(ucsd_arena_t *arena, pid_t pid, ucsd_list_t *devices_p)
{
    DIR *folder = opendir(ucsd_strf(arena, "/proc/%d/fd", pid));

    if (folder == NULL) {
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const char *target = ucsd_proc_link(arena, pid, ucsd_strf(arena, "fd/%s", entry->d_name));

        if (target != NULL && strstr(target, "/infiniband/uverbs") != NULL) {
            const char *device =
                ucsd_file_text(arena, ucsd_strf(arena, "/sys/class/infiniband_verbs/%s/ibdev",
                                                ucsd_basename(target)));

            ucsd_list_add(devices_p, arena,
                          ucsd_strf(arena, "%.*s", (int)strcspn(device ?: "", "\n"), device ?: ""));
        }
    }
    closedir(folder);
    return true;
}

static bool is_of_one_of(const char *port, const ucsd_list_t *devices)
{
    UCSD_FOR_EACH (const char, device, devices) {
        if (ucsd_starts_with(port, device) && port[strlen(device)] == ':') {
            return true;
        }
    }
    return false;
}

ucsd_rdma_node_t *ucsd_rdma_node_read(ucsd_arena_t *arena, const ucsd_list_t *ranks)
{
    listing_t listing = {.arena = arena};

    ucsd_for_each_port(list_port, &listing);
    if (listing.ports.count == 0) {
        return NULL;
    }

    ucsd_rdma_node_t *node = UCSD_NEW(arena, ucsd_rdma_node_t);
    node->ports = listing.ports;
    UCSD_FOR_EACH (const ucsd_process_t, rank, ranks) {
        UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};
        ucsd_list_t devices = {0};
        bool is_known = find_open_devices(&scratch, rank->identity.pid, &devices);

        if (is_known && devices.count == 0) {
            ucsd_rank_set_add(&node->detached, arena, rank->identity.rank);
        }
        UCSD_FOR_EACH (ucsd_port_t, port, &node->ports) {
            if (!is_known || is_of_one_of(port->name, &devices)) {
                ucsd_rank_set_add(&port->ranks, arena, rank->identity.rank);
            }
        }
    }
    return node;
}

/* The counters run from the loading of the driver, and someone may reset them. */
static void count_since(ucsd_port_t *port, const uint64_t *at_start)
{
    ucsd_port_read_counts(port->name, port->counts);
    for (size_t i = 0; i < UCSD_COUNTER_COUNT; i++) {
        bool is_known = port->counts[i] != UCSD_NOT_COUNTED && port->counts[i] >= at_start[i];

        port->counts[i] = is_known ? port->counts[i] - at_start[i] : UCSD_NOT_COUNTED;
    }
}

static int weight_of_trouble(const ucsd_port_t *port)
{
    uint64_t timeouts = port->counts[UCSD_COUNTER_TIMEOUTS];

    if (ucsd_port_is_down(port)) {
        return 2;
    }
    return timeouts != 0 && timeouts != UCSD_NOT_COUNTED;
}

/* The one that UCX names. Else, of those that the rank uses, the only one or the only ailing one.
 */
static ucsd_port_t *choose_port(ucsd_record_t *record, const ucsd_port_baseline_t *at_start)
{
    const char *named = record->endpoint->device;
    ucsd_list_t devices = {0};
    ucsd_port_t *chosen = NULL;
    int greatest = -1;
    bool knows_devices = true;

    /* Some messages name a device without its port. */
    if (named[0] != '\0') {
        ucsd_list_add(&devices, &record->arena, named);
    } else {
        knows_devices = find_open_devices(&record->arena, record->identity.pid, &devices);
    }
    for (size_t i = 0; i < UCSD_MIN(at_start->count, (size_t)UCSD_PORTS_MAX); i++) {
        const ucsd_port_counts_t *start = &at_start->ports[i];
        bool is_candidate = !knows_devices || strcmp(start->name, named) == 0 ||
                            is_of_one_of(start->name, &devices);
        ucsd_port_t *port = is_candidate ? read_port(&record->arena, start->name) : NULL;

        if (port == NULL) {
            continue;
        }
        if (start->was_read) {
            count_since(port, start->counts);
        }

        int weight = start->was_read ? weight_of_trouble(port) : 0;
        if (weight >= greatest) {
            chosen = weight > greatest ? port : NULL;
            greatest = weight;
        }
    }
    return chosen ?: read_port(&record->arena, named);
}

void ucsd_rdma_add_port(ucsd_record_t *record, const ucsd_port_baseline_t *at_start)
{
    ucsd_arena_t *arena = &record->arena;
    ucsd_port_t *port =
        ucsd_endpoint_is_rdma(record->endpoint) ? choose_port(record, at_start) : NULL;

    if (port == NULL) {
        return;
    }

    ucsd_endpoint_t *endpoint = UCSD_NEW(arena, ucsd_endpoint_t);
    *endpoint = *record->endpoint;
    ucsd_format(endpoint->device, sizeof(endpoint->device), "%s", port->name);
    ucsd_rank_set_add(&port->ranks, arena, record->identity.rank);
    record->endpoint = endpoint;
    record->port = port;

    const char *counts = ucsd_port_describe_counts(port, arena);
    ucsd_list_add(&record->clues, arena,
                  ucsd_strf(arena, "Its port %s is %s%s%s.", port->name,
                            ucsd_port_describe_state(port, arena),
                            counts != NULL ? "; during the job it has counted " : "",
                            counts ?: ""));
}
