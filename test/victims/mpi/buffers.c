/*
 * Memory that the host cannot touch, as a GPU runtime reserves for the device. With "mpi" it goes
 * to MPI; with "own" the program reads it itself; with "peer" rank 0 sends to rank 1.
 */
#include <mpi.h>
#include <string.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    static char host[4096];
    const char *device = mmap(NULL, 1 << 21, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "own") == 0) {
        memcpy(host, device, (size_t)argc * 1024);
    } else if (strcmp(argv[1], "peer") == 0) {
        MPI_Send(host, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    MPI_Sendrecv(device, sizeof(host), MPI_BYTE, 0, 0, host, sizeof(host), MPI_BYTE, 0, 0,
                 MPI_COMM_SELF, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
