#include "preload/threads.h"

#include "base/sys.h"
#include "preload/lifecycle.h"
#include "preload/next.h"
#include "signal/altstack.h"
#include "signal/park.h"

#include <pthread.h>
#include <threads.h>

/* It travels in the new thread's alternate stack, so that starting a thread needs no malloc. */
typedef struct {
    void *routine;
    void *arg;
} start_t;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t stack_key;
static bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&stack_key, ucsd_altstack_free) == 0;
}

static void *new_stack(void)
{
    UCSD_KEEP_ERRNO();

    pthread_once(&once, create_key);
    return has_key && ucsd_lifecycle_needs_altstacks() ? ucsd_altstack_alloc() : NULL;
}

static void use_stack(void *stack)
{
    UCSD_KEEP_ERRNO();

    ucsd_altstack_give(stack);
    pthread_setspecific(stack_key, stack);
}

static start_t *prepare(void *routine, void *arg)
{
    start_t *start = new_stack();

    if (start != NULL) {
        *start = (start_t){routine, arg};
    }
    return start;
}

static UCSD_NOINLINE start_t install(start_t *stack)
{
    start_t start = *stack;

    use_stack(stack);
    return start;
}

void ucsd_threads_protect_current(void)
{
    void *stack = ucsd_altstack_is_given() ? NULL : new_stack();

    if (stack != NULL) {
        use_stack(stack);
    }
}

/* Both end in a tail call, which leaves no frame of ours in the thread's stack. */
static void *start_pthread(void *stack)
{
    start_t start = install(stack);

    return ((void *(*)(void *))start.routine)(start.arg);
}

static int start_thrd(void *stack)
{
    start_t start = install(stack);

    return ((thrd_start_t)start.routine)(start.arg);
}

static int finish(start_t *start, int result)
{
    if (result != 0 && start != NULL) {
        ucsd_altstack_free(start);
    }
    ucsd_park_listen(NULL);
    return result;
}

UCSD_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*routine)(void *), void *arg)
{
    __typeof__(pthread_create) *next = ucsd_next(UCSD_NEXT_PTHREAD_CREATE);
    start_t *start = prepare(routine, arg);

    return start != NULL ? finish(start, next(thread, attributes, start_pthread, start))
                         : finish(NULL, next(thread, attributes, routine, arg));
}

UCSD_EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *arg)
{
    __typeof__(thrd_create) *next = ucsd_next(UCSD_NEXT_THRD_CREATE);
    start_t *start = prepare(routine, arg);

    return start != NULL ? finish(start, next(thread, start_thrd, start))
                         : finish(NULL, next(thread, routine, arg));
}
