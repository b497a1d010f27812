#include "render/tree.h"

#include "model/trace.h"

typedef struct {
    const ucsd_branch_t *parent;
    const char *module, *function, *file;
    uint64_t position;
} step_t;

/* Within one build, two addresses on a line are one place; so are two in a function at the top. */
static step_t step_to(ucsd_job_t *job, const ucsd_branch_t *parent, const ucsd_frame_t *frame,
                      bool is_innermost)
{
    bool is_anywhere = frame->is_folded || (is_innermost && frame->function != NULL);

    return (step_t){parent,
                    ucsd_job_text(job, frame->is_folded ? "" : ucsd_module_identity(frame->module)),
                    ucsd_job_text(job, frame->function), ucsd_job_text(job, frame->file),
                    ucsd_frame_has_line(frame) ? frame->line
                    : is_anywhere              ? 0
                                               : frame->offset};
}

/* The frames by which libc gets from abort() or a failed assertion to the signal say nothing. */
static size_t count_plumbing(const ucsd_trace_t *trace)
{
    size_t count = 0;
    bool raises = false;

    for (; count + 2 < ucsd_trace_count_without_startup(trace) &&
           ucsd_module_is(trace->frames[count].module, UCSD_LIBRARY_LIBC) &&
           ucsd_module_is(trace->frames[count + 1].module, UCSD_LIBRARY_LIBC);
         count++) {
        raises |= ucsd_ends_with(trace->frames[count].function ?: "", "raise");
    }
    return raises ? count : 0;
}

bool ucsd_tree_is_users(const ucsd_tree_t *tree, const ucsd_frame_t *frame)
{
    return ucsd_table_find(&tree->users, &frame, sizeof(void *)) != NULL;
}

static void insert(ucsd_tree_t *tree, ucsd_table_t *steps, ucsd_group_t *group)
{
    static const ucsd_frame_t no_stack = {.function = "(no stack: it may be stuck in the kernel)",
                                          .is_folded = true};
    ucsd_job_t *job = tree->job;
    size_t count = ucsd_trace_count_without_startup(&group->trace);
    const ucsd_frame_t *focus = ucsd_trace_focus(&group->trace);
    ucsd_branch_t *branch = &tree->root;
    size_t innermost = count_plumbing(&group->trace);

    for (size_t i = UCSD_MAX(count, 1U); i-- > innermost;) {
        const ucsd_frame_t *frame = count > 0 ? &group->trace.frames[i] : &no_stack;
        step_t step = step_to(job, branch, frame, i == innermost);
        void **slot = ucsd_table_slot(steps, &job->arena, &step, sizeof(step));

        if (*slot == NULL) {
            ucsd_branch_t *child = *slot = UCSD_NEW(&job->arena, ucsd_branch_t);

            child->tree = tree;
            if (count > 0 && frame->function != NULL &&
                ucsd_frame_class(&group->trace, frame) >= UCSD_CODE_PACKAGED) {
                ucsd_table_add(&tree->users, &job->arena, &frame, sizeof(void *));
            }
            ucsd_list_add(&child->frames, &job->arena, frame);
            ucsd_list_add(&branch->children, &job->arena, child);
        }
        branch = *slot;
        if (frame == focus && branch->focus == NULL) {
            branch->focus = branch->frames.items[0];
        }
    }
    ucsd_list_add(&branch->groups, &job->arena, group);
}

static int odd_first(const void *left, const void *right)
{
    const ucsd_branch_t *a = left;
    const ucsd_branch_t *b = right;

    return UCSD_COMPARE(b->urgency, a->urgency) ?: UCSD_COMPARE(a->count, b->count)
               ?: UCSD_COMPARE(a->first_rank, b->first_rank);
}

/* Join what does not fork, and add up the ranks. */
static void settle(ucsd_tree_t *tree, ucsd_branch_t *branch)
{
    ucsd_arena_t *arena = &tree->job->arena;

    while (branch != &tree->root && branch->children.count == 1 && branch->groups.count == 0) {
        const ucsd_branch_t *only = branch->children.items[0];

        ucsd_list_add(&branch->frames, arena, only->frames.items[0]);
        branch->focus = only->focus ?: branch->focus;
        branch->groups = only->groups;
        branch->children = only->children;
    }

    branch->first_rank = UCSD_RANKS_MAX;
    UCSD_FOR_EACH (ucsd_group_t, group, &branch->groups) {
        branch->own_count += group->count;
        branch->first_rank = UCSD_MIN(branch->first_rank, ucsd_rank_set_first(&group->ranks));
        branch->urgency = UCSD_MAX(branch->urgency, group->urgency);
        branch->ending = branch->ending ?: group->ending;
    }
    if (branch->groups.count > 0) {
        ucsd_branch_t *end = UCSD_NEW(arena, ucsd_branch_t);

        /* Ends are ordered by their own ranks alone, so a copy is sorted in their place. */
        *end = (ucsd_branch_t){.parent = branch,
                               .count = branch->own_count,
                               .first_rank = branch->first_rank,
                               .urgency = branch->urgency};
        ucsd_list_add(&tree->ends, arena, end);
    }

    branch->count = branch->own_count;
    branch->stack_count = branch->groups.count > 0;
    UCSD_FOR_EACH (ucsd_branch_t, child, &branch->children) {
        child->parent = branch;
        settle(tree, child);
        branch->count += child->count;
        branch->stack_count += child->stack_count;
        branch->first_rank = UCSD_MIN(branch->first_rank, child->first_rank);
        branch->urgency = UCSD_MAX(branch->urgency, child->urgency);
    }
    ucsd_list_sort(&branch->children, odd_first);
}

/* However many odd ones there are, the reader needs to see what most ranks do. */
static void order_ends(ucsd_tree_t *tree)
{
    const size_t place_max = 2;
    void **ends = tree->ends.items;
    size_t largest = 0;
    size_t place = 0;

    ucsd_list_sort(&tree->ends, odd_first);
    UCSD_FOR_EACH (const ucsd_branch_t, end, &tree->ends) {
        largest = end->count > ((ucsd_branch_t *)ends[largest])->count ? end_index : largest;
        place += end->urgency != UCSD_URGENCY_NONE && place < place_max;
    }
    for (size_t i = largest; i > place; i--) {
        void *moved = ends[i];

        ends[i] = ends[i - 1];
        ends[i - 1] = moved;
    }
    for (size_t i = 0; i < tree->ends.count; i++) {
        ucsd_branch_t *branch = ends[i] = ((ucsd_branch_t *)ends[i])->parent;
        branch->number = i + 1;
    }
}

ucsd_tree_t *ucsd_tree_build(ucsd_job_t *job, const ucsd_list_t *groups)
{
    ucsd_tree_t *tree = UCSD_NEW(&job->arena, ucsd_tree_t);
    ucsd_table_t steps = {0};

    tree->job = job;
    tree->is_of_threads = groups != &job->groups;
    UCSD_FOR_EACH (ucsd_group_t, group, groups) {
        insert(tree, &steps, group);
    }
    settle(tree, &tree->root);
    order_ends(tree);
    return tree;
}

void ucsd_tree_choose(ucsd_tree_t *tree, size_t budget, size_t (*cost)(const ucsd_branch_t *))
{
    size_t spent = 0;

    UCSD_FOR_EACH (ucsd_branch_t, end, &tree->ends) {
        for (const ucsd_branch_t *at = end; at != &tree->root && !at->is_shown; at = at->parent) {
            spent += cost(at);
        }
        if (spent > budget && end_index > 0) {
            return;
        }
        for (ucsd_branch_t *at = end; at != &tree->root; at = at->parent) {
            at->is_shown = true;
        }
    }
}

static void gather_ranks(ucsd_arena_t *arena, const ucsd_branch_t *branch, ucsd_rank_set_t *ranks)
{
    UCSD_FOR_EACH (const ucsd_group_t, group, &branch->groups) {
        ucsd_rank_set_add_all(ranks, arena, &group->ranks);
    }
    UCSD_FOR_EACH (const ucsd_branch_t, child, &branch->children) {
        gather_ranks(arena, child, ranks);
    }
}

ucsd_rank_set_t ucsd_branch_ranks(ucsd_tree_t *tree, const ucsd_branch_t *branch)
{
    ucsd_rank_set_t ranks = {0};

    gather_ranks(&tree->job->arena, branch, &ranks);
    return ranks;
}

const char *ucsd_tree_count(ucsd_tree_t *tree, size_t count)
{
    return ucsd_strf(&tree->job->arena, "%zu rank%s", count, count == 1 ? "" : "s");
}

const char *ucsd_branch_count(ucsd_tree_t *tree, const ucsd_branch_t *branch,
                              ucsd_rank_set_t *ranks)
{
    return ucsd_tree_count(tree, tree->is_of_threads ? ucsd_rank_set_size(ranks) : branch->count);
}

const char *ucsd_branch_rest(ucsd_tree_t *tree, const ucsd_branch_t *branch)
{
    size_t stacks = 0;
    size_t ranks = 0;

    UCSD_FOR_EACH (const ucsd_branch_t, child, &branch->children) {
        stacks += child->is_shown ? 0 : child->stack_count;
        ranks += child->is_shown ? 0 : child->count;
    }
    return stacks > 0 ? ucsd_strf(&tree->job->arena, "%zu more stack%s, of %s", stacks,
                                  stacks == 1 ? "" : "s", ucsd_tree_count(tree, ranks))
                      : NULL;
}

const char *ucsd_tree_location(ucsd_tree_t *tree, const ucsd_frame_t *frame)
{
    ucsd_arena_t *arena = &tree->job->arena;
    const char *doubt = ucsd_frame_is_guessed(frame) ? " (guessed)" : "";

    if (frame->is_folded && frame->function != NULL) {
        return "";
    }
    if (ucsd_frame_has_line(frame)) {
        return ucsd_strf(arena, "%s:%u%s", ucsd_short_path(tree->job->directory, frame->file),
                         frame->line, doubt);
    }
    if (ucsd_frame_lacks_only_line(frame)) {
        return ucsd_strf(arena, "%s%s", ucsd_short_path(tree->job->directory, frame->file), doubt);
    }
    if (frame->module != NULL && frame->offset == 0) {
        return ucsd_basename(frame->module->path); /* a log has given no more */
    }
    return frame->module != NULL
               ? ucsd_strf(arena, "%s+0x%lx%s", ucsd_basename(frame->module->path), frame->offset,
                           doubt)
           : frame->ip != 0 ? ucsd_strf(arena, "0x%lx%s", frame->ip, doubt)
                            : "";
}

/* Once a rank is past MPI_Finalize, the others are free to have finished. */
static bool failed_after_finalize(const ucsd_job_t *job)
{
    const char *cause = job->verdict.cause ?: "";

    return strcmp(cause, UCSD_CAUSE_EXIT_STATUS) == 0 ||
           strcmp(cause, UCSD_CAUSE_AFTER_FINALIZE) == 0;
}

ucsd_list_t ucsd_tree_notes(ucsd_tree_t *tree)
{
    ucsd_job_t *job = tree->job;
    ucsd_list_t notes = {0};

    if (job->missing.count > 0 && !failed_after_finalize(job)) {
        ucsd_list_add(&notes, &job->arena,
                      ucsd_strf(&job->arena, "missing: %s", ucsd_job_who(job, &job->missing)));
    }
    UCSD_FOR_EACH (ucsd_note_t, note, &job->notes) {
        ucsd_list_add(&notes, &job->arena,
                      note->ranks.count > 0 ? ucsd_strf(&job->arena, "%s: %s",
                                                        ucsd_job_who(job, &note->ranks), note->text)
                                            : note->text);
    }
    return notes;
}
