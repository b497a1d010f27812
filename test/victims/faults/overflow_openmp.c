/* Endless recursion on an OpenMP worker.
 *
 * @build gcc -O0 -g -fopenmp $SRC -o case
 * @end SIGSEGV
 * @frames descend work
 * @stderr stack overflow
 * @stderr OMP_STACKSIZE
 */
int omp_get_thread_num(void);

static int descend(int depth)
{
    volatile int kept = depth;
    return descend(depth + 1) + kept; /* @frame descend */
}

static void work(void)
{
    if (omp_get_thread_num() == 1) {
        descend(0); /* @frame work */
    }
}

int main(void)
{
#pragma omp parallel num_threads(2)
    work();
    return 0;
}
