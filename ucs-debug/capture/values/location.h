/* Where a variable is, from DWARF's expressions. Whatever is not certain is absent. */
#ifndef UCSD_CAPTURE_VALUES_LOCATION_H
#define UCSD_CAPTURE_VALUES_LOCATION_H

#include "capture/values/scope.h"

/** The result has no type yet. */
ucsd_object_t ucsd_locate_variable(ucsd_scope_t *scope, Dwarf_Die *variable);

/** The same for an attribute that is a location; @a object is what it describes, or NULL. */
ucsd_object_t ucsd_locate(ucsd_scope_t *scope, Dwarf_Attribute *attribute,
                          const ucsd_object_t *object);

/** The number that an expression gives, such as a bound of @a object, which may be NULL. */
bool ucsd_evaluate(ucsd_scope_t *scope, Dwarf_Attribute *attribute, const ucsd_object_t *object,
                   uint64_t *value_p);

/**
 * In entry_value.c: what the caller passed to the scope's function, by its debug information.
 *
 * @param [in] reg        The register that held the argument, or -1.
 * @param [in] parameter  Else the parameter that the compiler has removed.
 */
bool ucsd_entry_value(ucsd_scope_t *scope, int reg, Dwarf_Die *parameter, uint64_t *value_p);

/** The register that an expression of one operation names, or -1. */
int ucsd_sole_register(const Dwarf_Op *ops, size_t count);

#endif
