#include "capture/probes/sockets.h"

#include "base/text.h"
#include "capture/proc.h"
#include "util/files.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>

/* A busy network loses a packet or two. Three in a row take the kernel at least 1.4 s. */
#define UNANSWERED_MIN 3

/* The columns of /proc/net/tcp, split at colons too. */
enum {
    LOCAL_PORT = 2,
    PEER_ADDRESS,
    PEER_PORT,
    STATE,
    RETRANSMISSIONS = 10,
    PROBES = 12,
    INODE,
    COLUMN_COUNT
};

static const char *parse_address(ucsd_arena_t *arena, const char *hex)
{
    const size_t word_length = 8;
    struct in6_addr address = {0};
    size_t words = UCSD_MIN(strlen(hex) / word_length, UCSD_COUNT(address.s6_addr32));
    char *text = UCSD_NEW_ARRAY(arena, char, INET6_ADDRSTRLEN);

    for (size_t i = 0; i < words; i++) {
        address.s6_addr32[i] =
            (uint32_t)strtoul(ucsd_strf(arena, "%.8s", hex + i * word_length), NULL, 16);
    }
    if (words == 1 || IN6_IS_ADDR_V4MAPPED(&address)) {
        return inet_ntop(AF_INET, &address.s6_addr32[words - 1], text, INET6_ADDRSTRLEN);
    }
    return inet_ntop(AF_INET6, &address, text, INET6_ADDRSTRLEN);
}

static void add_socket(ucsd_socket_table_t *table, ucsd_arena_t *arena, char *line)
{
    char *columns[COLUMN_COUNT];
    char *rest = NULL;

    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if ((columns[i] = strtok_r(i == 0 ? line : NULL, " :", &rest)) == NULL) {
            return;
        }
    }

    /* A peer that does not read answers the probes of its window, so those do not add up. */
    unsigned long unanswered =
        UCSD_MAX(strtoul(columns[RETRANSMISSIONS], NULL, 16), strtoul(columns[PROBES], NULL, 10));
    bool is_listening = strtoul(columns[STATE], NULL, 16) == TCP_LISTEN;
    const char *key = ucsd_strf(arena, "socket:[%s]", columns[INODE]);
    ucsd_socket_t *socket = UCSD_NEW(arena, ucsd_socket_t);

    *socket = (ucsd_socket_t){(unsigned)strtoul(columns[LOCAL_PORT], NULL, 16),
                              parse_address(arena, columns[PEER_ADDRESS]), (unsigned)unanswered,
                              (unsigned)strtoul(columns[PEER_PORT], NULL, 16)};
    *ucsd_table_named_slot(is_listening ? &table->listening : &table->connected, arena, key) =
        socket;
    if (!is_listening && unanswered >= UNANSWERED_MIN) {
        *ucsd_table_named_slot(&table->stalled, arena, key) = socket;
    }
}

ucsd_socket_table_t ucsd_sockets_read(ucsd_arena_t *arena, pid_t pid)
{
    static const char *const files[] = {"tcp", "tcp6"};
    ucsd_socket_table_t table = {0};

    /* For each file the kernel walks its whole table: milliseconds, even if it is empty. */
    const char *counts = ucsd_file_text(arena, ucsd_strf(arena, "/proc/%d/net/sockstat6", pid));
    size_t file_count = strstr(counts ?: "", "TCP6: inuse 0\n") != NULL ? 1 : UCSD_COUNT(files);

    for (size_t i = 0; i < file_count; i++) {
        const char *path = ucsd_strf(arena, "/proc/%d/net/%s", pid, files[i]);
        ucsd_list_t lines = ucsd_list_split(ucsd_file_text(arena, path), arena, "\n");

        UCSD_FOR_EACH (char, line, &lines) {
            add_socket(&table, arena, line);
        }
    }
    return table;
}

ucsd_list_t ucsd_sockets_of(ucsd_arena_t *arena, const ucsd_table_t *sockets, pid_t pid)
{
    DIR *folder = sockets->count > 0 ? opendir(ucsd_strf(arena, "/proc/%d/fd", pid)) : NULL;
    ucsd_list_t found = {0};

    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        const char *target = ucsd_proc_link(arena, pid, ucsd_strf(arena, "fd/%s", entry->d_name));
        const ucsd_socket_t *socket = ucsd_table_find_named(sockets, target ?: "");

        if (socket != NULL) {
            ucsd_list_add(&found, arena, socket);
        }
    }
    if (folder != NULL) {
        closedir(folder);
    }
    return found;
}

static void add_address(ucsd_list_t *list, ucsd_arena_t *arena, const struct sockaddr *address)
{
    char text[NI_MAXHOST];

    if (address != NULL && (address->sa_family == AF_INET || address->sa_family == AF_INET6) &&
        getnameinfo(address, sizeof(struct sockaddr_in6), text, sizeof(text), NULL, 0,
                    NI_NUMERICHOST) == 0) {
        ucsd_list_add(list, arena, ucsd_strf(arena, "%.*s", (int)strcspn(text, "%"), text));
    }
}

ucsd_list_t ucsd_own_addresses(ucsd_arena_t *arena)
{
    ucsd_list_t addresses = {0};
    struct ifaddrs *interfaces;

    if (getifaddrs(&interfaces) == 0) {
        for (const struct ifaddrs *at = interfaces; at != NULL; at = at->ifa_next) {
            add_address(&addresses, arena, at->ifa_addr);
        }
        freeifaddrs(interfaces);
    }
    return addresses;
}

ucsd_list_t ucsd_host_addresses(ucsd_arena_t *arena, const char *name)
{
    ucsd_list_t addresses = {0};
    struct addrinfo *found;

    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) == 0) {
        for (const struct addrinfo *at = found; at != NULL; at = at->ai_next) {
            add_address(&addresses, arena, at->ai_addr);
        }
        freeaddrinfo(found);
    }
    return addresses;
}
