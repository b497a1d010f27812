/* Calls, jumps and the linker's stubs. */
#include "arch/aarch64/instruction.h"
#include "unwind/recipe.h"

#include <signal.h>

#define LANDING_PAD     0xd503245f /* bti c */
#define SET_SIGRETURN   0xd2801168 /* mov x8, #SYS_rt_sigreturn */
#define JUMP_TO_X16     0xd61f0200
#define ADRP_PAGE_SHIFT 12 /* whatever the size of the kernel's pages */

static const ucsd_a64_pattern_t direct_call = {0xfc000000, 0x94000000};
static const ucsd_a64_pattern_t direct_jump = {0xfc000000, 0x14000000};
static const ucsd_a64_pattern_t conditional_jump = {0xff000000, 0x54000000};
static const ucsd_a64_pattern_t jump_if_zero = {0x7e000000, 0x34000000}; /* cbz and cbnz */
static const ucsd_a64_pattern_t jump_if_bit = {0x7e000000, 0x36000000};  /* tbz and tbnz */

/* These cover the forms that authenticate their target, such as blraa. */
static const ucsd_a64_pattern_t indirect_call = {0xfefff000, 0xd63f0000};
static const ucsd_a64_pattern_t indirect_jump = {0xfefff000, 0xd61f0000};

static const ucsd_a64_pattern_t page_to_x16 = {0x9f00001f, 0x90000010}; /* adrp x16, ... */
static const ucsd_a64_pattern_t add_to_x16 = {0xffc003ff, 0x91000210};  /* add x16, x16, ... */
static const ucsd_a64_pattern_t load_x17 = {0xffc003ff, 0xf9400211};    /* ldr x17, [x16, ...] */

static uint64_t field(uint32_t instruction, unsigned lowest, unsigned width)
{
    return instruction >> lowest & (UCSD_BIT(width) - 1);
}

static uint64_t signed_field(uint32_t instruction, unsigned lowest, unsigned width)
{
    uint64_t sign = UCSD_BIT(width - 1);

    return (field(instruction, lowest, width) ^ sign) - sign;
}

/* Where the direct call or jump at @a address leads. Any other instruction leads to itself. */
static uint64_t target_of(uint32_t instruction, uint64_t address)
{
    uint64_t distance = 0;

    if (ucsd_a64_matches(instruction, direct_call) || ucsd_a64_matches(instruction, direct_jump)) {
        distance = signed_field(instruction, 0, 26);
    } else if (ucsd_a64_matches(instruction, conditional_jump) ||
               ucsd_a64_matches(instruction, jump_if_zero)) {
        distance = signed_field(instruction, 5, 19);
    } else if (ucsd_a64_matches(instruction, jump_if_bit)) {
        distance = signed_field(instruction, 5, 14);
    }
    return address + distance * UCSD_A64_SIZE;
}

ucsd_call_t ucsd_arch_call_before(ucsd_space_t *space, uint64_t address, uint64_t *target_p)
{
    uint64_t call = address - UCSD_A64_SIZE;
    uint32_t instruction = address >= ucsd_page_size() ? ucsd_a64_fetch(space, call) : 0;

    *target_p = target_of(instruction, call);
    if (ucsd_a64_matches(instruction, direct_call)) {
        return UCSD_CALL_DIRECT;
    }
    return ucsd_a64_matches(instruction, indirect_call) ? UCSD_CALL_INDIRECT : UCSD_CALL_NONE;
}

bool ucsd_arch_for_each_exit(ucsd_space_t *space, ucsd_range_t code,
                             void (*visit)(ucsd_exit_t kind, uint64_t target, void *arg), void *arg)
{
    ucsd_window_t window;
    uint32_t instruction;

    ucsd_window_init(&window, space);
    for (uint64_t at = code.start; at < code.end; at += UCSD_A64_SIZE) {
        if (!ucsd_window_get(&window, at, &instruction, sizeof(instruction))) {
            return false;
        }

        uint64_t target = target_of(instruction, at);
        if (ucsd_a64_matches(instruction, direct_call)) {
            visit(UCSD_EXIT_CALL, target, arg);
        } else if (ucsd_a64_matches(instruction, indirect_jump)) {
            visit(UCSD_EXIT_INDIRECT_JUMP, 0, arg);
        } else if (!ucsd_range_holds(code, target)) {
            visit(UCSD_EXIT_JUMP, target, arg);
        }
    }
    return true;
}

static bool starts_signal_return(ucsd_space_t *space, uint64_t address)
{
    return ucsd_a64_fetch(space, address) == SET_SIGRETURN &&
           ucsd_a64_fetch(space, address + UCSD_A64_SIZE) == UCSD_A64_SYSTEM_CALL;
}

bool ucsd_arch_is_signal_return(ucsd_space_t *space, uint64_t ip)
{
    return starts_signal_return(space, ip) || starts_signal_return(space, ip - UCSD_A64_SIZE);
}

uint64_t ucsd_arch_signal_context(uint64_t sp)
{
    return sp + sizeof(siginfo_t);
}

void ucsd_arch_entry_recipe(ucsd_recipe_t *recipe)
{
    *recipe = (ucsd_recipe_t){.kind = UCSD_RECIPE_FRAME,
                              .method = UCSD_METHOD_ANALYSIS,
                              .cfa_reg = UCSD_REG_SP,
                              .return_address = {.kind = UCSD_RULE_IN_REG, .reg = UCSD_REG_RETURN}};
}

/* _start ends with a call of abort(). */
bool ucsd_arch_is_halt(ucsd_space_t *space, uint64_t ip)
{
    return ucsd_a64_matches(ucsd_a64_fetch(space, ip), direct_call);
}

/* An entry of the PLT jumps through the GOT. A veneer, for a call of over 128 MiB, jumps directly.
 */
bool ucsd_arch_follow_stub(ucsd_space_t *space, uint64_t address, uint64_t *target_p)
{
    uint32_t code[3];

    address += ucsd_a64_fetch(space, address) == LANDING_PAD ? UCSD_A64_SIZE : 0;
    if (!ucsd_space_get(space, address, code, sizeof(code)) ||
        !ucsd_a64_matches(code[0], page_to_x16)) {
        return false;
    }

    uint64_t pages = signed_field(code[0], 5, 19) << 2 | field(code[0], 29, 2);
    uint64_t page = ((address >> ADRP_PAGE_SHIFT) + pages) << ADRP_PAGE_SHIFT;
    uint64_t offset = field(code[1], 10, 12);

    if (ucsd_a64_matches(code[1], add_to_x16) && code[2] == JUMP_TO_X16) {
        *target_p = page + offset;
        return true;
    }
    return ucsd_a64_matches(code[1], load_x17) && ucsd_a64_matches(code[2], add_to_x16) &&
           ucsd_space_get(space, page + offset * UCSD_WORD, target_p, sizeof(*target_p));
}
