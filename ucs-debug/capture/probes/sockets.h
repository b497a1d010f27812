/* A process's TCP sockets, and this node's addresses. */
#ifndef UCSD_CAPTURE_PROBES_SOCKETS_H
#define UCSD_CAPTURE_PROBES_SOCKETS_H

#include "util/list.h"
#include "util/table.h"

#include <sys/types.h>

/** What the kernel lists for the network namespace of one process. */
typedef struct {
    ucsd_table_t listening; /* ucsd_socket_t, by inode */
    ucsd_table_t stalled;
    ucsd_table_t connected; /* all that do not listen */
} ucsd_socket_table_t;

typedef struct {
    unsigned port;
    const char *peer;    /* an address, without the port */
    unsigned unanswered; /* retransmissions or probes in a row */
    unsigned peer_port;
} ucsd_socket_t;

ucsd_socket_table_t ucsd_sockets_read(ucsd_arena_t *arena, pid_t pid);

/** The ucsd_socket_t among @a sockets that @a pid has open. */
ucsd_list_t ucsd_sockets_of(ucsd_arena_t *arena, const ucsd_table_t *sockets, pid_t pid);

/** The numeric addresses of this node's interfaces, or of the host @a name. */
ucsd_list_t ucsd_own_addresses(ucsd_arena_t *arena);
ucsd_list_t ucsd_host_addresses(ucsd_arena_t *arena, const char *name);

#endif
