#include "protocol/ports.h"

#include "base/sys.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <dirent.h>

#define DEVICES   "/sys/class/infiniband"
#define PATH_SIZE 256

/* On real adapters a read may be a command to the firmware, and all ranks start at once. */
#define BASELINE_BUDGET 5

typedef struct {
    ucsd_port_baseline_t *baseline;
    const char *allowed;
    ucsd_time_t deadline; /* 0 until the first port has been read */
} survey_t;

/* First as mlx5 and the InfiniBand standard have them, then as Soft-RoCE does. */
static const char *const counter_files[UCSD_COUNTER_COUNT][2] = {
    [UCSD_COUNTER_LINK_DOWNS] = {"counters/link_downed", "hw_counters/link_downed"},
    [UCSD_COUNTER_TIMEOUTS] = {"hw_counters/local_ack_timeout_err",
                               "hw_counters/completer_retry_err"},
    [UCSD_COUNTER_GAPS] = {"hw_counters/packet_seq_err", "hw_counters/rcvd_seq_err"},
    [UCSD_COUNTER_DAMAGED] = {"counters/port_rcv_errors"},
    [UCSD_COUNTER_DISCARDED] = {"counters/port_xmit_discards"},
};

void ucsd_gid_format(const struct in6_addr *gid, char text[INET6_ADDRSTRLEN])
{
    if (IN6_IS_ADDR_V4MAPPED(gid)) {
        inet_ntop(AF_INET, &gid->s6_addr32[3], text, INET6_ADDRSTRLEN);
    } else {
        inet_ntop(AF_INET6, gid, text, INET6_ADDRSTRLEN);
    }
}

static void folder_cleanup(DIR **folder)
{
    if (*folder != NULL) {
        closedir(*folder);
    }
}

static const char *next_name(DIR *folder)
{
    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] != '.') {
            return entry->d_name;
        }
    }
    return NULL;
}

void ucsd_for_each_port(void (*visit)(const char *port, void *arg), void *arg)
{
    UCSD_AUTO(folder_cleanup) DIR *devices = opendir(DEVICES);
    char port[UCSD_PORT_NAME_SIZE];
    char path[PATH_SIZE];

    for (const char *device; (device = next_name(devices)) != NULL;) {
        ucsd_format(path, sizeof(path), DEVICES "/%s/ports", device);
        UCSD_AUTO(folder_cleanup) DIR *numbers = opendir(path);

        for (const char *number; (number = next_name(numbers)) != NULL;) {
            if (ucsd_format(port, sizeof(port), "%s:%s", device, number)) {
                visit(port, arg);
            }
        }
    }
}

bool ucsd_port_read(const char *port, const char *file, char *text, size_t size)
{
    const char *colon = strrchr(port, ':');
    char path[PATH_SIZE];

    text[0] = '\0';
    if (colon == NULL || !ucsd_format(path, sizeof(path), DEVICES "/%.*s/ports/%s/%s",
                                      (int)(colon - port), port, colon + 1, file)) {
        return false;
    }

    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_open(path);
    text[ucsd_read_all(fd, text, size - 1)] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return text[0] != '\0';
}

/* Where a device cannot count, its file may say "N/A". */
static uint64_t read_count(const char *port, const char *file)
{
    char text[32];
    const char *digits = text;
    uint64_t count;

    return file != NULL && ucsd_port_read(port, file, text, sizeof(text)) &&
                   ucsd_parse_number(&digits, 10, &count)
               ? count
               : UCSD_NOT_COUNTED;
}

void ucsd_port_read_counts(const char *port, uint64_t counts[UCSD_COUNTER_COUNT])
{
    for (size_t i = 0; i < UCSD_COUNTER_COUNT; i++) {
        counts[i] = read_count(port, counter_files[i][0]);
        if (counts[i] == UCSD_NOT_COUNTED) {
            counts[i] = read_count(port, counter_files[i][1]);
        }
    }
}

/* Only a plain list of names rules anything out. */
static bool may_be_used(const char *port, const char *allowed)
{
    char device[UCSD_PORT_NAME_SIZE];

    ucsd_format(device, sizeof(device), "%.*s", (int)strcspn(port, ":"), port);
    return allowed == NULL || allowed[strcspn(allowed, "^*?[")] != '\0' ||
           strstr(allowed, "all") != NULL || strstr(allowed, device) != NULL;
}

static void add_to_baseline(const char *port, void *arg)
{
    survey_t *survey = arg;
    ucsd_port_baseline_t *baseline = survey->baseline;
    ucsd_time_t now = ucsd_now();
    bool has_time = survey->deadline == 0 || now < survey->deadline;
    char state[32];

    if (baseline->count == UCSD_PORTS_MAX || !may_be_used(port, survey->allowed)) {
        return;
    }
    survey->deadline = survey->deadline ?: now + BASELINE_BUDGET;
    if (has_time &&
        !(ucsd_port_read(port, "state", state, sizeof(state)) && strstr(state, "ACTIVE") != NULL)) {
        return;
    }

    ucsd_port_counts_t *counts = &baseline->ports[baseline->count++];
    ucsd_format(counts->name, sizeof(counts->name), "%s", port);
    counts->was_read = has_time;
    if (has_time) {
        ucsd_port_read_counts(port, counts->counts);
    }
}

void ucsd_port_baseline_take(ucsd_port_baseline_t *baseline, const char *allowed)
{
    ucsd_for_each_port(add_to_baseline, &(survey_t){baseline, allowed, 0});
}
