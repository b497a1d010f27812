/*
 * Instruction analysis: carry a frame state along every path of a function until nothing changes.
 * Code that no known path reaches, such as a landing pad, gets the state that fits what it does.
 */
#include "arch/x86_64/unwind/frame_state.h"
#include "arch/x86_64/unwind/jump_table.h"
#include "arch/x86_64/unwind/lookahead.h"
#include "base/sys.h"

#include <string.h>

#define CODE_BYTES_MAX ((uint64_t)16 << 20)
#define MODELS_MAX     32

/* One for each byte of the code. */
typedef struct {
    uint32_t block;      /* 1 + the index of the block that starts here, or 0 */
    uint32_t recipe;     /* 1 + the index of the recipe, or 0 if not reached */
    bool is_instruction; /* and not padding */
    bool is_target;
} place_t;

typedef struct {
    uint64_t start;
    ucsd_frame_state_t state;
    bool is_queued;
} block_t;

typedef struct {
    uint64_t from, to;
} edge_t;

/* A state in which control may pass to code that has no visible way in. */
typedef struct {
    ucsd_frame_state_t state;
    unsigned votes;
} model_t;

typedef struct {
    ucsd_window_t code;
    const ucsd_range_t *parts;
    size_t part_count;
    place_t *places;
    ucsd_vector_t blocks;   /* block_t */
    ucsd_vector_t queue;    /* uint32_t, indexes of blocks */
    ucsd_vector_t doubtful; /* block_t: returns from calls that may never return */
    ucsd_vector_t cases;    /* edge_t, from jump tables, in order */
    ucsd_vector_t models;   /* model_t */
    ucsd_vector_t recipes;  /* ucsd_span_t, without their starts */
    uint64_t current_jump;
    bool has_tail_calls;
    bool is_out_of_memory;
} flow_t;

static const ucsd_range_t *part_of(const flow_t *flow, uint64_t address)
{
    for (size_t i = 0; i < flow->part_count; i++) {
        if (ucsd_range_holds(flow->parts[i], address)) {
            return &flow->parts[i];
        }
    }
    return NULL;
}

static place_t *place_at(const flow_t *flow, uint64_t address)
{
    place_t *first = flow->places;

    for (size_t i = 0; i < flow->part_count; i++) {
        if (ucsd_range_holds(flow->parts[i], address)) {
            return first + (address - flow->parts[i].start);
        }
        first += flow->parts[i].end - flow->parts[i].start;
    }
    return NULL;
}

static block_t *block_at(const flow_t *flow, uint64_t address)
{
    const place_t *place = place_at(flow, address);

    return place != NULL && place->block != 0 ? ucsd_vector_at(&flow->blocks, place->block - 1)
                                              : NULL;
}

static void *append(flow_t *flow, ucsd_vector_t *vector, const void *item)
{
    void *copy = ucsd_vector_push(vector, item);

    flow->is_out_of_memory |= copy == NULL;
    return copy;
}

static void mark_target(flow_t *flow, uint64_t address)
{
    place_t *place = place_at(flow, address);

    if (place != NULL) {
        place->is_target = true;
    }
}

static void add_case(uint64_t target, void *arg)
{
    flow_t *flow = arg;

    mark_target(flow, target);
    append(flow, &flow->cases, &(edge_t){flow->current_jump, target});
}

static bool survey(flow_t *flow, ucsd_range_t part)
{
    ucsd_table_finder_t finder = {0};
    ucsd_instruction_t instruction;

    for (uint64_t at = part.start; at < part.end; at = instruction.next) {
        if (!ucsd_decode(&flow->code, at, &instruction)) {
            return false;
        }
        place_at(flow, at)->is_instruction = instruction.op != UCSD_OP_PADDING;
        if (ucsd_is_direct_jump(&instruction)) {
            mark_target(flow, instruction.target);
        }
        flow->current_jump = at;
        ucsd_table_finder_feed(&finder, flow->code.space, &instruction, part, add_case, flow);
    }
    return true;
}

static void arrive(flow_t *flow, uint64_t address, const ucsd_frame_state_t *state)
{
    place_t *place = place_at(flow, address);
    block_t *block = block_at(flow, address);

    if (place == NULL || (block != NULL && !ucsd_frame_state_merge(&block->state, state))) {
        return;
    }
    if (block == NULL) {
        block = append(flow, &flow->blocks, &(block_t){address, *state, false});
        place->block = block != NULL ? (uint32_t)flow->blocks.count : 0;
    }
    if (block != NULL && !block->is_queued) {
        block->is_queued = true;
        append(flow, &flow->queue, &(uint32_t){place->block - 1});
    }
}

static void record_recipe(flow_t *flow, place_t *place, const ucsd_frame_state_t *state)
{
    ucsd_vector_t *recipes = &flow->recipes;
    ucsd_span_t span = {0};
    int64_t depth;

    ucsd_frame_state_recipe(state, &span.recipe);
    span.depth = ucsd_frame_state_depth(state, &depth) ? (int32_t)depth : 0;
    if (recipes->count == 0 ||
        memcmp(ucsd_vector_at(recipes, recipes->count - 1), &span, sizeof(span)) != 0) {
        append(flow, recipes, &span);
    }
    place->recipe = (uint32_t)recipes->count;
}

static bool is_at_entry_depth(const ucsd_frame_state_t *state)
{
    int64_t depth;

    return ucsd_frame_state_depth(state, &depth) && depth == UCSD_WORD;
}

static void vote_for(flow_t *flow, const ucsd_frame_state_t *state, unsigned votes)
{
    for (size_t i = 0; i < flow->models.count; i++) {
        model_t *model = ucsd_vector_at(&flow->models, i);
        ucsd_value_t sp = model->state.regs[UCSD_REG_SP];

        if (memcmp(&sp, &state->regs[UCSD_REG_SP], sizeof(sp)) == 0) {
            ucsd_frame_state_merge(&model->state, state);
            model->votes += votes;
            return;
        }
    }
    if (flow->models.count < MODELS_MAX) {
        append(flow, &flow->models, &(model_t){*state, votes});
    }
}

static void jump_indirectly(flow_t *flow, const ucsd_instruction_t *jump,
                            const ucsd_frame_state_t *state)
{
    const unsigned outweighs_calls = 1000;
    const edge_t *first = flow->cases.items;
    const edge_t *edge = ucsd_vector_search(&flow->cases, jump->address);
    bool has_table = edge != NULL && edge->from == jump->address;

    for (size_t i = has_table ? (size_t)(edge - first) + 1 : 0;
         i-- > 0 && first[i].from == jump->address;) {
        arrive(flow, first[i].to, state);
    }

    bool is_computed = jump->first.kind == UCSD_OPERAND_INDEXED ||
                       (jump->first.kind == UCSD_OPERAND_REGISTER &&
                        state->regs[jump->first.reg].kind == UCSD_VALUE_INDEXED);
    if (has_table || is_computed || !is_at_entry_depth(state)) {
        vote_for(flow, state, has_table ? 1 : outweighs_calls);
    } else {
        flow->has_tail_calls |= ucsd_range_holds(flow->parts[0], jump->address);
    }
}

/* The next instruction that is not padding, if it is the target of a jump; else 0. */
static uint64_t target_after(const flow_t *flow, const ucsd_range_t *part, uint64_t address)
{
    for (; address < part->end; address++) {
        const place_t *place = place_at(flow, address);
        if (place->is_target || place->is_instruction) {
            return place->is_target ? address : 0;
        }
    }
    return 0;
}

/* Returns whether the next instruction follows for certain. */
static bool execute(flow_t *flow, const ucsd_range_t *part, ucsd_instruction_t *instruction,
                    ucsd_frame_state_t *state)
{
    if (ucsd_is_direct_jump(instruction)) {
        arrive(flow, instruction->target, state);
        flow->has_tail_calls |= part == flow->parts && is_at_entry_depth(state) &&
                                !ucsd_range_holds(*part, instruction->target);
    } else if (instruction->op == UCSD_OP_JUMP) {
        jump_indirectly(flow, instruction, state);
    } else if (instruction->op == UCSD_OP_CALL && instruction->target == instruction->next &&
               instruction->next < part->end) {
        instruction->op = UCSD_OP_PUSH; /* the idiom for reading the instruction pointer */
    }

    ucsd_frame_state_execute(state, instruction);
    if (instruction->op != UCSD_OP_CALL) {
        return !ucsd_ends_flow(instruction);
    }

    /* Code that is jumped to gets its state from the jumps, in case this call is to abort(). */
    uint64_t target = target_after(flow, part, instruction->next);
    vote_for(flow, state, 1);
    if (target != 0) {
        append(flow, &flow->doubtful, &(block_t){target, *state, false});
    }
    return target == 0;
}

static void run_block(flow_t *flow, block_t *block)
{
    ucsd_frame_state_t state = block->state;
    const ucsd_range_t *part = part_of(flow, block->start);
    ucsd_instruction_t instruction;

    block->is_queued = false;
    for (uint64_t at = block->start; ucsd_decode(&flow->code, at, &instruction);) {
        record_recipe(flow, place_at(flow, at), &state);
        at = instruction.next;
        if (!execute(flow, part, &instruction, &state) || at >= part->end) {
            return;
        }
        if (place_at(flow, at)->is_target || place_at(flow, at)->block != 0) {
            arrive(flow, at, &state);
            return;
        }
    }
}

static bool has_state(uint64_t address, void *flow)
{
    return block_at(flow, address) != NULL;
}

/* The depth that the code at @a address needs, if it returns or joins code whose depth is known. */
static bool required_depth(flow_t *flow, uint64_t address, ucsd_lookahead_t *ahead,
                           int64_t *depth_p)
{
    ucsd_look_ahead(&flow->code, address, *part_of(flow, address), has_state, flow, ahead);
    *depth_p = UCSD_WORD;

    bool is_known =
        ahead->returns || (ahead->joined != 0 &&
                           ucsd_frame_state_depth(&block_at(flow, ahead->joined)->state, depth_p));
    *depth_p -= ahead->pushed;
    return is_known;
}

static void settle_doubt(flow_t *flow, const block_t *doubt)
{
    ucsd_lookahead_t ahead;
    int64_t required;
    int64_t depth;

    if (block_at(flow, doubt->start) == NULL &&
        !(ucsd_frame_state_depth(&doubt->state, &depth) &&
          required_depth(flow, doubt->start, &ahead, &required) && required != depth)) {
        arrive(flow, doubt->start, &doubt->state);
    }
}

static void propagate(flow_t *flow)
{
    for (size_t settled = 0; !flow->is_out_of_memory;) {
        if (flow->queue.count > 0) {
            const uint32_t *index = ucsd_vector_at(&flow->queue, --flow->queue.count);
            run_block(flow, ucsd_vector_at(&flow->blocks, *index));
        } else if (settled < flow->doubtful.count) {
            settle_doubt(flow, ucsd_vector_at(&flow->doubtful, settled++));
        } else {
            break;
        }
    }
    flow->doubtful.count = 0;
}

static void choose_state(flow_t *flow, uint64_t address, ucsd_frame_state_t *state)
{
    const uint64_t fits_exactly = UCSD_BIT(40);
    const uint64_t fits_alignment = UCSD_BIT(32);
    ucsd_lookahead_t ahead;
    int64_t required;
    uint64_t best = 0;

    bool is_required = required_depth(flow, address, &ahead, &required);
    for (size_t i = 0; i < flow->models.count; i++) {
        const model_t *model = ucsd_vector_at(&flow->models, i);
        int64_t depth;
        bool has_depth = ucsd_frame_state_depth(&model->state, &depth);
        uint64_t score = 1 + model->votes;

        score += has_depth && is_required && depth == required ? fits_exactly : 0;
        score += !has_depth || ucsd_lookahead_is_aligned(&ahead, depth) ? fits_alignment : 0;
        if (score > best) {
            best = score;
            *state = model->state;
        }
    }
}

static void reach_the_rest(flow_t *flow, ucsd_range_t part, bool includes_targets)
{
    ucsd_frame_state_t state;

    for (uint64_t at = part.start; at < part.end && !flow->is_out_of_memory; at++) {
        const place_t *place = place_at(flow, at);

        if (place->is_instruction && place->recipe == 0 &&
            (includes_targets || !place->is_target)) {
            choose_state(flow, at, &state);
            arrive(flow, at, &state);
            propagate(flow);
        }
    }
}

static void emit_spans(flow_t *flow, ucsd_vector_t *spans)
{
    const ucsd_span_t *previous = NULL;

    for (uint64_t at = flow->parts[0].start; at < flow->parts[0].end; at++) {
        uint32_t index = place_at(flow, at)->recipe;
        const ucsd_span_t *found = index != 0 ? ucsd_vector_at(&flow->recipes, index - 1) : NULL;

        if (found != NULL && (previous == NULL || memcmp(found, previous, sizeof(*found)) != 0)) {
            ucsd_span_t span = *found;

            span.start = previous == NULL ? flow->parts[0].start : at;
            append(flow, spans, &span);
            previous = found;
        }
    }
}

static bool analyze(flow_t *flow, ucsd_vector_t *spans)
{
    ucsd_frame_state_t entry;

    /* What is plainly an entry was reached by a tail call, and needs nothing from the caller. */
    for (size_t i = 0; i < flow->part_count; i++) {
        if (ucsd_weigh_entry(&flow->code, flow->parts[i]) >= UCSD_ENTRY_YES) {
            flow->part_count = i + 1;
        }
        if (!survey(flow, flow->parts[i])) {
            return false;
        }
    }
    ucsd_vector_sort(&flow->cases, ucsd_compare_keys);

    ucsd_frame_state_at_entry(&entry);
    vote_for(flow, &entry, 0);
    arrive(flow, flow->parts[flow->part_count - 1].start, &entry);
    propagate(flow);
    for (size_t i = flow->part_count; i-- > 0;) {
        reach_the_rest(flow, flow->parts[i], false);
    }
    reach_the_rest(flow, flow->parts[0], true);
    emit_spans(flow, spans);
    return !flow->is_out_of_memory;
}

bool ucsd_arch_analyze(ucsd_space_t *space, const ucsd_range_t *parts, size_t part_count,
                       ucsd_vector_t *spans, bool *has_tail_calls_p)
{
    flow_t flow = {.parts = parts,
                   .part_count = part_count,
                   .blocks = UCSD_VECTOR_OF(block_t),
                   .queue = UCSD_VECTOR_OF(uint32_t),
                   .doubtful = UCSD_VECTOR_OF(block_t),
                   .cases = UCSD_VECTOR_OF(edge_t),
                   .models = UCSD_VECTOR_OF(model_t),
                   .recipes = UCSD_VECTOR_OF(ucsd_span_t)};
    uint64_t size = 0;

    for (size_t i = 0; i < part_count; i++) {
        size += UCSD_MIN(parts[i].end - parts[i].start, CODE_BYTES_MAX);
    }
    if (size >= CODE_BYTES_MAX ||
        (flow.places = ucsd_pages_alloc(size * sizeof(place_t))) == NULL) {
        return false;
    }

    ucsd_window_init(&flow.code, space);
    bool succeeded = analyze(&flow, spans);
    *has_tail_calls_p = flow.has_tail_calls;

    ucsd_vector_t *vectors[] = {&flow.blocks, &flow.queue,  &flow.doubtful,
                                &flow.cases,  &flow.models, &flow.recipes};
    for (size_t i = 0; i < UCSD_COUNT(vectors); i++) {
        ucsd_vector_release(vectors[i]);
    }
    ucsd_pages_free(flow.places, size * sizeof(place_t));
    return succeeded;
}
