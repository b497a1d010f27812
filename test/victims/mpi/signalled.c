/* Rank 1 is ended by a signal, in the way that argv[1] names, while the others wait for it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void write_to_closed_pipe(void)
{
    int ends[2];

    signal(SIGPIPE, SIG_DFL);
    if (pipe(ends) == 0 && close(ends[0]) == 0) {
        printf("%zd\n", write(ends[1], "x", 1)); /* @frame write_to_closed_pipe */
    }
}

static void be_sent_signal(void)
{
    if (fork() == 0) {
        kill(getppid(), SIGTERM);
        _exit(0);
    }
    for (;;) {
        pause();
    }
}

static void tidy_up(int signo)
{
    signal(signo, SIG_DFL);
    raise(signo);
}

static volatile sig_atomic_t wants_checkpoint;

static void ask_for_checkpoint(int signo)
{
    wants_checkpoint = signo;
}

static void handle_signal(int rank)
{
    signal(SIGTERM, ask_for_checkpoint);
    if (fork() == 0) {
        kill(getppid(), SIGTERM);
        _exit(0);
    }
    while (!wants_checkpoint) {
        usleep(1000);
    }
    printf("checkpoint %d\n", rank);
}

int main(int argc, char **argv)
{
    struct sigaction action;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sigaction(SIGTERM, NULL, &action);
    if (action.sa_handler != SIG_DFL || (action.sa_flags & SA_SIGINFO) != 0) {
        puts("SIGTERM has a handler");
    }
    if (strcmp(argv[1], "tidy") == 0) {
        signal(SIGTERM, tidy_up);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    printf("started %d\n", rank);
    fflush(stdout);

    while (strcmp(argv[1], "tidy") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 1 && strcmp(argv[1], "pipe") == 0) {
        write_to_closed_pipe();
    } else if (rank == 1 && strcmp(argv[1], "sent") == 0) {
        be_sent_signal();
    } else if (strcmp(argv[1], "handled") == 0) {
        handle_signal(rank);
    } else if (rank == 1 && strcmp(argv[1], "helpers") == 0) {
        printf("%d\n", system("yes | head -1; timeout 0.1 sleep 9"));
    } else if (rank == 1 && strcmp(argv[1], "killed") == 0) {
        while (access("kill", F_OK) != 0) {
            usleep(10000);
        }
        raise(SIGKILL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
