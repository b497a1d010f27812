/*
 * Ranks that are held up outside MPI. Each argument is the way of one rank, in order; a rank that
 * is done with its way waits for the others.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLOW 4 /* seconds, which are past the first look for a deadlock */

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;
static char byte;
static int rank;

static void none(void)
{
}

/* ---- Files, sockets and children ---- */

static void read_restart(void)
{
    mkfifo("stuck.fifo", 0600);
    read(open("stuck.fifo", O_RDWR), &byte, 1); /* @frame read_restart */
}

static void fifo(void)
{
    read_restart(); /* @frame fifo */
}

static void opens(void)
{
    mkfifo("unread.fifo", 0600);
    open("unread.fifo", O_WRONLY);
}

static void input(void)
{
    int ends[2];

    pipe(ends);
    dup2(ends[0], STDIN_FILENO);
    getchar(); /* @frame input */
}

static void server(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);

    (void)bind(listener, (void *)&address, sizeof(address));
    listen(listener, 1);
    getsockname(listener, (void *)&address, &(socklen_t){sizeof(address)});
    (void)connect(client, (void *)&address, sizeof(address));
    poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1, -1);
}

static void child(void)
{
    system("sleep 100; true");
}

static void child_output(void)
{
    fgetc(popen("exec sleep 100", "r"));
}

/* The parent of a vfork() is in the state D, as a reader of a dead file server is. */
static void unkillable(void)
{
    if (vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
}

static void takes_file(void)
{
    flock(open("lock.new", O_CREAT | O_RDWR, 0600), LOCK_EX);
    rename("lock.new", "table.lock");
}

static void wants_file(void)
{
    while (access("table.lock", F_OK) != 0) {
        usleep(1000);
    }
    flock(open("table.lock", O_RDWR), LOCK_EX);
}

/* ---- Threads ---- */

static void *lock_backwards(void *arg)
{
    pthread_mutex_lock(&locks[1]);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&locks[0]); /* @frame lock_backwards */
    return arg;
}

static void mutexes(void)
{
    pthread_barrier_init(&both, NULL, 2);
    pthread_mutex_lock(&locks[0]);
    pthread_create(&(pthread_t){0}, NULL, lock_backwards, NULL);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&locks[1]);
}

static void relock(void)
{
    pthread_mutex_lock(&locks[0]);
    pthread_mutex_lock(&locks[0]);
}

static void *lock_and_end(void *arg)
{
    pthread_mutex_lock(&locks[0]);
    return arg;
}

static void orphaned(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, lock_and_end, NULL);
    pthread_join(thread, NULL);
    pthread_mutex_lock(&locks[0]);
}

static void condition(void)
{
    pthread_mutex_lock(&locks[0]);
    pthread_cond_wait(&(pthread_cond_t)PTHREAD_COND_INITIALIZER, &locks[0]);
}

static void omp_locks(void)
{
    omp_lock_t pair[2];

    omp_init_lock(&pair[0]);
    omp_init_lock(&pair[1]);
    pthread_barrier_init(&both, NULL, 2);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() > 0) {
        omp_set_lock(&pair[omp_get_thread_num() - 1]);
        pthread_barrier_wait(&both);
        omp_set_lock(&pair[2 - omp_get_thread_num()]); /* @frame omp_locks */
    }
}

static void omp_critical(void)
{
    pthread_barrier_init(&both, NULL, 2);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) {
            pthread_barrier_wait(&both);
        }
#pragma omp critical
        {
            pthread_barrier_wait(&both);
            read_restart();
        }
    }
}

static void spins(void)
{
    for (volatile int is_done = 0; !is_done;) {
    } /* @frame spins */
}

/* ---- Ranks that are only slow ---- */

/* A stop wakes a thread, which then goes to sleep a second time. */
static void sleeps(void)
{
    struct rusage before, after;

    getrusage(RUSAGE_THREAD, &before);
    sleep(SLOW);
    getrusage(RUSAGE_THREAD, &after);
    if (after.ru_nvcsw - before.ru_nvcsw > 1) {
        puts("it was woken");
    }
}

static void computes(void)
{
    for (double start = MPI_Wtime(); MPI_Wtime() - start < 2.8;) {
    }
}

static void busy_child(void)
{
    system("for i in $(seq 30); do sleep 0.1; done");
}

static void send_to(int peer)
{
    MPI_Send(&byte, 1, MPI_CHAR, peer, 0, MPI_COMM_WORLD);
}

static void receives(void)
{
    MPI_Recv(&byte, 1, MPI_CHAR, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void answers(void)
{
    receives();
    send_to(rank ^ 1);
}

static void sends_late(void)
{
    sleeps();
    send_to(rank ^ 1);
}

static void *send_late(void *arg)
{
    sends_late();
    return arg;
}

/* With a rank that answers, it is a cycle but for a thread that has not called MPI yet. */
static void late_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, send_late, NULL);
    receives();
    pthread_join(thread, NULL);
}

/* With a rank that answers: the thread that would send never gets into the critical section. */
static void shuts_out(void)
{
    pthread_barrier_init(&both, NULL, 2);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) {
            pthread_barrier_wait(&both);
        }
#pragma omp critical
        if (omp_get_thread_num() == 0) {
            pthread_barrier_wait(&both);
            receives();
        } else {
            send_to(rank ^ 1);
        }
    }
}

static void talks(void)
{
    for (;; usleep(5000)) {
        MPI_Barrier(MPI_COMM_SELF);
    }
}

#define WAY(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
static const struct {
    const char *name;
    void (*run)(void);
} ways[] = {WAY(none),       WAY(fifo),       WAY(opens),        WAY(input),
            WAY(server),     WAY(child),      WAY(child_output), WAY(unkillable),
            WAY(takes_file), WAY(wants_file), WAY(mutexes),      WAY(relock),
            WAY(orphaned),   WAY(condition),  WAY(omp_locks),    WAY(omp_critical),
            WAY(spins),      WAY(sleeps),     WAY(computes),     WAY(busy_child),
            WAY(receives),   WAY(answers),    WAY(sends_late),   WAY(late_thread),
            WAY(shuts_out),  WAY(talks)};

int main(int argc, char **argv)
{
    int needs_threads = strcmp(argv[1], "late_thread") == 0 || strcmp(argv[1], "shuts_out") == 0;
    int level = needs_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    MPI_Request request;

    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (strcmp(argv[1 + rank], ways[i].name) == 0) {
            ways[i].run();
        }
    }

    /* Without spinning, since several of these jobs run at once. */
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done; usleep(5000)) {
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
        puts("finished");
    }
    return MPI_Finalize();
}
