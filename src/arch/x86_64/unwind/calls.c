/* The few instructions that are matched by their bytes, since a decoder cannot go backwards. */
#include "unwind/cfi_rules.h"
#include "unwind/libraries.h"

#include <string.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_GROUP_5 = 0xff, /* an indirect call where the ModRM byte's reg field is 2 */
    PREFIX_BND = 0xf2,
    DIRECT_CALL_LENGTH = 5,
    CALL_LENGTH_MAX = 7 /* without prefixes */
};

static uint64_t relative_to(uint64_t next, const uint8_t *displacement)
{
    int32_t distance;

    memcpy(&distance, displacement, sizeof(distance));
    return next + distance;
}

static bool is_indirect_call(const uint8_t *bytes, size_t length)
{
    unsigned mode = bytes[1] >> 6;
    unsigned base = bytes[1] & 7;
    bool has_index = mode != 3 && base == 4;

    if (bytes[0] != OPCODE_GROUP_5 || (bytes[1] >> 3 & 7) != 2 || length < 2U + has_index) {
        return false;
    }

    bool is_absolute = mode == 0 && (has_index ? bytes[2] & 7 : base) == 5;
    size_t displacement = mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0;
    return length == 2 + has_index + displacement;
}

ucsd_call_t ucsd_arch_call_before(ucsd_space_t *space, uint64_t address, uint64_t *target_p)
{
    uint8_t bytes[CALL_LENGTH_MAX] = {0};
    const uint8_t *end = bytes + sizeof(bytes);
    size_t on_page = UCSD_MIN((address - 1) % ucsd_page_size() + 1, sizeof(bytes));
    uint8_t byte;

    if (address < ucsd_page_size() ||
        !(ucsd_space_get(space, address - sizeof(bytes), bytes, sizeof(bytes)) ||
          ucsd_space_get(space, address - on_page, bytes + sizeof(bytes) - on_page, on_page))) {
        return UCSD_CALL_NONE;
    }

    /* The opcode's value also occurs inside other instructions; a real call goes somewhere. */
    *target_p = relative_to(address, end - 4);
    if (end[-DIRECT_CALL_LENGTH] == OPCODE_CALL && ucsd_space_get(space, *target_p, &byte, 1)) {
        return UCSD_CALL_DIRECT;
    }
    for (size_t length = 2; length <= CALL_LENGTH_MAX; length++) {
        if (is_indirect_call(end - length, length)) {
            return UCSD_CALL_INDIRECT;
        }
    }
    /* A call to an undefined weak symbol does go nowhere. */
    return end[-DIRECT_CALL_LENGTH] == OPCODE_CALL && *target_p == 0 ? UCSD_CALL_INDIRECT
                                                                     : UCSD_CALL_NONE;
}

bool ucsd_arch_is_signal_return(ucsd_space_t *space, uint64_t ip)
{
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    static const uint64_t instructions[] = {0, 7};
    uint8_t bytes[sizeof(code)];

    for (size_t i = 0; i < UCSD_COUNT(instructions); i++) {
        if (ucsd_space_get(space, ip - instructions[i], bytes, sizeof(bytes)) &&
            memcmp(bytes, code, sizeof(code)) == 0) {
            return true;
        }
    }
    return false;
}

/* The handler's return has popped the one word that lay before it. */
uint64_t ucsd_arch_signal_context(uint64_t sp)
{
    return sp;
}

bool ucsd_arch_cfi_recipe(ucsd_module_t *module, uint64_t ip, ucsd_recipe_t *recipe)
{
    ucsd_cfi_extent_t extent = ucsd_cfi_rules_recipe(module, ip, recipe);

    if (extent == UCSD_CFI_TOO_INVOLVED && ucsd_has_libunwind()) {
        *recipe = (ucsd_recipe_t){
            .kind = UCSD_RECIPE_EXPRESSION, .method = UCSD_METHOD_CFI, .cfa_reg = UCSD_REG_COUNT};
        return true;
    }
    if (extent == UCSD_CFI_PARTIAL) {
        recipe->kind = UCSD_RECIPE_EXPRESSION;
    }
    return extent >= UCSD_CFI_PARTIAL;
}

uint64_t ucsd_arch_constant_register(uint64_t reg)
{
    (void)reg;
    return 0;
}

void ucsd_arch_entry_recipe(ucsd_recipe_t *recipe)
{
    *recipe = (ucsd_recipe_t){.kind = UCSD_RECIPE_FRAME,
                              .method = UCSD_METHOD_ANALYSIS,
                              .cfa_reg = UCSD_REG_SP,
                              .cfa_offset = UCSD_WORD,
                              .return_address = {.kind = UCSD_RULE_AT_CFA, .offset = -UCSD_WORD}};
}

bool ucsd_arch_is_halt(ucsd_space_t *space, uint64_t ip)
{
    const uint8_t hlt = 0xf4;
    uint8_t byte;

    return ucsd_space_get(space, ip, &byte, 1) && byte == hlt;
}

bool ucsd_arch_follow_stub(ucsd_space_t *space, uint64_t address, uint64_t *target_p)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const uint8_t jump_through_got[] = {OPCODE_GROUP_5, 0x25};
    uint8_t bytes[sizeof(endbr64) + 1 + 6];

    if (!ucsd_space_get(space, address, bytes, sizeof(bytes))) {
        return false;
    }

    size_t at = memcmp(bytes, endbr64, sizeof(endbr64)) == 0 ? sizeof(endbr64) : 0;
    at += bytes[at] == PREFIX_BND;
    return memcmp(bytes + at, jump_through_got, sizeof(jump_through_got)) == 0 &&
           ucsd_space_get(space, relative_to(address + at + 6, bytes + at + 2), target_p,
                          sizeof(*target_p));
}
