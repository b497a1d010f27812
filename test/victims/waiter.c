/*
 * A healthy program with four threads: two in the same place, one that blocks every signal, and
 * main. It prints "ready PID" and then echoes its input. With an argument it forbids ptrace.
 */
#include "faults/fault.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void *worker(void *arg)
{
    for (;;) {
        pause(); /* @frame worker */
    }
    return arg;
}

static void *progress(void *arg)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    for (;;) {
        pause(); /* @frame progress */
    }
    return arg;
}

__attribute__((noinline)) static int echo_input(void)
{
    char byte;

    while (read(STDIN_FILENO, &byte, 1) == 1) { /* @frame echo_input */
        if (byte == '!') {
            *nowhere = 1; /* @frame crash */
        }
        putchar(byte);
    }
    return 0;
}

int main(int argc, char **argv)
{
    void *(*const routines[])(void *) = {worker, worker, progress};
    pthread_t thread;

    (void)argv;
    if (argc > 1) {
        refuse(SYS_ptrace);
    }
    for (int i = 0; i < 3; i++) {
        pthread_create(&thread, NULL, routines[i], NULL);
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("ready %d\n", getpid());
    return echo_input() + 3; /* @frame main */
}
