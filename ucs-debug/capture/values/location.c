#include "capture/values/location.h"

#include "capture/values/arithmetic.h"
#include "capture/values/object.h"
#include "model/trace.h"
#include "symbols/binary.h"

#define STACK_MAX    32
#define PIECES_MAX   1024 /* bytes of one variable */
#define REGISTER_MAX 16   /* bytes */
#define DEPTH_MAX    16   /* of expressions that need others */

typedef struct {
    ucsd_scope_t *scope;
    Dwarf_Attribute *attribute;
    const ucsd_object_t *object;
    ucsd_number_t stack[STACK_MAX];
    size_t depth;
    bool has_failed;
} machine_t;

static void push(machine_t *machine, ucsd_number_t number)
{
    if (machine->depth == STACK_MAX) {
        machine->has_failed = true;
    } else {
        machine->stack[machine->depth++] = number;
    }
}

static void push_if(machine_t *machine, bool is_known, uint64_t bits)
{
    machine->has_failed |= !is_known;
    push(machine, ucsd_generic_number(bits));
}

static ucsd_number_t peek(machine_t *machine, uint64_t distance)
{
    machine->has_failed |= distance >= machine->depth;
    return distance < machine->depth ? machine->stack[machine->depth - 1 - distance]
                                     : ucsd_generic_number(0);
}

static ucsd_number_t pop(machine_t *machine)
{
    ucsd_number_t top = peek(machine, 0);

    machine->depth -= machine->depth > 0;
    return top;
}

/*
 * Whether a register that calls may change still holds what it held in this frame. gcc names one
 * across a call only if it knows that the callee leaves it alone; clang does so regardless.
 */
static bool shares_top_registers(const ucsd_scope_t *scope)
{
    const ucsd_thread_record_t *thread = scope->reading->thread;
    const ucsd_regs_t *regs = scope->frame->regs;

    if (regs->value[UCSD_REG_IP] == thread->regs.value[UCSD_REG_IP] &&
        regs->value[UCSD_REG_SP] == thread->regs.value[UCSD_REG_SP]) {
        return true;
    }
    for (const ucsd_frame_t *inner = thread->trace.frames; inner < scope->frame; inner++) {
        if (inner->is_signal_return || inner->module != scope->frame->module) {
            return false;
        }
    }
    return scope->is_optimized_by_gcc && scope->frame > thread->trace.frames;
}

/* Returns its size, or 0. */
static size_t read_register(const ucsd_scope_t *scope, uint64_t reg, uint8_t bytes[REGISTER_MAX])
{
    const ucsd_thread_record_t *thread = scope->reading->thread;
    const ucsd_regs_t *regs = scope->frame->regs;

    if (reg < UCSD_REG_COUNT) {
        if (!ucsd_regs_knows(regs, (unsigned)reg) && shares_top_registers(scope)) {
            regs = &thread->regs;
        }
        memcpy(bytes, &regs->value[reg], sizeof(regs->value[reg]));
        return ucsd_regs_knows(regs, (unsigned)reg) ? sizeof(regs->value[reg]) : 0;
    }
    return thread->fp_regs != NULL && reg < UINT16_MAX && shares_top_registers(scope) &&
                   ucsd_arch_fp_register(thread->fp_regs, (unsigned)reg, bytes)
               ? REGISTER_MAX
               : 0;
}

static void push_register(machine_t *machine, uint64_t reg, uint64_t offset)
{
    uint8_t bytes[REGISTER_MAX] = {0};
    bool is_known = read_register(machine->scope, reg, bytes) > 0;
    uint64_t value;

    memcpy(&value, bytes, sizeof(value));
    push_if(machine, is_known, value + offset);
}

/* It is taken from the caller's stack pointer, which is only as good as the caller itself. */
static bool knows_frame_address(const ucsd_scope_t *scope)
{
    const ucsd_trace_t *trace = &scope->reading->thread->trace;
    const ucsd_frame_t *end = trace->frames + trace->count;
    const ucsd_frame_t *frame = scope->frame;

    while (frame + 1 < end && frame->is_inlined) {
        frame++;
    }
    return frame->cfa != 0 && !(frame + 1 < end && ucsd_frame_is_guessed(frame + 1));
}

static void push_frame_base(machine_t *machine, uint64_t offset)
{
    Dwarf_Attribute attribute;
    ucsd_object_t base = ucsd_locate(
        machine->scope, dwarf_attr(&machine->scope->function, DW_AT_frame_base, &attribute), NULL);
    uint64_t address = base.address;

    /* It is an address, or the register that holds one. */
    bool is_known = base.place == UCSD_OBJECT_IN_MEMORY ||
                    ucsd_object_read(machine->scope, &base, &address, sizeof(address));
    push_if(machine, is_known, address + offset);
}

/* The type that a typed operation names. */
static ucsd_number_t type_of(machine_t *machine, const Dwarf_Op *op)
{
    Dwarf_Word encoding = 0;
    Dwarf_Die type;
    bool is_conversion = op->atom == DW_OP_convert || op->atom == DW_OP_GNU_convert ||
                         op->atom == DW_OP_reinterpret || op->atom == DW_OP_GNU_reinterpret;

    if (is_conversion && op->number == 0) {
        return ucsd_generic_number(0);
    }

    int size = dwarf_getlocation_die(machine->attribute, op, &type) == 0 &&
                       ucsd_die_number(&type, DW_AT_encoding, &encoding)
                   ? dwarf_bytesize(&type)
                   : 0;
    if (size < 1 || size > 8 || (encoding == DW_ATE_float && size != 4 && size != 8)) {
        machine->has_failed = true;
        return ucsd_generic_number(0);
    }
    if (encoding == DW_ATE_float) {
        return (ucsd_number_t){UCSD_NUMBER_FLOAT, (unsigned)size, 0};
    }

    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    return (ucsd_number_t){is_signed ? UCSD_NUMBER_SIGNED : UCSD_NUMBER_UNSIGNED, (unsigned)size,
                           0};
}

static void retype_top(machine_t *machine, const Dwarf_Op *op)
{
    uint64_t bits = pop(machine).bits;

    push(machine, ucsd_number_like(type_of(machine, op), bits));
}

static void dereference(machine_t *machine, uint64_t size)
{
    uint64_t address = pop(machine).bits;
    uint64_t value = 0;
    bool is_read = size <= sizeof(value) &&
                   ucsd_space_get(machine->scope->reading->space, address, &value, size);

    push_if(machine, is_read, value);
}

int ucsd_sole_register(const Dwarf_Op *ops, size_t count)
{
    if (count != 1) {
        return -1;
    }
    if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) {
        return ops->atom - DW_OP_reg0;
    }
    return ops->atom == DW_OP_regx || ops->atom == DW_OP_regval_type ||
                   ops->atom == DW_OP_GNU_regval_type
               ? (int)(ops->number & UINT16_MAX)
               : -1;
}

static void push_entry_value(machine_t *machine, const Dwarf_Op *op)
{
    Dwarf_Attribute inner;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t value = 0;

    if (dwarf_getlocation_attr(machine->attribute, op, &inner) != 0 ||
        dwarf_getlocation(&inner, &ops, &count) != 0 || ucsd_sole_register(ops, count) < 0) {
        machine->has_failed = true;
        return;
    }

    bool is_known = ucsd_entry_value(machine->scope, ucsd_sole_register(ops, count), NULL, &value);
    push_if(machine, is_known, value);
    if (ops->atom == DW_OP_regval_type || ops->atom == DW_OP_GNU_regval_type) {
        retype_top(machine, ops);
    }
}

/* The operations whose operand is another attribute or DIE. */
static void push_indirect(machine_t *machine, const Dwarf_Op *op)
{
    Dwarf_Attribute operand;
    Dwarf_Block block;
    Dwarf_Die die;
    uint64_t value = 0;
    bool is_known = false;

    if (op->atom == DW_OP_GNU_parameter_ref) {
        is_known = dwarf_getlocation_die(machine->attribute, op, &die) == 0 &&
                   ucsd_entry_value(machine->scope, -1, &die, &value);
    } else if (op->atom == DW_OP_GNU_variable_value) {
        if (dwarf_getlocation_die(machine->attribute, op, &die) == 0) {
            ucsd_object_t variable = ucsd_scope_read(machine->scope, &die);

            is_known = ucsd_object_integer(machine->scope, &variable, (int64_t *)&value);
        }
    } else if (dwarf_getlocation_attr(machine->attribute, op, &operand) != 0) {
        is_known = false;
    } else if (op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index) {
        is_known = dwarf_formaddr(&operand, &value) == 0 && value != 0;
        value += machine->scope->bias;
    } else if (dwarf_formblock(&operand, &block) == 0 && block.length <= sizeof(value)) {
        memcpy(&value, block.data, block.length);
        is_known = true;
    }
    push_if(machine, is_known, value);
}

/* Returns false for an operation that does not add a number of its own. */
static bool load(machine_t *machine, const Dwarf_Op *op)
{
    const ucsd_scope_t *scope = machine->scope;
    const ucsd_object_t *object = machine->object;

    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push_if(machine, true, op->atom - (unsigned)DW_OP_lit0);
        return true;
    case DW_OP_const1u ... DW_OP_consts:
        push_if(machine, true, op->number);
        return true;
    case DW_OP_addr: /* the linker leaves 0 for a variable that it has dropped */
        push_if(machine, op->number != 0, op->number + scope->bias);
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, op->atom - (unsigned)DW_OP_breg0, op->number);
        return true;
    case DW_OP_bregx:
        push_register(machine, op->number, op->number2);
        return true;
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        push_register(machine, op->number, 0);
        retype_top(machine, op);
        return true;
    case DW_OP_fbreg:
        push_frame_base(machine, op->number);
        return true;
    case DW_OP_call_frame_cfa:
        push_if(machine, knows_frame_address(scope), scope->frame->cfa);
        return true;
    case DW_OP_push_object_address:
        push_if(machine, object != NULL && object->place == UCSD_OBJECT_IN_MEMORY,
                object != NULL ? object->address : 0);
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        push_entry_value(machine, op);
        return true;
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        push_indirect(machine, op);
        retype_top(machine, op);
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
    case DW_OP_GNU_parameter_ref:
    case DW_OP_GNU_variable_value:
        push_indirect(machine, op);
        return true;
    default:
        return false;
    }
}

static void rotate(machine_t *machine, size_t count)
{
    ucsd_number_t top = peek(machine, 0);

    peek(machine, count - 1);
    if (!machine->has_failed) {
        ucsd_number_t *lowest = &machine->stack[machine->depth - count];

        memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
        *lowest = top;
    }
}

static void calculate(machine_t *machine, const Dwarf_Op *op)
{
    ucsd_number_t result = pop(machine);

    if (op->atom == DW_OP_plus_uconst) {
        machine->has_failed |=
            !ucsd_number_binary(&result, DW_OP_plus, ucsd_number_like(result, op->number));
    } else if (op->atom == DW_OP_convert || op->atom == DW_OP_GNU_convert) {
        ucsd_number_t type = type_of(machine, op);

        machine->has_failed |= !ucsd_number_convert(&result, type);
    } else if (!ucsd_number_unary(&result, op->atom)) {
        ucsd_number_t right = result;

        result = pop(machine);
        machine->has_failed |= !ucsd_number_binary(&result, op->atom, right);
    }
    push(machine, result);
}

static void transform(machine_t *machine, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_nop:
        break;
    case DW_OP_dup:
        push(machine, peek(machine, 0));
        break;
    case DW_OP_over:
        push(machine, peek(machine, 1));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, op->number));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        rotate(machine, 2);
        break;
    case DW_OP_rot:
        rotate(machine, 3);
        break;
    case DW_OP_deref:
        dereference(machine, sizeof(uint64_t));
        break;
    case DW_OP_deref_size:
        dereference(machine, op->number);
        break;
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        dereference(machine, op->number);
        retype_top(machine, op);
        break;
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        retype_top(machine, op);
        break;
    default:
        calculate(machine, op);
    }
}

/* The index that a branch leads to. Past the last operation is the end. */
static size_t branch(machine_t *machine, const Dwarf_Op *ops, size_t count, const Dwarf_Op *op)
{
    const Dwarf_Word branch_size = 3;
    Dwarf_Word target = op->offset + branch_size + (Dwarf_Word)(int16_t)op->number;
    size_t index = 0;

    while (index < count && ops[index].offset < target) {
        index++;
    }
    machine->has_failed |= index < count && ops[index].offset != target;
    return index;
}

static bool run(machine_t *machine, const Dwarf_Op *ops, size_t count, uint64_t *value_p)
{
    ucsd_reading_t *reading = machine->scope->reading;

    machine->depth = 0;
    machine->has_failed = ++reading->depth > DEPTH_MAX;
    for (size_t next = 0; next < count && !machine->has_failed;) {
        const Dwarf_Op *op = &ops[next++];

        if (!ucsd_scope_step(machine->scope)) {
            machine->has_failed = true;
        } else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
            if (op->atom == DW_OP_skip || pop(machine).bits != 0) {
                next = branch(machine, ops, count, op);
            }
        } else if (!load(machine, op)) {
            transform(machine, op);
        }
    }
    reading->depth--;
    *value_p = pop(machine).bits;
    return !machine->has_failed;
}

/* An expression without pieces. */
static ucsd_object_t locate_whole(machine_t *machine, const Dwarf_Op *ops, size_t count)
{
    ucsd_arena_t *arena = machine->scope->reading->arena;
    uint8_t bytes[REGISTER_MAX];
    Dwarf_Block block;
    uint64_t value;

    if (count == 0) {
        return (ucsd_object_t){0};
    }
    if (ucsd_sole_register(ops, count) >= 0) {
        size_t size = read_register(machine->scope, (uint64_t)ucsd_sole_register(ops, 1), bytes);

        return ucsd_object_of_bytes(bytes, size, arena);
    }
    if (ops->atom == DW_OP_implicit_value) {
        return dwarf_getlocation_implicit_value(machine->attribute, ops, &block) == 0
                   ? ucsd_object_of_bytes(block.data, UCSD_MIN(block.length, PIECES_MAX), arena)
                   : (ucsd_object_t){0};
    }

    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    if (!run(machine, ops, count - is_value, &value)) {
        return (ucsd_object_t){0};
    }
    return is_value ? ucsd_object_of_bytes(&value, sizeof(value), arena)
                    : (ucsd_object_t){.place = UCSD_OBJECT_IN_MEMORY, .address = value};
}

static ucsd_object_t locate_pieces(machine_t *machine, const Dwarf_Op *ops, size_t count)
{
    uint8_t *bytes = UCSD_NEW_ARRAY(machine->scope->reading->arena, uint8_t, PIECES_MAX);
    bool *is_known = UCSD_NEW_ARRAY(machine->scope->reading->arena, bool, PIECES_MAX);
    size_t size = 0;

    /* After a piece that is counted in bits, all the rest stays unknown. */
    for (size_t start = 0, end = 0; end < count && ops[end].atom != DW_OP_bit_piece; end++) {
        if (ops[end].atom != DW_OP_piece) {
            continue;
        }
        if (ops[end].number > PIECES_MAX - size) {
            break;
        }

        ucsd_object_t piece = locate_whole(machine, ops + start, end - start);
        memset(is_known + size,
               ucsd_object_read(machine->scope, &piece, bytes + size, ops[end].number),
               ops[end].number);
        size += ops[end].number;
        start = end + 1;
    }
    return (ucsd_object_t){
        .place = UCSD_OBJECT_IN_BYTES, .bytes = bytes, .is_known = is_known, .size = size};
}

static bool find_expression(const machine_t *machine, Dwarf_Op **ops_p, size_t *count_p)
{
    return machine->attribute != NULL &&
           dwarf_getlocation_addr(machine->attribute, machine->scope->frame->offset, ops_p, count_p,
                                  1) == 1;
}

ucsd_object_t ucsd_locate(ucsd_scope_t *scope, Dwarf_Attribute *attribute,
                          const ucsd_object_t *object)
{
    machine_t machine = {.scope = scope, .attribute = attribute, .object = object};
    Dwarf_Op *ops;
    size_t count;

    if (!find_expression(&machine, &ops, &count) || count == 0) {
        return (ucsd_object_t){0};
    }
    return ops[count - 1].atom == DW_OP_piece || ops[count - 1].atom == DW_OP_bit_piece
               ? locate_pieces(&machine, ops, count)
               : locate_whole(&machine, ops, count);
}

bool ucsd_evaluate(ucsd_scope_t *scope, Dwarf_Attribute *attribute, const ucsd_object_t *object,
                   uint64_t *value_p)
{
    machine_t machine = {.scope = scope, .attribute = attribute, .object = object};
    Dwarf_Op *ops;
    size_t count;

    return find_expression(&machine, &ops, &count) && count > 0 &&
           run(&machine, ops, count - (ops[count - 1].atom == DW_OP_stack_value), value_p);
}

static ucsd_object_t locate_constant(const ucsd_scope_t *scope, Dwarf_Attribute *attribute)
{
    ucsd_arena_t *arena = scope->reading->arena;
    const char *text = dwarf_formstring(attribute);
    Dwarf_Block block;
    Dwarf_Word value;

    if (text != NULL) {
        return ucsd_object_of_bytes(text, strnlen(text, PIECES_MAX) + 1, arena);
    }
    if (dwarf_formblock(attribute, &block) == 0) {
        return ucsd_object_of_bytes(block.data, UCSD_MIN(block.length, PIECES_MAX), arena);
    }
    return dwarf_formudata(attribute, &value) == 0
               ? ucsd_object_of_bytes(&value, sizeof(value), arena)
               : (ucsd_object_t){0};
}

/* One that another unit defines. */
static ucsd_object_t locate_by_symbol(const ucsd_scope_t *scope, Dwarf_Die *variable)
{
    ucsd_binary_t *binary = ucsd_resolver_binary(scope->reading->resolver, scope->frame->module);
    const char *name = ucsd_die_linkage_name(variable);
    uint64_t address;

    return name != NULL && ucsd_binary_find_variable(binary, name, &address)
               ? (ucsd_object_t){.place = UCSD_OBJECT_IN_MEMORY, .address = address + scope->bias}
               : (ucsd_object_t){0};
}

ucsd_object_t ucsd_locate_variable(ucsd_scope_t *scope, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_attr(variable, DW_AT_location, &attribute) == NULL &&
        dwarf_attr_integrate(variable, DW_AT_const_value, &attribute) != NULL) {
        return locate_constant(scope, &attribute);
    }

    /* The executable may have its own copy of a library's global, and then that one is in use. */
    if (ucsd_die_flag(variable, DW_AT_external) &&
        strcmp(scope->frame->module->path, scope->reading->executable ?: "") != 0) {
        return (ucsd_object_t){0};
    }
    if (dwarf_attr_integrate(variable, DW_AT_location, &attribute) == NULL) {
        return dwarf_hasattr(variable, DW_AT_declaration) ? locate_by_symbol(scope, variable)
                                                          : (ucsd_object_t){0};
    }

    /* One place for the whole function is true only once the prologue has filled it. */
    if (scope->is_in_prologue && dwarf_getlocation(&attribute, &ops, &count) == 0 && count > 0 &&
        ops->atom == DW_OP_fbreg) {
        return (ucsd_object_t){0};
    }
    return ucsd_locate(scope, &attribute, NULL);
}
