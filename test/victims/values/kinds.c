/* One variable of each kind, and the faults that name one. The argument chooses the fault. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define IS(name) (strcmp(argv[1], name) == 0)

typedef enum {
    CALM,
    STORM = -3
} weather_t;

typedef struct patch {
    int size;
    unsigned level : 3;
    int shift : 5;
    double *density;
    struct patch *next;
} patch_t;

long cell_count = 12;

__attribute__((noinline)) void fill(patch_t *patch, int index, double flux, const char *label)
{
    weather_t weather = STORM;
    bool is_wet = true;
    float ratio = 0.1f;
    double broken = flux * NAN;
    char letter = 'x';
    short corners[2][2] = {{1, 2}, {3, -4}};

    patch->density[index] = flux + (double)cell_count; // @frame fill
    int later = index;
    __asm__ volatile("" ::"r"(later), "r"(weather), "r"(is_wet), "m"(ratio), "m"(broken),
                     "r"(letter), "m"(corners), "r"(label));
}

__attribute__((noinline)) void store(char *grid, int rows, int columns)
{
    grid[rows * columns] = 1;
}

__attribute__((noinline)) int share(int items, const patch_t *patch)
{
    return items / patch->size;
}

__attribute__((noinline)) void clear(double *cells)
{
    for (volatile double *cell = cells;; cell++) {
        *cell = 0;
    }
}

int main(int argc, char **argv)
{
    patch_t patch = {.level = 5, .shift = -2};
    char *block =
        mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    double *cells = (double *)(block + (1 << 20));

    mprotect(cells, 8192, PROT_READ | PROT_WRITE);
    if (IS("divide")) {
        return share(argc, &patch);
    }
    if (IS("wrap")) {
        store((char *)cells, 65536, 65534 + argc - 1);
    }
    if (IS("overrun")) {
        clear(cells);
    }
    patch.density = IS("null") ? NULL : IS("wild") ? (double *)0xdeadbeefdeadbee0 : cells;
    fill(&patch, IS("index") ? 100000 : argc, 0.125 * argc, "north\n");
    return 0;
}
