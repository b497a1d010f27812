/* A thread overflows its stack, which is seen only if our pthread_create() found the real one. */
#include <pthread.h>
#include <stddef.h>

static int descend(const volatile char *above) /* NOLINT(misc-no-recursion) */
{
    volatile char room[512] = {1};

    return above[0] != 0 ? descend(room) + room[1] : 0;
}

static void *start(void *arg)
{
    return descend("x") != 0 ? arg : NULL;
}

int main(void)
{
    pthread_t thread;

    return pthread_create(&thread, NULL, start, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
