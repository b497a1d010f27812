/* Faults as programs really have them. The argument chooses one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATE __attribute__((noipa))
#define CELL(i)  cells[i]

typedef struct {
    double height[5], flux;
} cell_t;
typedef struct {
    void (*on_step)(int);
} hooks_t;
typedef double pair_t __attribute__((vector_size(16)));

cell_t *grid[2];

static inline void store_halo(int index, double flux)
{
    cell_t *halo = grid[index % 2];
    halo->flux = flux;
}

SEPARATE static void behind_macro(double *cells, double **rows)
{
    double *row = rows[0];
    CELL(3) = row[1];
}

SEPARATE static double continued(const double *weights, const double *spins, long site)
{
    return spins[site] * weights[0] + weights[1];
}

SEPARATE static void read_deck(FILE *deck, int *count)
{
    if (fscanf(deck, "%d", count) != 1) {
        exit(1);
    }
}

SEPARATE static void capitalize(char *name)
{
    name[0] = 'N';
}
SEPARATE static void step(hooks_t *hooks)
{
    hooks->on_step(1);
    puts("stepped");
}
SEPARATE static int share(int items, int first, int last)
{
    return items / (last - first);
}
SEPARATE static void fill(void *block, int byte, size_t size)
{
    memset(block, byte, size);
}

SEPARATE static void twice(double *values)
{
    *(pair_t *)values *= 2;
}

SEPARATE static void overrun(size_t size)
{
    char name[8];
    fill(name, 'a', size);
}

SEPARATE static void large_frame(size_t size)
{
    char work[size];
    fill(work, 0, size);
}

SEPARATE static void relax(double *cells, int count)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < count; i++) {
        if (i == count - 1) {
            cells[i] = 1; /* @frame region */
        }
    }
}

int main(int argc, char **argv)
{
    static double values[8] __attribute__((aligned(16)));
    const char *way = argv[1];

    if (strcmp(way, "inlined") == 0) {
        store_halo(atoi(way), argc);
    }
    if (strcmp(way, "macro") == 0) {
        behind_macro(NULL, (double *[]){values});
    }
    if (strcmp(way, "continued") == 0) {
        continued(values, values, 1L << 40);
    }
    if (strcmp(way, "stream") == 0) {
        read_deck(fopen("absent", "r"), &argc);
    }
    if (strcmp(way, "literal") == 0) {
        capitalize("north");
    }
    if (strcmp(way, "hook") == 0) {
        step(&(hooks_t){0});
    }
    if (strcmp(way, "divide") == 0) {
        share(7, 2, 2);
    }
    if (strcmp(way, "misaligned") == 0) {
        twice(values + 1);
    }
    if (strcmp(way, "impossible") == 0) {
        fill((void *)0x3ff0000000000000, 0, 4);
    }
    if (strcmp(way, "overrun") == 0) {
        overrun(64);
    }
    if (strcmp(way, "large") == 0) {
        large_frame(64 << 20);
    }
    if (strcmp(way, "openmp") == 0) {
        relax(NULL, 10); /* @frame main */
    }
    return 0;
}
