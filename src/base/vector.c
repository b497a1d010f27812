#include "base/vector.h"

#include "base/sys.h"

#include <string.h>
#include <sys/mman.h>

#define FIRST_SIZE ((size_t)16384)

static bool grow(ucsd_vector_t *vector)
{
    size_t bytes = UCSD_MAX(vector->bytes * 2, FIRST_SIZE + vector->item_size);
    void *items = vector->items == NULL ? ucsd_pages_alloc(bytes)
                                        : (void *)syscall(SYS_mremap, vector->items, vector->bytes,
                                                          bytes, (long)MREMAP_MAYMOVE);

    if (items == NULL || items == MAP_FAILED) {
        return false;
    }
    vector->items = items;
    vector->bytes = bytes;
    return true;
}

void *ucsd_vector_push(ucsd_vector_t *vector, const void *item)
{
    if ((vector->count + 1) * vector->item_size > vector->bytes && !grow(vector)) {
        vector->is_incomplete = true;
        return NULL;
    }
    return memcpy(ucsd_vector_at(vector, vector->count++), item, vector->item_size);
}

void ucsd_vector_release(ucsd_vector_t *vector)
{
    ucsd_pages_free(vector->items, vector->bytes);
    *vector = (ucsd_vector_t){.item_size = vector->item_size};
}

static void swap_items(ucsd_vector_t *vector, size_t left, size_t right)
{
    char *a = ucsd_vector_at(vector, left);
    char *b = ucsd_vector_at(vector, right);
    char held[64];

    for (size_t done = 0; done < vector->item_size; done += sizeof(held)) {
        size_t size = UCSD_MIN(sizeof(held), vector->item_size - done);
        memcpy(held, a + done, size);
        memcpy(a + done, b + done, size);
        memcpy(b + done, held, size);
    }
}

static void sift_down(ucsd_vector_t *heap, size_t root, size_t count,
                      int (*compare)(const void *, const void *))
{
    for (size_t child = 2 * root + 1; child < count; root = child, child = 2 * root + 1) {
        if (child + 1 < count &&
            compare(ucsd_vector_at(heap, child), ucsd_vector_at(heap, child + 1)) < 0) {
            child++;
        }
        if (compare(ucsd_vector_at(heap, root), ucsd_vector_at(heap, child)) >= 0) {
            return;
        }
        swap_items(heap, root, child);
    }
}

/* A heap sort, because glibc's qsort calls malloc. */
void ucsd_vector_sort(ucsd_vector_t *vector, int (*compare)(const void *, const void *))
{
    for (size_t root = vector->count / 2; root-- > 0;) {
        sift_down(vector, root, vector->count, compare);
    }
    for (size_t count = vector->count; count-- > 1;) {
        swap_items(vector, 0, count);
        sift_down(vector, 0, count, compare);
    }
}

int ucsd_compare_keys(const void *left, const void *right)
{
    return UCSD_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void *ucsd_search(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low == 0 ? NULL : (char *)items + (low - 1) * item_size;
}
