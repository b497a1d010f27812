/* Rank 1 ends in the way that the argument names, while the others wait for it. */
#include <err.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *way;
static int rank;
static volatile size_t too_much = (size_t)1 << 60;
static int *volatile cells;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void finalize(void)
{
    MPI_Finalize();
}

static void wait_for_ever(void)
{
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void leave_at_once(int signo)
{
    _exit(signo);
}

static void die(const char *why)
{
    fprintf(stderr, "**********\n* Fatal: %s\n**********\nSee https://example.org/errors\n", why);
    MPI_Abort(MPI_COMM_WORLD, 5);
}

static void fatal_error(int cell)
{
    char message[100];
    const char *volatile text = message;

    snprintf(message, sizeof(message), "error: cell %d has no neighbour", cell);

    int log = creat("errors.log", 0600);
    dprintf(log, "%s\n", text);
    close(log);
    MPI_Abort(MPI_COMM_WORLD, 5);
}

/* All ranks call it, and only the last composes the message. */
static void error_on_all(int lost)
{
    char message[100];
    const char *volatile text = message;

    snprintf(message, sizeof(message), rank == 2 ? "error: %d atoms are lost" : "%d", lost);
    exit(text != NULL);
}

static int crash_in_child(void)
{
    int status;

    if (fork() == 0) {
        *cells = 1; /* @frame crash_in_child */
    }
    wait(&status);
    return status;
}

static void solve(void)
{
    if (is("exit")) {
        fprintf(stderr, "ERROR: cell %d is inverted\n", 17);
        exit(3); /* @frame exit */
    } else if (is("_exit")) {
        for (int step = 1; step < 30; step++) {
            printf("step %d: error %g\n", step, 1.0 / (1 << step % 4));
        }
        printf("cannot bracket \033]0;the root");
        _exit(9); /* @frame _exit */
    } else if (is("quick_exit")) {
        quick_exit(0); /* @frame quick_exit */
    } else if (is("errx")) {
        atexit(wait_for_ever);
        errx(4, "no mesh"); /* @frame errx */
    } else if (is("die")) {
        die("negative density"); /* @frame die */
    } else if (is("abort_0")) {
        MPI_Abort(MPI_COMM_WORLD, 0); /* @frame abort_0 */
    } else if (is("full")) {
        exit(write(open("/dev/full", O_WRONLY), "x", 1) < 0);
    } else if (is("malloc")) {
        cells = malloc(too_much); /* @frame malloc */
        *cells = 1;
    } else if (is("returned")) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        exit(MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
    } else if (is("logged")) {
        fatal_error(7);
    } else if (is("open_log")) {
        puts("step 9");
        dprintf(creat("results.dat", 0600), "# step  error\n9 0.5\n");
        dprintf(creat("run.log", 0600), "step 9\nERROR: the mesh has a hole\n");
        exit(1);
    } else if (is("open_table")) {
        puts("step 9");
        dprintf(creat("results.dat", 0600), "# step  error\n9 0.5\n");
        read(open("input.txt", O_RDONLY), (char[64]){0}, 64);
        exit(1);
    } else if (is("both_streams")) {
        fputs("mkdir failed\n", stderr);
        puts("Error in set_up: scratch is no directory");
        exit(1);
    } else if (is("unopened") || is("unknown_name")) {
        fputs(is("unopened") ? "cannot open the mesh\n" : "Si was not found in the file of atoms\n",
              stderr);
        exit(open("absent", O_RDONLY) < 0);
    } else if (is("told")) {
        signal(SIGTERM, leave_at_once);
        raise(SIGTERM);
    } else if (is("file_size")) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
        ftruncate(creat("output", 0600), 5); /* @frame file_size */
    } else if (is("lost_child") && crash_in_child() != 0) {
        MPI_Abort(MPI_COMM_WORLD, 7);
    } else if (is("spare_child")) {
        crash_in_child();
    } else if (is("child")) {
        fputs("ERROR: overrides.ini is missing\n", stderr);
        if (fork() == 0) {
            _exit(1);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    way = argv[1];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (is("crash")) {
        MPI_Barrier(MPI_COMM_WORLD);
        *cells = 1;
    }
    if (rank == 1) {
        solve();
    }
    if (rank == 1 && is("return")) {
        return 6;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (is("atexit")) {
        atexit(finalize);
        exit(0);
    }
    if (is("destructor")) {
        return 0; /* for finalizer.c */
    }
    if (rank == 0 && is("together")) {
        puts("ERROR: lost atoms");
    }
    MPI_Finalize();
    if (is("logged_by_last")) {
        error_on_all(3);
    }
    if (rank == 1 && is("late")) {
        MPI_Barrier(MPI_COMM_WORLD); /* @frame late */
    }
    if (is("together") || (rank == 1 && is("alone"))) {
        exit(1); /* @frame together */
    }
    return 0;
}
