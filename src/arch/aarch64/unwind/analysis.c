/* What instructions do to the stack is not followed on this processor. */
#include "base/text.h"
#include "unwind/functions.h"

void ucsd_arch_load_decoder(void)
{
}

bool ucsd_arch_has_decoder(void)
{
    return false;
}

/* A label of assembly has no size, so its function is taken to reach up to the next one. */
void ucsd_arch_discover(ucsd_module_t *module, const ucsd_vector_t *gaps,
                        const ucsd_vector_t *entries, ucsd_vector_t *found)
{
    const uint64_t *starts = entries->items;

    (void)module;
    for (size_t i = 0; i < entries->count; i++) {
        const ucsd_range_t *gap = ucsd_vector_search(gaps, starts[i]);
        uint64_t next = i + 1 < entries->count ? starts[i + 1] : UINT64_MAX;

        if (gap != NULL && starts[i] < UCSD_MIN(gap->end, next)) {
            ucsd_vector_push(found, &(ucsd_range_t){starts[i], UCSD_MIN(gap->end, next)});
        }
    }
}

/* NOLINTBEGIN(readability-non-const-parameter): these are outputs in a port that analyzes */

bool ucsd_arch_analyze(ucsd_space_t *space, const ucsd_range_t *parts, size_t part_count,
                       ucsd_vector_t *spans, bool *has_tail_calls_p)
{
    (void)space, (void)parts, (void)part_count, (void)spans, (void)has_tail_calls_p;
    return false;
}

/* NOLINTEND(readability-non-const-parameter) */

bool ucsd_arch_analyze_stubs(ucsd_space_t *space, ucsd_range_t stubs, ucsd_vector_t *spans)
{
    (void)space, (void)stubs, (void)spans;
    return false;
}

UCSD_EXPORT ucs_status_t ucsd_intervals_get(ucsd_space_t *space, uint64_t address,
                                            ucsd_interval_t *intervals, size_t capacity,
                                            size_t *count_p)
{
    UCSD_KEEP_ERRNO();

    (void)intervals, (void)capacity;
    *count_p = 0;
    return ucsd_function_at(ucsd_module_at(space, address), address) == NULL ? UCS_ERR_NO_ELEM
                                                                             : UCS_ERR_UNSUPPORTED;
}

UCSD_EXPORT void ucsd_interval_format(const ucsd_interval_t *interval, char *buffer, size_t size)
{
    if (size > 0) {
        ucsd_format(buffer, size, "[0x%lx, 0x%lx) return address unknown", interval->start,
                    interval->end);
    }
}
