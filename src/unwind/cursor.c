/* The public cursor: a ucsd_walk_t in a box whose size never changes. */
#include "unwind/walk.h"

_Static_assert(sizeof(ucsd_walk_t) <= sizeof(ucsd_cursor_t), "a walk must fit in a cursor");

static const ucsd_walk_t *walk_of(const ucsd_cursor_t *cursor)
{
    return (const ucsd_walk_t *)cursor;
}

UCSD_EXPORT const char *ucsd_method_name(ucsd_method_t method)
{
    static const char *const names[] = {"context", "cfi", "analysis", "frame-pointer", "scan"};

    return (size_t)method < UCSD_COUNT(names) ? names[method] : "unknown";
}

UCSD_EXPORT void ucsd_cursor_init_context(ucsd_cursor_t *cursor, const void *ucontext)
{
    ucsd_regs_t regs;

    ucsd_arch_regs_from_context(ucontext, &regs);
    ucsd_walk_init((ucsd_walk_t *)cursor, ucsd_space_self(), &regs);
}

UCSD_EXPORT UCSD_NOINLINE void ucsd_cursor_init_here(ucsd_cursor_t *cursor)
{
    ucsd_walk_t *walk = (ucsd_walk_t *)cursor;
    ucsd_regs_t regs;

    ucsd_arch_capture_regs(&regs);
    ucsd_walk_init(walk, ucsd_space_self(), &regs);
    ucsd_walk_step(walk); /* out of this function */
    walk->method = UCSD_METHOD_CONTEXT;
    walk->location = 0;
}

UCSD_EXPORT ucsd_step_t ucsd_cursor_step(ucsd_cursor_t *cursor)
{
    return ucsd_walk_step((ucsd_walk_t *)cursor);
}

UCSD_EXPORT uint64_t ucsd_cursor_ip(const ucsd_cursor_t *cursor)
{
    return ucsd_walk_ip(walk_of(cursor));
}

UCSD_EXPORT ucsd_normalized_ip_t ucsd_cursor_normalized_ip(const ucsd_cursor_t *cursor)
{
    const ucsd_module_t *module = walk_of(cursor)->site.module;
    uint64_t ip = ucsd_walk_ip(walk_of(cursor));

    return module != NULL ? (ucsd_normalized_ip_t){module->id, ip - module->bias}
                          : (ucsd_normalized_ip_t){0, ip};
}

UCSD_EXPORT int ucsd_cursor_is_return_address(const ucsd_cursor_t *cursor)
{
    return walk_of(cursor)->site.kind == UCSD_SITE_AFTER_CALL;
}

UCSD_EXPORT ucsd_method_t ucsd_cursor_method(const ucsd_cursor_t *cursor)
{
    return walk_of(cursor)->method;
}

UCSD_EXPORT uint64_t ucsd_cursor_return_address_location(const ucsd_cursor_t *cursor)
{
    return walk_of(cursor)->location;
}

UCSD_EXPORT ucs_status_t ucsd_cursor_register(const ucsd_cursor_t *cursor, unsigned reg,
                                              uint64_t *value_p)
{
    if (reg >= UCSD_REG_COUNT || !ucsd_walk_knows(walk_of(cursor), reg)) {
        return UCS_ERR_NO_ELEM;
    }
    *value_p = walk_of(cursor)->regs.value[reg];
    return UCS_OK;
}
