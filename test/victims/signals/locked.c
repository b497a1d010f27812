/* Calls mlockall "before" or "after" it starts its threads, and prints what is resident. */
#include "../check.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS 200
#define SIZE    ((size_t)1 << 20)

static pthread_barrier_t started;

static void *idle(void *arg)
{
    pthread_barrier_wait(&started);
    pause();
    return arg;
}

static char *map(void)
{
    return mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                0);
}

static int is_locked_and_resident(char *pages)
{
    unsigned char last;

    return mincore(pages + SIZE - getpagesize(), 1, &last) == 0 && (last & 1) != 0 &&
           madvise(pages, SIZE, MADV_DONTNEED) != 0;
}

static void lock_if(int is_time)
{
    if (is_time && mlockall(MCL_CURRENT | MCL_FUTURE) != 0) {
        exit(99);
    }
}

int main(int argc, char **argv)
{
    char *early = map();
    pthread_attr_t attributes;
    pthread_t thread;
    long pages;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32768);
    pthread_barrier_init(&started, NULL, THREADS + 1);
    lock_if(strcmp(argv[1], "before") == 0);
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&thread, &attributes, idle, NULL) != 0) {
            return 99;
        }
    }
    pthread_barrier_wait(&started);
    lock_if(strcmp(argv[1], "after") == 0);
    CHECK(is_locked_and_resident(early) && is_locked_and_resident(map()));
    CHECK(fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) == 1);
    printf("%ld\n", pages * getpagesize() / 1024 / THREADS);
    return 0;
}
