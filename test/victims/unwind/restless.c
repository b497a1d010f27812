/*
 * Keeps entering one kind of call, argv[1], until its input ends, so that a stop often meets it
 * running on its way into the call or in the middle of a transfer. Every result is checked.
 */
#include "../check.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS (1 << 18)
#define SIZE  ((ssize_t)sizeof(pattern))

static uint32_t pattern[WORDS];
static uint32_t received[WORDS];
static const char *mode;

static int is(const char *name)
{
    return strcmp(mode, name) == 0;
}

/* The other end, in a process that nobody reads. It checks that no byte is lost or repeated. */
static void be_peer(int fd)
{
    ssize_t count;

    if (has(mode, "recv")) {
        while (send(fd, pattern, SIZE, MSG_NOSIGNAL) == SIZE) {
        }
        _exit(0);
    }
    for (ssize_t at = 0; (count = read(fd, received, SIZE - at)) > 0; at = (at + count) % SIZE) {
        CHECK(memcmp(received, (char *)pattern + at, count) == 0);
    }
    _exit(0);
}

static int connect_to_peer(void)
{
    int ends[2];

    CHECK((has(mode, "write") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
    if (fork() == 0) {
        close(ends[1]);
        be_peer(ends[0]);
    }
    close(ends[0]);
    return ends[1];
}

static void make_call(int fd)
{
    char *buffer = has(mode, "recv") ? (char *)received : (char *)pattern;
    struct iovec parts[] = {{buffer, 100000}, {buffer + 100000, SIZE - 100000}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    struct epoll_event event;

    if (is("epoll_wait")) {
        CHECK(epoll_wait(fd, &event, 1, 1) == 0);
    } else if (is("getrandom")) {
        CHECK(getrandom(received, SIZE, 0) == SIZE);
    } else if (is("read")) {
        CHECK(read(fd, received, SIZE) == SIZE);
    } else if (is("write")) {
        CHECK(write(fd, pattern, SIZE) == SIZE);
    } else if (is("writev")) {
        CHECK(writev(fd, parts, 2) == SIZE);
    } else if (is("sendmsg")) {
        CHECK(sendmsg(fd, &message, 0) == SIZE);
    } else {
        memset(received, 0, SIZE);
        CHECK((is("recv") ? recv(fd, received, SIZE, MSG_WAITALL)
                          : recvmsg(fd, &message, MSG_WAITALL)) == SIZE);
        CHECK(memcmp(received, pattern, SIZE) == 0);
    }
}

int main(int argc, char **argv)
{
    int status = 0;

    CHECK(argc == 2);
    mode = argv[1];
    for (uint32_t i = 0; i < WORDS; i++) {
        pattern[i] = i;
    }

    int fd = is("epoll_wait")                ? epoll_create1(0)
             : is("read") || is("getrandom") ? open("/dev/urandom", O_RDONLY)
                                             : connect_to_peer();
    printf("ready\n");
    fflush(stdout);
    for (unsigned round = 0; poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) == 0; round++) {
        for (volatile unsigned work = 0; work < round % 16 * 20000; work++) {
        }
        make_call(fd);
    }
    close(fd);
    wait(&status);
    CHECK(status == 0);
    printf("undisturbed\n");
    return 0;
}
