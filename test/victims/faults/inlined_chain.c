/* Three functions inlined into one machine frame at -O2.
 *
 * @build gcc -O2 -g $SRC -o case
 * @end SIGSEGV
 * @frames load_cell add_cell sum_row reduce_grid main
 */
#define INLINE static inline __attribute__((always_inline))

static volatile int *volatile grid;
static volatile int loads;

INLINE int load_cell(volatile int *row, int i)
{
    loads++; /* keeps the fault off the first instruction, which has many lines */
    volatile int cell = row[i]; /* @frame load_cell */
    return cell;
}

INLINE int add_cell(int sum, volatile int *row, int i)
{
    return sum + load_cell(row, i); /* @frame add_cell */
}

INLINE int sum_row(volatile int *row, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++) {
        sum = add_cell(sum, row, i); /* @frame sum_row */
    }
    return sum;
}

__attribute__((noipa)) int reduce_grid(int n)
{
    return 3 * sum_row(grid, n); /* @frame reduce_grid */
}

int main(void)
{
    return reduce_grid(8) == 1; /* @frame main */
}
