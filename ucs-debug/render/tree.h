/* The stacks of a job as a prefix tree, from main inwards, with the odd ranks first. */
#ifndef UCSD_RENDER_TREE_H
#define UCSD_RENDER_TREE_H

#include "model/job.h"

/** Frames that the same ranks pass through, one after another. */
typedef struct ucsd_branch {
    const struct ucsd_tree *tree;
    struct ucsd_branch *parent;
    ucsd_list_t frames;   /* ucsd_frame_t, outermost first */
    ucsd_list_t children; /* ucsd_branch_t */
    ucsd_list_t groups;   /* ucsd_group_t: those whose stacks end here */
    size_t count;         /* of the ranks that pass through */
    size_t own_count;     /* of those that end here */
    size_t stack_count;   /* the places, here and below, at which stacks end */
    int first_rank;
    ucsd_urgency_t urgency;
    const char *ending;        /* of the ranks that end here */
    const ucsd_frame_t *focus; /* their innermost frame in the user's code, if it is here */
    size_t number;             /* among the ends, from 1; else 0 */
    bool is_shown;
} ucsd_branch_t;

typedef struct ucsd_tree {
    ucsd_job_t *job;
    ucsd_table_t users; /* the frames that are named, and are the application's */
    bool is_of_threads; /* else each rank is at one end */
    ucsd_branch_t root; /* has no frames */
    ucsd_list_t ends;   /* ucsd_branch_t: odd ones first, but the largest right after the failed */
} ucsd_tree_t;

/** The tree of @a groups, a list of the job. It lives in the job's memory. */
ucsd_tree_t *ucsd_tree_build(ucsd_job_t *job, const ucsd_list_t *groups);

/** Show as many ends, in their order, as fit in @a budget; a branch costs what @a cost says. */
void ucsd_tree_choose(ucsd_tree_t *tree, size_t budget, size_t (*cost)(const ucsd_branch_t *));

bool ucsd_tree_is_users(const ucsd_tree_t *tree, const ucsd_frame_t *frame);

ucsd_rank_set_t ucsd_branch_ranks(ucsd_tree_t *tree, const ucsd_branch_t *branch);

/** "12 more stacks, of 400 ranks" for the children that are not shown; NULL if all are. */
const char *ucsd_branch_rest(ucsd_tree_t *tree, const ucsd_branch_t *branch);

/** "1 rank", "5 ranks" */
const char *ucsd_tree_count(ucsd_tree_t *tree, size_t count);

/** The same for the @a ranks of a branch. A rank with several threads there counts once. */
const char *ucsd_branch_count(ucsd_tree_t *tree, const ucsd_branch_t *branch,
                              ucsd_rank_set_t *ranks);

/** "src/halo.c:88", or the module and offset; "" for an entry to MPI. */
const char *ucsd_tree_location(ucsd_tree_t *tree, const ucsd_frame_t *frame);

/** A note with its ranks, and what to say of the missing ones; each item is a sentence. */
ucsd_list_t ucsd_tree_notes(ucsd_tree_t *tree);

#endif
