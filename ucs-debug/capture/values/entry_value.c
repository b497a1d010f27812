/*
 * An argument whose register has been reused is often still known to the caller, whose debug
 * information says what it passed at each call. That holds only if the call led straight here.
 */
#include "capture/values/location.h"
#include "model/trace.h"

#define NESTING_MAX 32

static bool is_call_site(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
                               Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, standard, attribute) ?: dwarf_attr(die, gnu, attribute);
}

static bool returns_to(Dwarf_Die *site, uint64_t address)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr found;

    return dwarf_formaddr(either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute), &found) ==
               0 &&
           found == address;
}

static bool is_tail_call(Dwarf_Die *site, uint64_t unused)
{
    (void)unused;
    return dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call);
}

static bool find_site(ucsd_scope_t *scope, Dwarf_Die *parent, bool (*is_it)(Dwarf_Die *, uint64_t),
                      uint64_t argument, int nesting, Dwarf_Die *site)
{
    UCSD_FOR_EACH_CHILD (child, parent, scope) {
        int tag = dwarf_tag(child);

        if (is_call_site(child) && is_it(child, argument)) {
            *site = *child;
            return true;
        }
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            nesting < NESTING_MAX && find_site(scope, child, is_it, argument, nesting + 1, site)) {
            return true;
        }
    }
    return false;
}

static bool calls(ucsd_scope_t *caller, Dwarf_Die *site, ucsd_scope_t *callee)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    uint64_t address;
    Dwarf_Addr entry;

    if (dwarf_formref_die(either(site, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
                          &target) == NULL) {
        return ucsd_evaluate(
                   caller, either(site, DW_AT_call_target, DW_AT_GNU_call_site_target, &attribute),
                   NULL, &address) &&
               dwarf_entrypc(&callee->function, &entry) == 0 && address == entry + callee->bias;
    }
    if (target.addr == callee->function.addr) {
        return true;
    }

    /* Another piece of code with that name is a clone, which may have changed the arguments. */
    const char *name = ucsd_die_linkage_name(&target);
    const char *own = ucsd_die_linkage_name(&callee->function);
    return !dwarf_hasattr(&target, DW_AT_low_pc) && !dwarf_hasattr(&target, DW_AT_ranges) &&
           name != NULL && own != NULL && strcmp(name, own) == 0;
}

static bool is_for(Dwarf_Die *argument, int reg, Dwarf_Die *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    Dwarf_Op *ops;
    size_t count;

    if (parameter != NULL) {
        return dwarf_formref_die(
                   either(argument, DW_AT_call_parameter, DW_AT_abstract_origin, &attribute),
                   &origin) != NULL &&
               origin.addr == parameter->addr;
    }
    return dwarf_getlocation(dwarf_attr(argument, DW_AT_location, &attribute), &ops, &count) == 0 &&
           ucsd_sole_register(ops, count) == reg;
}

static const ucsd_frame_t *find_caller(const ucsd_scope_t *scope)
{
    const ucsd_trace_t *trace = &scope->reading->thread->trace;
    const ucsd_frame_t *frame = scope->frame;

    while (frame->is_inlined) {
        frame++;
    }
    frame++;
    return frame < trace->frames + trace->count && frame->sp == scope->frame->cfa &&
                   !ucsd_frame_is_guessed(frame)
               ? frame
               : NULL;
}

bool ucsd_entry_value(ucsd_scope_t *scope, int reg, Dwarf_Die *parameter, uint64_t *value_p)
{
    const ucsd_frame_t *frame = find_caller(scope);
    Dwarf_Attribute attribute;
    ucsd_scope_t caller;
    Dwarf_Die site;

    /* By tail calls, a function could have come back to itself with other arguments. */
    if (frame == NULL || find_site(scope, &scope->function, is_tail_call, 0, 0, &site) ||
        !ucsd_scope_open(&caller, scope->reading, frame) ||
        !find_site(scope, &caller.function, returns_to, frame->ip - caller.bias, 0, &site) ||
        !calls(&caller, &site, scope)) {
        return false;
    }
    UCSD_FOR_EACH_CHILD (argument, &site, scope) {
        if (is_for(argument, reg, parameter)) {
            return ucsd_evaluate(
                &caller, either(argument, DW_AT_call_value, DW_AT_GNU_call_site_value, &attribute),
                NULL, value_p);
        }
    }
    return false;
}
