/* Starts as many threads as it is told to, and crashes. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *idle(void *arg)
{
    while (pause() < 0) {
    }
    return arg;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_t thread;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        if (pthread_create(&thread, &small, idle, NULL) != 0) {
            return EXIT_FAILURE;
        }
    }
    __builtin_trap(); /* @frame main */
}
