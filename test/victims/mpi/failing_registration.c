/*
 * Logs through a real libucs what UCX logs when it cannot pin memory, 500 times a second. With
 * "stuck" it does so until the file `stop` exists. Otherwise it completes an MPI call after each
 * error, for 4 s.
 */
#include "../check.h"

#include <dlfcn.h>
#include <mpi.h>
#include <string.h>
#include <unistd.h>

static void log_error(unsigned line, const char *text)
{
    void *libucs = dlopen("libucs.so.0", RTLD_NOW);

    CHECK(libucs != NULL);
    void (*dispatch)(const char *, unsigned, const char *, int, int *, const char *, ...) =
        dlsym(libucs, "ucs_log_dispatch");
    dispatch("ib_md.c", line, "reg_mr", 1, dlsym(libucs, "ucs_global_opts"), "%s", text);
}

static void fail_to_register(void)
{
    log_error(1, "Failed to allocate memory pool (name=ud_recv_skb) chunk: Input/output error");
    log_error(2, "ibv_reg_mr(address=0x7efec0c00000, length=6291456, access=0xf) failed: Cannot "
                 "allocate memory");
    usleep(2000);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "stuck") == 0) {
        while (access("stop", F_OK) != 0) {
            fail_to_register();
        }
        log_error(2, "one more repeat");
        log_error(3, "another error");
        MPI_Barrier(MPI_COMM_WORLD);
        log_error(2, "after progress");
    } else {
        for (double end = MPI_Wtime() + 4; MPI_Wtime() < end; MPI_Barrier(MPI_COMM_WORLD)) {
            fail_to_register();
        }
    }
    return MPI_Finalize();
}
