/* Endless recursion on a thread that a library's constructor started before ours ran.
 *
 * @build gcc -O0 -g -pthread -DLIBRARY -shared -fPIC $SRC -o libearly.so
 * @build gcc -O0 -g $SRC -o case ./libearly.so
 * @end SIGSEGV
 * @frames descend work
 */
void release_thread(void);

#ifdef LIBRARY
#include <pthread.h>
#include <semaphore.h>

static sem_t released;
static pthread_t thread;

static int descend(int depth)
{
    volatile int kept = depth;
    return descend(depth + 1) + kept; /* @frame descend */
}

static void *work(void *arg)
{
    sem_wait(&released);
    descend(0); /* @frame work */
    return arg;
}

__attribute__((constructor)) static void start(void)
{
    sem_init(&released, 0, 0);
    pthread_create(&thread, NULL, work, NULL);
}

void release_thread(void)
{
    sem_post(&released);
    pthread_join(thread, NULL);
}
#else
int main(void)
{
    release_thread();
    return 0;
}
#endif
