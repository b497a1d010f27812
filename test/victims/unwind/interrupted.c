/*
 * Interrupts code of many shapes at random instructions, and compares our walk from each with
 * glibc's backtrace(). That knows no way out of code without tables, where ours must reach the end.
 */
#include "../check.h"

#include <ucs-debug/unwind.h>

#include <execinfo.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define COMPARED   500
#define FRAMES_MAX 64

static volatile int samples, compared;
static volatile long sink;

static void sample(int signo, siginfo_t *info, void *context)
{
    void *theirs[FRAMES_MAX];
    int count = backtrace(theirs, FRAMES_MAX);
    int depth = 2; /* this handler, and the return from it */
    ucsd_cursor_t cursor;
    ucsd_step_t step;

    ucsd_cursor_init_context(&cursor, context);
    do {
        CHECK(depth >= count || ucsd_cursor_ip(&cursor) == (uint64_t)theirs[depth]);
        depth++;
    } while ((step = ucsd_cursor_step(&cursor)) > 0);
    CHECK(step == UCSD_STEP_END && depth >= count);
    compared += depth == count;
    samples++;
}

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

__attribute__((noinline)) static void sort_numbers(int count)
{
    char numbers[count][24];

    for (int i = 0; i < count; i++) {
        snprintf(numbers[i], sizeof(*numbers), "%g", 1.0 / (double)(sink + i + 1));
    }
    qsort(numbers, count, sizeof(*numbers), compare);
    sink += numbers[0][0];
}

__attribute__((noinline)) static long recurse(int depth)
{
    volatile char large[70000];
    struct timespec now;

    if (depth == 0) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        return now.tv_nsec;
    }
    large[depth] = (char)depth;
    free(strdup("a copy"));
    return recurse(depth - 1) + large[depth];
}

int main(void)
{
    void *first;

    backtrace(&first, 1); /* loads libgcc */
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = sample, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    while (compared < COMPARED) {
        sort_numbers(3 + samples % 5);
        sink += recurse(6) % 2;
    }
    signal(SIGPROF, SIG_IGN);
    printf("%d samples, %d compared\n", samples, compared);
    return 0;
}
