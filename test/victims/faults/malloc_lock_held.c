/* A fault inside glibc's malloc while it holds the arena lock. The idle thread
 * is there because a single-threaded process does not take the lock.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames ~malloc grow_buffer main
 * @name malloc \w*malloc
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *idle(void *arg)
{
    for (;;) {
        pause();
    }
    return arg;
}

static void *grow_buffer(void)
{
    return malloc(30000); /* @frame grow_buffer */
}

int main(void)
{
    pthread_t thread;
    void **blocks[16];

    if (pthread_create(&thread, 0, idle, 0)) {
        return 99;
    }
    for (int i = 0; i < 16; i++) {
        blocks[i] = malloc(20000);
    }
    free(blocks[14]);
    blocks[14][1] = (void *)16; /* the free list's back link */
    grow_buffer();              /* @frame main */
    return 99;
}
