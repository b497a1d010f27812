#include "capture/workers.h"

#include "capture/probes/sockets.h"
#include "capture/proc.h"
#include "protocol/asks.h"
#include "protocol/torchrun.h"
#include "util/files.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>

double ucsd_worker_start(pid_t pid)
{
    return ucsd_is_worker(pid) ? ucsd_proc_start_time(pid) : 0;
}

typedef struct {
    ucsd_table_t idle_times; /* a ucsd_time_t for each connection, by its name in /proc/PID/fd */
    long store_port;
    ucsd_arena_t *arena;
} connections_t;

/* Workers poll torchrun's store, which is no progress. */
static void add_connection(connections_t *connections, const struct nlmsghdr *message)
{
    const struct inet_diag_msg *socket = NLMSG_DATA(message);
    int size = (int)(message->nlmsg_len - NLMSG_LENGTH(sizeof(*socket)));

    if (ntohs(socket->id.idiag_dport) == connections->store_port ||
        ntohs(socket->id.idiag_sport) == connections->store_port) {
        return;
    }
    for (const struct rtattr *part = (const void *)(socket + 1); RTA_OK(part, size);
         part = RTA_NEXT(part, size)) {
        if (part->rta_type == INET_DIAG_INFO) {
            ucsd_time_t *idle = UCSD_NEW(connections->arena, ucsd_time_t);
            const char *name = ucsd_strf(connections->arena, "socket:[%u]", socket->idiag_inode);
            struct tcp_info info = {0};

            memcpy(&info, RTA_DATA(part), UCSD_MIN(sizeof(info), (size_t)RTA_PAYLOAD(part)));
            *idle = UCSD_MIN(info.tcpi_last_data_recv, info.tcpi_last_data_sent);
            *ucsd_table_named_slot(&connections->idle_times, connections->arena, name) = idle;
        }
    }
}

static void list_connections(connections_t *connections, uint8_t family)
{
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {.header = {.nlmsg_len = sizeof(request),
                            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 .body = {.sdiag_family = family,
                          .sdiag_protocol = IPPROTO_TCP,
                          .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                          .idiag_states = 1 << TCP_ESTABLISHED}};
    UCSD_AUTO(ucsd_fd_cleanup)
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct nlmsghdr replies[2048];

    if (send(kernel, &request, sizeof(request), 0) < 0) {
        return;
    }
    for (ssize_t size; (size = recv(kernel, replies, sizeof(replies), MSG_DONTWAIT)) > 0;) {
        for (const struct nlmsghdr *message = replies; NLMSG_OK(message, (size_t)size);
             message = NLMSG_NEXT(message, size)) {
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY) {
                return;
            }
            add_connection(connections, message);
        }
    }
}

ucsd_time_t ucsd_worker_idle(const ucsd_process_t *process)
{
    static const char *const gpus[] = {"nvidiactl", "kfd", "renderD", NULL};
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *port = ucsd_environment_get(&process->environment, "MASTER_PORT");
    pid_t pid = process->identity.pid;
    ucsd_time_t least = UCSD_NEVER;

    if (port == NULL || !ucsd_is_worker(pid) || ucsd_process_has_loaded(pid, gpus)) {
        return UCSD_NEVER;
    }

    connections_t connections = {.store_port = strtol(port, NULL, 10), .arena = &arena};
    list_connections(&connections, AF_INET);
    list_connections(&connections, AF_INET6);

    ucsd_list_t own = ucsd_sockets_of(&arena, &connections.idle_times, pid);
    UCSD_FOR_EACH (const ucsd_time_t, idle, &own) {
        least = UCSD_MIN(least, UCSD_MIN(*idle, UCSD_IDLE_MAX));
    }
    return least;
}
