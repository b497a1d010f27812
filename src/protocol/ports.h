/* RDMA ports in sysfs. The library notes their counters at its start, and the reporter compares. */
#ifndef UCSD_PROTOCOL_PORTS_H
#define UCSD_PROTOCOL_PORTS_H

#include "base/compiler.h"

#include <netinet/in.h>

#define UCSD_PORTS_MAX      16
#define UCSD_PORT_NAME_SIZE 64
#define UCSD_NOT_COUNTED    UINT64_MAX

/* The names are the keys in JSON, in the order of the enumeration. */
#define UCSD_COUNTER_NAMES "link_downs", "timeouts", "gaps", "damaged", "discarded"
typedef enum {
    UCSD_COUNTER_LINK_DOWNS,
    UCSD_COUNTER_TIMEOUTS, /* a packet had no acknowledgement, and was sent again */
    UCSD_COUNTER_GAPS,     /* the receiver said that one was missing */
    UCSD_COUNTER_DAMAGED,
    UCSD_COUNTER_DISCARDED,
    UCSD_COUNTER_COUNT
} ucsd_counter_t;

typedef struct {
    char name[UCSD_PORT_NAME_SIZE]; /* as UCX has it: "mlx5_0:1" */
    uint64_t counts[UCSD_COUNTER_COUNT];
    bool was_read; /* else there was no time, and it may not even have been active */
} ucsd_port_counts_t;

/** The ports that UCX could use when it started, with what they had counted by then. */
typedef struct {
    size_t count;
    ucsd_port_counts_t ports[UCSD_PORTS_MAX];
} ucsd_port_baseline_t;

/** A port's address is this and a number, or a GID as ucsd_gid_format() writes it. */
#define UCSD_LID_PREFIX "LID "

/** As an IPv6 address, or as the IPv4 address that it stands for. */
void ucsd_gid_format(const struct in6_addr *gid, char text[INET6_ADDRSTRLEN]);

void ucsd_for_each_port(void (*visit)(const char *port, void *arg), void *arg);

/** The first line of a file in the port's folder. False, with empty text, if there is none. */
bool ucsd_port_read(const char *port, const char *file, char *text, size_t size);

/** The totals since the driver was loaded, under whichever names it has for them. */
void ucsd_port_read_counts(const char *port, uint64_t counts[UCSD_COUNTER_COUNT]);

/** @a allowed is the value of UCX_NET_DEVICES, or NULL. */
void ucsd_port_baseline_take(ucsd_port_baseline_t *baseline, const char *allowed);

#endif
