/* What a warm walk of one's own stack costs for each frame, beside glibc's and libunwind's. */
#include <ucs-debug/unwind.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FRAMES_MAX 256
#define ROUNDS     21
#define WALKS      2000
#define TARGET     0.5

typedef int walker_t(void **frames, int capacity);

static int ucs_debug_walk(void **frames, int capacity)
{
    ucsd_cursor_t cursor;
    int count = 0;

    ucsd_cursor_init_here(&cursor);
    while (count < capacity && ucsd_cursor_step(&cursor) > 0) {
        frames[count++] = (void *)ucsd_cursor_ip(&cursor);
    }
    return count;
}

static struct {
    const char *name;
    walker_t *walk;
    int frames;
    double costs[ROUNDS];
} walkers[] = {{.name = "glibc backtrace", .walk = backtrace},
               {.name = "unw_backtrace"},
               {.name = "ucs-debug", .walk = ucs_debug_walk}};

enum {
    GLIBC,
    LIBUNWIND,
    OURS,
    WALKER_COUNT
};

static double nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* The walkers take turns, so that a noisy moment hits all alike; the median is reported. */
static int measure(void)
{
    void *frames[FRAMES_MAX];

    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < WALKER_COUNT; i++) {
            walkers[i].frames = walkers[i].walk(frames, FRAMES_MAX);

            double start = nanoseconds();
            for (int walk = 0; walk < WALKS; walk++) {
                walkers[i].walk(frames, FRAMES_MAX);
            }
            walkers[i].costs[round] = (nanoseconds() - start) / WALKS / walkers[i].frames;
        }
    }
    for (int i = 0; i < WALKER_COUNT; i++) {
        qsort(walkers[i].costs, ROUNDS, sizeof(double), compare);
        printf("%-16s %3d frames %7.1f ns a frame  %.2f of glibc\n", walkers[i].name,
               walkers[i].frames, walkers[i].costs[ROUNDS / 2],
               walkers[i].costs[ROUNDS / 2] / walkers[GLIBC].costs[ROUNDS / 2]);
    }
    return walkers[OURS].costs[ROUNDS / 2] > TARGET * walkers[GLIBC].costs[ROUNDS / 2];
}

/* Thirty different functions, so that no walker gains from meeting one address again and again. */
#define LEVEL(name, inner)                                                                         \
    __attribute__((noinline)) static int name(void)                                                \
    {                                                                                              \
        volatile int result[__COUNTER__ + 1];                                                      \
        result[0] = inner();                                                                       \
        return result[0];                                                                          \
    }
#define FIVE_LEVELS(name, inner)                                                                   \
    LEVEL(name##1, inner)                                                                          \
    LEVEL(name##2, name##1) LEVEL(name##3, name##2) LEVEL(name##4, name##3) LEVEL(name, name##4)

FIVE_LEVELS(f, measure)
FIVE_LEVELS(e, f)
FIVE_LEVELS(d, e)
FIVE_LEVELS(c, d)
FIVE_LEVELS(b, c)
FIVE_LEVELS(a, b)

int main(void)
{
    /* Linked in, libunwind would replace glibc's backtrace with its own. */
    void *libunwind = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);

    walkers[LIBUNWIND].walk = libunwind != NULL ? dlsym(libunwind, "unw_backtrace") : NULL;
    if (walkers[LIBUNWIND].walk == NULL) {
        fprintf(stderr, "cannot load unw_backtrace: %s\n", dlerror());
        return EXIT_FAILURE;
    }

    int missed = a();
    printf("target, at most %.2f of glibc: %s\n", TARGET, missed ? "missed" : "met");
    return missed;
}
