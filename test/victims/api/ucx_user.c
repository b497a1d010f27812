/*
 * Drives a real libucs: argv[1] says how it is loaded (linked, local or deep), and each further
 * argument is a step: segv, fatal, pause, LEVEL:TEXT to log at one of UCX's levels, F:TEXT to log at
 * DIAG under MPI_Finalize, X:TEXT for another fatal error, O:PATH to open a file, or S:COMMAND for the shell.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "../check.h"
#include "../faults/fault.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

static void *libucs;

static void log_message(int level, const char *text)
{
    void (*dispatch)(const char *, unsigned, const char *, int, int *, const char *, ...) =
        dlsym(libucs, "ucs_log_dispatch");
    int *component = dlsym(libucs, "ucs_global_opts");

    if (level <= *component) {                                         /* as UCX's macros have it */
        dispatch("ep.c", 1, "progress", level, component, "%s", text); /* @frame log_message */
    }
}

static void give_up(const char *message)
{
    void (*fatal)(const char *, unsigned, const char *, const char *, ...) =
        dlsym(libucs, "ucs_fatal_error_format");

    fatal("ud_ep.c", 301, "timer", "Fatal: %s", message); /* @frame give_up */
}

/* Exported, and so found on the stack as the real one is. */
void MPI_Finalize(const char *text)
{
    log_message(3, text);
}

int main(int argc, char **argv)
{
    int flags = strcmp(argv[1], "linked") == 0 ? RTLD_NOLOAD
                : strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND
                                               : 0;

    libucs = dlopen("libucs.so.0", RTLD_NOW | flags);
    CHECK(libucs != NULL);
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "segv") == 0) {
            *nowhere = 1; /* @frame main */
        } else if (strcmp(argv[i], "fatal") == 0) {
            give_up("UD endpoint: unhandled timeout error");
        } else if (argv[i][0] == 'X') {
            give_up(argv[i] + 2);
        } else if (strcmp(argv[i], "pause") == 0) {
            sleep(100); /* @frame pause */
        } else if (argv[i][0] == 'O') {
            CHECK(open(argv[i] + 2, O_RDONLY | O_CLOEXEC) >= 0);
        } else if (argv[i][0] == 'S') {
            CHECK(system(argv[i] + 2) == 0);
        } else if (argv[i][0] == 'F') {
            MPI_Finalize(argv[i] + 2);
        } else {
            log_message(argv[i][0] - '0', argv[i] + 2);
        }
    }
    return 0;
}
