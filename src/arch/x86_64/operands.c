#include "arch/operands.h"

#include "arch/x86_64/unwind/zydis.h"

#if HAVE_ZYDIS
typedef struct {
    ucsd_space_t *space;
    const ucsd_regs_t *regs;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} decoded_t;

/* A general register of 32 or 64 bits. None counts as 0. */
static bool read_register(const decoded_t *decoded, ZydisRegister reg, uint64_t *value_p)
{
    /* DWARF's numbers, in the order of the encoding. */
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    bool is_narrow = reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D;

    if (reg == ZYDIS_REGISTER_NONE || reg == ZYDIS_REGISTER_RIP) {
        *value_p = reg == ZYDIS_REGISTER_RIP
                       ? decoded->regs->value[UCSD_REG_IP] + decoded->instruction.length
                       : 0;
        return true;
    }
    if (!is_narrow && (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)) {
        return false;
    }

    unsigned number = numbers[reg - (is_narrow ? ZYDIS_REGISTER_EAX : ZYDIS_REGISTER_RAX)];
    *value_p = decoded->regs->value[number] & (is_narrow ? UINT32_MAX : UINT64_MAX);
    return ucsd_regs_knows(decoded->regs, number);
}

/* False for gathers and thread-local storage, whose addresses need registers that we lack. */
static bool locate(const decoded_t *decoded, const ZydisDecodedOperand *operand,
                   ucsd_memory_operand_t *memory)
{
    uint64_t base;
    uint64_t index;

    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS ||
        !read_register(decoded, operand->mem.base, &base) ||
        !read_register(decoded, operand->mem.index, &index)) {
        return false;
    }
    *memory = (ucsd_memory_operand_t){
        .address = base + index * operand->mem.scale + (uint64_t)operand->mem.disp.value,
        .size = operand->size / 8,
        .base = base,
        .index = (int64_t)index,
        .scale = operand->mem.index != ZYDIS_REGISTER_NONE ? operand->mem.scale : 0};
    return true;
}

static bool read_value(const decoded_t *decoded, const ZydisDecodedOperand *operand,
                       uint64_t *value_p)
{
    ucsd_memory_operand_t memory;

    *value_p = 0;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        return read_register(decoded, operand->reg.value, value_p);
    }
    return locate(decoded, operand, &memory) && memory.size <= sizeof(*value_p) &&
           ucsd_space_get(decoded->space, memory.address, value_p, memory.size);
}

static bool decode(decoded_t *decoded)
{
    const uint8_t *bytes;
    ucsd_window_t window;

    if (ucsd_zydis.decode == NULL || !ucsd_regs_knows(decoded->regs, UCSD_REG_IP)) {
        return false;
    }
    ucsd_window_init(&window, decoded->space);

    size_t size = ucsd_window_peek(&window, decoded->regs->value[UCSD_REG_IP],
                                   ZYDIS_MAX_INSTRUCTION_LENGTH, &bytes);
    return ZYAN_SUCCESS(ucsd_zydis.decode(&ucsd_zydis.decoder, bytes, size, &decoded->instruction,
                                          decoded->operands));
}

ucsd_operands_t ucsd_arch_read_operands(ucsd_space_t *space, const ucsd_regs_t *regs)
{
    decoded_t decoded = {.space = space, .regs = regs};
    ucsd_operands_t found = {0};
    uint64_t value;

    if (!decode(&decoded)) {
        return found;
    }
    for (size_t i = 0;
         i < decoded.instruction.operand_count && found.memory_count < UCSD_COUNT(found.memory);
         i++) {
        found.memory_count +=
            locate(&decoded, &decoded.operands[i], &found.memory[found.memory_count]);
    }

    switch (decoded.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        if (ucsd_space_get(space, regs->value[UCSD_REG_SP], &found.target, sizeof(found.target))) {
            found.transfer = UCSD_TRANSFER_RETURN;
        }
        break;
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_JMP:
        if (read_value(&decoded, decoded.operands, &found.target)) {
            found.transfer = UCSD_TRANSFER_JUMP;
        }
        break;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        found.divides_by_zero = read_value(&decoded, decoded.operands, &value) && value == 0;
        break;
    default:
        break;
    }
    return found;
}
#else
ucsd_operands_t ucsd_arch_read_operands(ucsd_space_t *space, const ucsd_regs_t *regs)
{
    (void)space, (void)regs;
    return (ucsd_operands_t){0};
}
#endif
