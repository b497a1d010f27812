/* Giving raw stacks their names. Each binary is opened once, however many processes use it. */
#ifndef UCSD_MODEL_RESOLVER_H
#define UCSD_MODEL_RESOLVER_H

#include "model/record.h"
#include "symbols/binary.h"
#include "util/table.h"

/** Records point into it, so release it after them. */
typedef struct {
    const ucsd_config_t *config;
    int executable;       /* a descriptor to try for stacks that come without a space, or -1 */
    pid_t user_of_files;  /* a process that may see files which we do not, or 0 */
    bool is_raw;          /* open nothing, and leave the frames without names */
    bool has_lone_frames; /* each comes alone, so nothing tells whether or what it calls */
    ucsd_arena_t arena;
    struct ucsd_known_module *modules;
    ucsd_table_t index; /* of those, by a hash of path and build-id */
} ucsd_resolver_t;

void ucsd_resolver_release(ucsd_resolver_t *resolver);

/**
 * Resolve @a stack, without any frames of our own library.
 *
 * @param [in] space  Where the stack was captured, or NULL if that was in another process.
 */
ucsd_trace_t ucsd_resolve(ucsd_resolver_t *resolver, const ucsd_stack_t *stack,
                          ucsd_space_t *space);

/** The same, giving each frame a copy of its registers from ucsd_stack_capture_with_regs(). */
ucsd_trace_t ucsd_resolve_with_regs(ucsd_resolver_t *resolver, const ucsd_stack_t *stack,
                                    const ucsd_regs_t *frame_regs, ucsd_space_t *space);

/**
 * Name the frames of @a trace that have no line, where their modules are found here. Each address
 * is looked up once. The modules learn whether they have a file.
 */
ucsd_trace_t ucsd_resolve_again(ucsd_resolver_t *resolver, const ucsd_trace_t *trace);

/** The open file of a module, or NULL. */
ucsd_binary_t *ucsd_resolver_binary(ucsd_resolver_t *resolver, const ucsd_module_record_t *module);

/** Take the frames at one address, which another node has named, as the answer for it. */
void ucsd_resolver_learn(ucsd_resolver_t *resolver, const ucsd_trace_t *site);

#endif
