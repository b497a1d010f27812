/*
 * A thread in each kind of blocking call, which checks that the call ends as it should.
 * With "timed" the calls run into their time-outs; otherwise they wait until the input ends.
 */
#include "../check.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SECONDS      2
#define LARGE        (1 << 22)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static const struct timespec limit = {SECONDS, 0};
static char data[LARGE];
static int bell[2], pipe_out[2], socket_out[2], socket_in[2];
static int semaphores;

static int with_time_out(int fd)
{
    struct timeval time_out = {SECONDS, 0};

    CHECK(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &time_out, sizeof(time_out)) == 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &time_out, sizeof(time_out)) == 0);
    return fd;
}

static int silent_socket(void)
{
    int ends[2];

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    return with_time_out(ends[0]);
}

static sigset_t only(int signo)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signo);
    return set;
}

static void timed_epoll_wait(void)
{
    struct epoll_event events[64];

    CHECK(epoll_wait(epoll_create1(0), events, 64, SECONDS * 1000) == 0);
}

static void timed_read(void)
{
    char byte;

    CHECK(read(silent_socket(), &byte, 1) < 0 && errno == EAGAIN);
}

static void timed_send(void)
{
    CHECK(send(silent_socket(), data, LARGE, 0) > 0);
}

static void timed_accept(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = with_time_out(socket(AF_INET, SOCK_STREAM, 0));

    CHECK(bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 1) == 0);
    CHECK(accept(fd, NULL, NULL) < 0 && errno == EAGAIN);
}

static void timed_sigtimedwait(void)
{
    sigset_t set = only(SIGUSR2);

    CHECK(sigtimedwait(&set, NULL, &limit) < 0 && errno == EAGAIN);
}

static void timed_semtimedop(void)
{
    CHECK(syscall(SYS_semtimedop, semaphores, &(struct sembuf){0, -1, 0}, 1, &limit) < 0 &&
          errno == EAGAIN);
}

static void timed_io_getevents(void)
{
    aio_context_t context = 0;
    struct io_event event;

    CHECK(syscall(SYS_io_setup, 1, &context) == 0);
    CHECK(syscall(SYS_io_getevents, context, 1, 1, &event, &limit) == 0);
}

static void timed_poll(void)
{
    CHECK(poll(NULL, 0, SECONDS * 1000) == 0);
}

static void timed_select(void)
{
    CHECK(select(0, NULL, NULL, NULL, &(struct timeval){SECONDS, 0}) == 0);
}

static void timed_sleep(void)
{
    CHECK(sleep(SECONDS) == 0);
}

/* A frame whose size analysis cannot tell. */
static void endless_epoll_wait(void)
{
    volatile int count = 64;
    struct epoll_event events[count];
    int fd = epoll_create1(0);

    CHECK(epoll_ctl(fd, EPOLL_CTL_ADD, bell[0], &(struct epoll_event){EPOLLIN, {0}}) == 0);
    CHECK(epoll_wait(fd, events, count, -1) == 1);
}

static void endless_sigwaitinfo(void)
{
    sigset_t set = only(SIGUSR1);

    CHECK(sigwaitinfo(&set, NULL) == SIGUSR1);
}

static void endless_semop(void)
{
    CHECK(semop(semaphores, &(struct sembuf){0, -1, 0}, 1) == 0);
}

static void endless_write(void)
{
    CHECK(write(pipe_out[1], data, LARGE) == LARGE);
}

static void endless_writev(void)
{
    struct iovec halves[] = {{data, LARGE / 2}, {data, LARGE / 2}};

    CHECK(writev(socket_out[1], halves, 2) == LARGE);
}

static void endless_recv(void)
{
    char both[2];

    CHECK(write(socket_in[1], "1", 1) == 1);
    CHECK(recv(socket_in[0], both, 2, MSG_WAITALL) == 2);
}

typedef void call_t(void);

static call_t *timed[] = {timed_epoll_wait,   timed_read,       timed_send,         timed_accept,
                          timed_sigtimedwait, timed_semtimedop, timed_io_getevents, timed_poll,
                          timed_select,       timed_sleep};
static call_t *endless[] = {endless_epoll_wait, endless_sigwaitinfo, endless_semop,
                            endless_write,      endless_writev,      endless_recv};
static int is_timed;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *make_call(void *call)
{
    const double longest_tick = 0.01;
    double start = now();

    (*(call_t **)call)();
    CHECK(!is_timed || now() - start >= SECONDS - longest_tick);
    return NULL;
}

static void drain(int fd)
{
    static char sink[LARGE];

    for (ssize_t done = 0, count; done < LARGE; done += count) {
        count = read(fd, sink, LARGE);
        CHECK(count > 0);
    }
}

static void release_calls(void)
{
    while (getchar() != EOF) {
    }
    CHECK(write(bell[1], "", 1) == 1 && write(socket_in[1], "2", 1) == 1);
    CHECK(kill(getpid(), SIGUSR1) == 0 && semop(semaphores, &(struct sembuf){0, 1, 0}, 1) == 0);
    drain(pipe_out[0]);
    drain(socket_out[0]);
}

int main(int argc, char **argv)
{
    pthread_t threads[COUNT(timed)];
    sigset_t set = only(SIGUSR1);

    is_timed = argc > 1 && strcmp(argv[1], "timed") == 0;
    sigprocmask(SIG_BLOCK, &set, NULL);
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    CHECK(semaphores >= 0 && pipe(bell) == 0 && pipe(pipe_out) == 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_out) == 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_in) == 0);

    size_t count = is_timed ? COUNT(timed) : COUNT(endless);
    for (size_t i = 0; i < count; i++) {
        CHECK(pthread_create(&threads[i], NULL, make_call, is_timed ? &timed[i] : &endless[i]) ==
              0);
    }
    printf("ready\n");
    fflush(stdout);
    if (argc > 1 && strcmp(argv[1], "dump") == 0) {
        getchar();
        raise(SIGUSR2);
    }
    if (!is_timed) {
        release_calls();
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    semctl(semaphores, 0, IPC_RMID);
    printf("undisturbed\n");
    return 0;
}
