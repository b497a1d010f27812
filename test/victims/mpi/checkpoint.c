/* Counts SIGUSR1, and writes a checkpoint, which takes a while, on SIGTERM. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t usr1_count, term_count;

static void count(int signo)
{
    if (signo == SIGUSR1) {
        usr1_count++;
    } else {
        term_count++;
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    signal(SIGUSR1, count);
    signal(SIGTERM, count);
    puts("ready");
    fflush(stdout);
    while (usr1_count + term_count == 0) {
        usleep(10000);
    }

    /* A second signal would come meanwhile, or make the launcher kill us. */
    for (int step = 0; step < 40; step++) {
        usleep(10000);
    }

    FILE *checkpoint = fopen("checkpoint", "w");
    fprintf(checkpoint, "usr1=%d term=%d", usr1_count, term_count);
    fclose(checkpoint);
    MPI_Finalize();
    return 0;
}
