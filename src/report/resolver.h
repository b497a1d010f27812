/* Giving raw stacks their names. Each binary is opened once, however many processes use it. */
#ifndef UCSD_REPORT_RESOLVER_H
#define UCSD_REPORT_RESOLVER_H

#include "report/record.h"

/** Records point into it, so release it after them. */
typedef struct {
    const ucsd_config_t *config;
    int executable; /* a descriptor to try for stacks that come without a space, or -1 */
    ucsd_arena_t arena;
    struct ucsd_known_module *modules;
} ucsd_resolver_t;

void ucsd_resolver_release(ucsd_resolver_t *resolver);

/**
 * Resolve @a stack, without any frames of our own library.
 *
 * @param [in] space  Where the stack was captured, or NULL if that was in another process.
 */
ucsd_trace_t ucsd_resolve(ucsd_resolver_t *resolver, const ucsd_stack_t *stack,
                          ucsd_space_t *space);

#endif
