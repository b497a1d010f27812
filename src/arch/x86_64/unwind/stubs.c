/* The PLT. Each stub may push its index and go to the first one, which pushes one more word. */
#include "arch/x86_64/unwind/instruction.h"
#include "unwind/recipe.h"

bool ucsd_arch_analyze_stubs(ucsd_space_t *space, ucsd_range_t stubs, ucsd_vector_t *spans)
{
    ucsd_instruction_t instruction;
    ucsd_window_t code;
    int32_t depth = UCSD_WORD;
    int32_t recorded = 0;

    ucsd_window_init(&code, space);
    for (uint64_t at = stubs.start; at < stubs.end; at = instruction.next) {
        if (!ucsd_decode(&code, at, &instruction)) {
            return false;
        }
        if (at == stubs.start && instruction.op == UCSD_OP_PUSH) {
            depth += UCSD_WORD;
        }
        if (depth != recorded && instruction.op != UCSD_OP_PADDING) {
            ucsd_span_t span = {.start = at, .depth = depth};

            recorded = depth;
            ucsd_arch_entry_recipe(&span.recipe);
            span.recipe.cfa_offset = depth;
            if (ucsd_vector_push(spans, &span) == NULL) {
                return false;
            }
        }
        if (instruction.op == UCSD_OP_PUSH) {
            depth += UCSD_WORD;
        } else if (instruction.op == UCSD_OP_JUMP) {
            depth = UCSD_WORD;
        }
    }
    return true;
}
