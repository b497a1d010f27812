#include "arch/x86_64/unwind/instruction.h"

#include "arch/x86_64/unwind/zydis.h"

#if HAVE_ZYDIS

bool ucsd_arch_has_decoder(void)
{
    return ucsd_zydis.decode != NULL;
}

/* The DWARF number of the integer register that @a reg is all or part of. */
static uint8_t integer_register(ZydisRegister reg)
{
    static const uint8_t by_encoding[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15B) {
        /* AH to BH come between BL and SPL. */
        return by_encoding[reg - (reg < ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AL : ZYDIS_REGISTER_AH)];
    }
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15) {
        return by_encoding[(reg - ZYDIS_REGISTER_AX) % UCSD_COUNT(by_encoding)];
    }
    return UCSD_NO_REG;
}

static ucsd_op_t classify(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return UCSD_OP_PADDING;
    case ZYDIS_MNEMONIC_CALL:
        return UCSD_OP_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return UCSD_OP_JUMP;
    case ZYDIS_MNEMONIC_JNZ:
        return UCSD_OP_BRANCH_IF_UNEQUAL;
    case ZYDIS_MNEMONIC_RET:
        return UCSD_OP_RETURN;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return UCSD_OP_TRAP;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        return UCSD_OP_PUSH;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        return UCSD_OP_POP;
    case ZYDIS_MNEMONIC_MOV:
        return UCSD_OP_MOVE;
    case ZYDIS_MNEMONIC_XCHG:
        return UCSD_OP_EXCHANGE;
    case ZYDIS_MNEMONIC_LEA:
        return UCSD_OP_LOAD_ADDRESS;
    case ZYDIS_MNEMONIC_ADD:
        return UCSD_OP_ADD;
    case ZYDIS_MNEMONIC_SUB:
        return UCSD_OP_SUBTRACT;
    case ZYDIS_MNEMONIC_CMP:
        return UCSD_OP_COMPARE;
    case ZYDIS_MNEMONIC_ENTER:
        return UCSD_OP_ENTER;
    case ZYDIS_MNEMONIC_LEAVE:
        return UCSD_OP_LEAVE;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_COND_BR ? UCSD_OP_BRANCH : UCSD_OP_OTHER;
    }
}

static ucsd_operand_t convert_memory(const ZydisDecodedOperandMem *memory, uint64_t next)
{
    ucsd_operand_t operand = {
        .kind = memory->index == ZYDIS_REGISTER_NONE ? UCSD_OPERAND_MEMORY : UCSD_OPERAND_INDEXED,
        .reg = integer_register(memory->base),
        .number = memory->disp.value + (memory->base == ZYDIS_REGISTER_RIP ? (int64_t)next : 0)};

    if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS) {
        operand.kind = UCSD_OPERAND_OTHER;
    }
    return operand;
}

static ucsd_operand_t convert(const ZydisDecodedOperand *operand, uint64_t next)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        return convert_memory(&operand->mem, next);
    }
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        return (ucsd_operand_t){UCSD_OPERAND_IMMEDIATE, UCSD_NO_REG, operand->imm.value.s};
    }

    uint8_t reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                      ? integer_register(operand->reg.value)
                      : UCSD_NO_REG;
    return (ucsd_operand_t){reg == UCSD_NO_REG    ? UCSD_OPERAND_OTHER
                            : operand->size == 64 ? UCSD_OPERAND_REGISTER
                                                  : UCSD_OPERAND_SUBREGISTER,
                            reg, 0};
}

bool ucsd_decode(ucsd_window_t *code, uint64_t address, ucsd_instruction_t *instruction)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction decoded;
    const uint8_t *bytes;

    size_t size = ucsd_window_peek(code, address, ZYDIS_MAX_INSTRUCTION_LENGTH, &bytes);
    if (size == 0 || ucsd_zydis.decode == NULL) {
        return false;
    }

    /* Zeros decode as an addition, but in code they are only ever filler. */
    *instruction =
        (ucsd_instruction_t){.address = address, .next = address + 1, .op = UCSD_OP_TRAP};
    if (bytes[0] == 0 && (size < 2 || bytes[1] == 0)) {
        instruction->op = UCSD_OP_PADDING;
        instruction->next += size > 2 && bytes[2] != 0;
        return true;
    }
    if (!ZYAN_SUCCESS(ucsd_zydis.decode(&ucsd_zydis.decoder, bytes, size, &decoded, operands))) {
        return true;
    }

    instruction->op = classify(&decoded);
    instruction->next = address + decoded.length;
    if (decoded.operand_count_visible > 0) {
        instruction->first = convert(&operands[0], instruction->next);
        if (operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative) {
            instruction->target = instruction->next + operands[0].imm.value.s;
        }
    }
    if (decoded.operand_count_visible > 1) {
        instruction->second = convert(&operands[1], instruction->next);
    }
    for (size_t i = 0; i < decoded.operand_count; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
            integer_register(operands[i].reg.value) != UCSD_NO_REG) {
            instruction->written |= 1U << integer_register(operands[i].reg.value);
        }
    }
    return true;
}

#else

bool ucsd_arch_has_decoder(void)
{
    return false;
}

bool ucsd_decode(ucsd_window_t *code, uint64_t address, ucsd_instruction_t *instruction)
{
    (void)code, (void)address, (void)instruction;
    return false;
}

#endif

bool ucsd_arch_for_each_exit(ucsd_space_t *space, ucsd_range_t range,
                             void (*visit)(ucsd_exit_t kind, uint64_t target, void *arg), void *arg)
{
    ucsd_instruction_t instruction;
    ucsd_window_t code;

    ucsd_window_init(&code, space);
    for (uint64_t at = range.start; at < range.end; at = instruction.next) {
        if (!ucsd_decode(&code, at, &instruction)) {
            return false;
        }
        if (instruction.target != 0 && instruction.op == UCSD_OP_CALL) {
            visit(UCSD_EXIT_CALL, instruction.target, arg);
        } else if (instruction.target != 0 && !ucsd_range_holds(range, instruction.target)) {
            visit(UCSD_EXIT_JUMP, instruction.target, arg);
        } else if (instruction.target == 0 && instruction.op == UCSD_OP_JUMP) {
            visit(UCSD_EXIT_INDIRECT_JUMP, 0, arg);
        }
    }
    return true;
}
