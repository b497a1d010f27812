#include "ucx/endpoint.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/socket.h>

/* Copy what stands between @a before and any of @a stops, unless something is known already. */
static void extract(const char *message, const char *before, const char *stops, char *value,
                    size_t size)
{
    const char *start = strstr(message, before);

    if (start != NULL && value[0] == '\0') {
        start += strlen(before);
        ucsd_format(value, size, "%.*s", (int)strcspn(start, stops), start);
    }
}

static bool format_address(const struct sockaddr *address, bool with_port, char *text, size_t size)
{
    char host[INET6_ADDRSTRLEN + 16];
    char port[8];

    if (address == NULL || (address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
        getnameinfo(address, sizeof(struct sockaddr_in6), host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return false;
    }
    if (!with_port) {
        ucsd_format(text, size, "%s", host);
    } else {
        ucsd_format(text, size, address->sa_family == AF_INET ? "%s:%s" : "[%s]:%s", host, port);
    }
    return true;
}

static void find_device(const struct sockaddr *local, ucsd_endpoint_t *endpoint)
{
    struct ifaddrs *interfaces;
    char wanted[sizeof(endpoint->local)];
    char found[sizeof(endpoint->local)];

    if (!format_address(local, false, wanted, sizeof(wanted)) || getifaddrs(&interfaces) != 0) {
        return;
    }
    for (const struct ifaddrs *at = interfaces; at != NULL; at = at->ifa_next) {
        if (format_address(at->ifa_addr, false, found, sizeof(found)) &&
            strcmp(found, wanted) == 0) {
            ucsd_format(endpoint->device, sizeof(endpoint->device), "%s", at->ifa_name);
        }
    }
    freeifaddrs(interfaces);
}

static void ask_socket(int fd, ucsd_endpoint_t *endpoint)
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof(storage);

    if (getsockname(fd, address, &size) != 0) {
        return;
    }
    format_address(address, true, endpoint->local, sizeof(endpoint->local));
    find_device(address, endpoint);

    /* getpeername() forgets the peer of a connection that was reset; this does not. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, address, &size) == 0) {
        format_address(address, true, endpoint->peer, sizeof(endpoint->peer));
    }
}

/* A socket that never connected has no address. Connecting a UDP one sends nothing, but routes. */
static void find_device_by_route(ucsd_endpoint_t *endpoint)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = 1};
    socklen_t size = sizeof(address);
    char host[INET_ADDRSTRLEN] = "";

    extract(endpoint->peer, "", ":", host, sizeof(host));
    if (endpoint->device[0] != '\0' || inet_pton(AF_INET, host, &address.sin_addr) != 1) {
        return;
    }

    UCSD_AUTO(ucsd_fd_cleanup) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, size) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
        find_device((struct sockaddr *)&address, endpoint);
    }
}

/* "tcp_ep 0x... (state=CONNECTED): recv(30) failed: ..." or "connect(fd=9, dest_addr=...)" */
static int socket_in(const char *message)
{
    char call[32] = "";
    uint64_t fd;

    extract(message, "(fd=", ",) ", call, sizeof(call));
    if (ucsd_starts_with(message, "tcp_ep ")) {
        extract(message, "): ", " ", call, sizeof(call));
    }

    const char *digits = strchr(call, '(') != NULL ? strchr(call, '(') + 1 : call;
    return ucsd_parse_number(&digits, 10, &fd) && fd <= INT_MAX ? (int)fd : -1;
}

void ucsd_failure_learn(ucsd_failure_t *failure, const char *message)
{
    ucsd_endpoint_t *endpoint = &failure->endpoint;
    int fd = socket_in(message);
    char lane[128] = "";

    if (fd >= 0 || ucsd_starts_with(message, "tcp_ep ")) {
        ucsd_format(endpoint->transport, sizeof(endpoint->transport), "tcp");
        ask_socket(fd, endpoint);
    }
    extract(message, "dest_addr=", ")", endpoint->peer, sizeof(endpoint->peer));

    /* "ep 0x...: error 'Endpoint timeout' on tcp/eth0 will not be handled ..." */
    extract(message, "' on ", " ", lane, sizeof(lane));
    if (ucsd_starts_with(message, "error '")) { /* UCX 1.10: "... for ep 0x... - tcp/eth0 ..." */
        extract(message, " - ", " ", lane, sizeof(lane));
    }
    if (strchr(lane, '/') != NULL) {
        extract(lane, "", "/", endpoint->transport, sizeof(endpoint->transport));
        extract(lane, "/", "", endpoint->device, sizeof(endpoint->device));
    }
    find_device_by_route(endpoint);
    extract(message, "error '", "'", failure->error, sizeof(failure->error));
    extract(message, "failed: ", "\n", failure->error, sizeof(failure->error));
    extract(message, "", "\n", failure->error, sizeof(failure->error));
}

/* A RoCE peer has a GID, which is its IP address. An InfiniBand peer has a LID, and seldom both. */
static void learn_rdma_peer(ucsd_endpoint_t *endpoint, const char *message)
{
    char text[INET6_ADDRSTRLEN] = "";
    char lid[8] = "";
    struct in6_addr gid;

    extract(message, " dgid=", " ]", text, sizeof(text));
    extract(message, " dgid ", " ]", text, sizeof(text));
    extract(message, " dlid=", " ]", lid, sizeof(lid));
    extract(message, " rlid ", " ]", lid, sizeof(lid));
    if (inet_pton(AF_INET6, text, &gid) == 1 && !IN6_IS_ADDR_UNSPECIFIED(&gid)) {
        ucsd_gid_format(&gid, endpoint->peer);
    } else if (lid[0] != '\0' && strcmp(lid, "0") != 0) {
        ucsd_format(endpoint->peer, sizeof(endpoint->peer), UCSD_LID_PREFIX "%s", lid);
    }
}

static void end_at(char *text, const char *rest)
{
    char *found = strstr(text, rest);

    if (found != NULL) {
        *found = '\0';
    }
}

/* "Remote access error on mlx5_0:1/IB (synd 0x13 ...)\nDCI QP 0x1d wqe[3]: ..." */
static const char *learn_from_mlx5(ucsd_failure_t *failure, const char *message)
{
    extract(message, " on ", "/ ", failure->endpoint.device, sizeof(failure->endpoint.device));
    end_at(failure->error, " on ");
    return strstr(message, "\nDCI QP") != NULL  ? "dc_mlx5"
           : strstr(message, "\nUD QP") != NULL ? "ud_mlx5"
           : strstr(message, "\nRC QP") != NULL ? "rc_mlx5"
                                                : "";
}

void ucsd_failure_learn_completion(ucsd_failure_t *failure, const char *message)
{
    static const char verbs_start[] = "send completion with error: ";
    ucsd_endpoint_t *endpoint = &failure->endpoint;
    bool is_of_verbs = ucsd_starts_with(message, verbs_start);
    const char *transport = "";

    failure->error[0] = '\0';
    extract(message, is_of_verbs ? verbs_start : "", "\n", failure->error, sizeof(failure->error));
    if (is_of_verbs) {
        transport = "rc_verbs";
        end_at(failure->error, " [qpn ");
        end_at(failure->error, " qpn ");
    } else if (strstr(message, " (synd ") != NULL) {
        transport = learn_from_mlx5(failure, message);
    } else if (ucsd_starts_with(message, "process_vm_")) {
        transport = "cma";
    }
    extract(transport, "", "", endpoint->transport, sizeof(endpoint->transport));
    learn_rdma_peer(endpoint, message);
}
