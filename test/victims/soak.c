/*
 * Threads that use the heap, the loader and other threads without pause, until a timer makes one of
 * them crash wherever it is. The seed chooses the signal, the moment, the thread, and whether the
 * process is exiting by then. It prints the signal that it must end with.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static const int signals[] = {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS};
static int fatal_signal;
static void (*target)(void);
static void (*mains_work)(void);
static volatile int zero;
static int *volatile nowhere;

static void strike(int signo)
{
    (void)signo;
    switch (fatal_signal) {
    case SIGSEGV:
        *nowhere = 1;
        break;
    case SIGABRT:
        abort();
    case SIGFPE:
        zero = fatal_signal / zero;
        break;
    case SIGILL:
        __builtin_trap();
    default:
        raise(SIGBUS);
    }
}

static sigset_t alarm_alone(void)
{
    sigset_t alarm;

    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    return alarm;
}

static void expose(int how)
{
    sigset_t alarm = alarm_alone();

    pthread_sigmask(how, &alarm, NULL);
}

static void use_heap(void)
{
    void *volatile blocks[32];

    for (size_t i = 0; i < 32; i++) {
        blocks[i] = malloc(1100 + i * i * 150); /* too large for the thread's own cache */
    }
    for (size_t i = 0; i < 32; i++) {
        free(blocks[i * 7 % 32]);
    }
}

static void use_loader(void)
{
    dlclose(dlopen("libresolv.so.2", RTLD_NOW));
}

static void end_at_once(void)
{
    pthread_exit(NULL);
}

static void *live_briefly(void *arg)
{
    sigset_t alarm = alarm_alone();

    /* One that is pending would always strike here. */
    if (target == end_at_once) {
        sigtimedwait(&alarm, NULL, &(struct timespec){0});
    }
    expose(target == end_at_once ? SIG_UNBLOCK : SIG_BLOCK);
    end_at_once();
    return arg;
}

static void use_threads(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, live_briefly, NULL) == 0) {
        pthread_join(thread, NULL);
    }
}

static void *repeat(void *work)
{
    expose((void *)target == work ? SIG_UNBLOCK : SIG_BLOCK);
    for (;;) {
        ((void (*)(void))work)();
    }
    return NULL;
}

static void work_on(void)
{
    repeat((void *)mains_work);
}

int main(int argc, char **argv)
{
    void (*const works[])(void) = {use_heap, use_loader, use_threads, end_at_once};
    unsigned seed = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    pthread_t thread;

    fatal_signal = signals[rand_r(&seed) % 5];
    target = works[rand_r(&seed) % 4];
    mains_work = works[rand_r(&seed) % 3];
    dprintf(STDOUT_FILENO, "%d\n", fatal_signal);

    /* The timer repeats, so a second thread often crashes during the report of the first. */
    signal(SIGALRM, strike);
    expose(SIG_BLOCK);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 1 + rand_r(&seed) % 5000}}, NULL);
    for (int i = 0; i < 6; i++) {
        pthread_create(&thread, NULL, repeat, (void *)works[i % 3]);
    }
    if (rand_r(&seed) % 2 == 0) {
        work_on();
    }
    return atexit(work_on);
}
