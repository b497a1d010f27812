/* Must not interfere: a C program loads C++, then a thread calls pthread_exit.
 *
 * @build gcc -O0 -g -pthread $SRC -o case -ldl
 * @end exit 0
 * @stderr empty
 */
#include <dlfcn.h>
#include <pthread.h>

static void *work(void *arg)
{
    pthread_exit(arg);
}

int main(void)
{
    pthread_t thread;
    void *result = NULL;

    if (dlerror() != NULL || dlopen("libstdc++.so.6", RTLD_NOW) == NULL) {
        return 1;
    }
    for (int i = 0; i < 100; i++) {
        pthread_create(&thread, NULL, work, &thread);
        pthread_join(thread, &result);
    }
    return result != &thread;
}
