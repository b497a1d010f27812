/* Stops every thread of process argv[1], says so, and waits to be killed. */
#include "../check.h"

#include <ucs-debug/unwind.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    ucsd_remote_t *remote;

    CHECK(argc == 2);
    CHECK(ucsd_remote_attach((pid_t)strtol(argv[1], NULL, 10), UCSD_ALL_THREADS, &remote) ==
          UCS_OK);
    printf("holding %zu\n", ucsd_remote_thread_count(remote));
    fflush(stdout);
    return pause();
}
