/* Eight threads fault at once, each in functions of its own. At least one
 * trace must be whole, with no other thread's frames mixed into it.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames poke0 relay0 worker0
 * @frames poke1 relay1 worker1
 * @frames poke2 relay2 worker2
 * @frames poke3 relay3 worker3
 * @frames poke4 relay4 worker4
 * @frames poke5 relay5 worker5
 * @frames poke6 relay6 worker6
 * @frames poke7 relay7 worker7
 */
#include <pthread.h>

static pthread_barrier_t gate;

#define CHAIN(n)                                                                                   \
    static void poke##n(int *p)                                                                    \
    {                                                                                              \
        *p = n;                                                                                    \
    }                                                                                              \
    static void relay##n(int *p)                                                                   \
    {                                                                                              \
        poke##n(p);                                                                                \
    }                                                                                              \
    static void *worker##n(void *p)                                                                \
    {                                                                                              \
        pthread_barrier_wait(&gate);                                                               \
        relay##n(p);                                                                               \
        return p;                                                                                  \
    }

CHAIN(0) /* @frame poke0 relay0 worker0 */
CHAIN(1) /* @frame poke1 relay1 worker1 */
CHAIN(2) /* @frame poke2 relay2 worker2 */
CHAIN(3) /* @frame poke3 relay3 worker3 */
CHAIN(4) /* @frame poke4 relay4 worker4 */
CHAIN(5) /* @frame poke5 relay5 worker5 */
CHAIN(6) /* @frame poke6 relay6 worker6 */
CHAIN(7) /* @frame poke7 relay7 worker7 */

int main(void)
{
    void *(*workers[8])(void *) = {worker0, worker1, worker2, worker3,
                                   worker4, worker5, worker6, worker7};
    pthread_t threads[8];

    pthread_barrier_init(&gate, 0, 8);
    for (int i = 0; i < 8; i++) {
        if (pthread_create(&threads[i], 0, workers[i], 0)) {
            return 99;
        }
    }
    for (int i = 0; i < 8; i++) {
        pthread_join(threads[i], 0);
    }
    return 0;
}
