/*
 * The one model of a job. Records are merged into it, whether they come from files, from other
 * nodes or from processes here, and every output renders it.
 */
#ifndef UCSD_MODEL_JOB_H
#define UCSD_MODEL_JOB_H

#include "base/signames.h"
#include "model/resolver.h"

typedef struct {
    int rank;
    uint64_t bytes; /* resident */
} ucsd_holding_t;

/** In place of a counter. */
#define UCSD_KERNEL_LOG "/dev/kmsg"

/** Proof that a node's kernel has killed a process for lack of memory. Unknown sizes are 0. */
typedef struct {
    const char *counter; /* the file that has counted the kill */
    uint64_t limit;      /* of the cgroup, if that is what ran out; else the node's memory did */
    uint64_t peak;       /* of the cgroup */
    uint64_t node_total;
    ucsd_list_t holdings; /* ucsd_holding_t: the node's ranks, as they were last seen */
} ucsd_shortage_t;

typedef struct {
    const char *name;
    ucsd_rank_set_t ranks;
    ucsd_list_t addresses;
    ucsd_rdma_node_t *rdma;    /* or NULL */
    ucsd_shortage_t *shortage; /* or NULL */
    int index;
    bool is_silent;     /* it was asked for its ranks, and did not answer */
    bool is_said_short; /* of memory, by Slurm */
} ucsd_host_t;

typedef enum {
    UCSD_URGENCY_NONE,
    UCSD_URGENCY_FAILED,
    UCSD_URGENCY_BLAMED /* by the verdict */
} ucsd_urgency_t;

/** The ranks whose faulting, else main, threads have one stack. */
typedef struct {
    ucsd_trace_t trace;
    ucsd_rank_set_t ranks;
    bool has_crashed; /* then the insides of MPI stay in its stack */

    /* ucsd_job_conclude() sets these. */
    size_t count;
    ucsd_urgency_t urgency;
    const char *ending;
} ucsd_group_t;

/** The ranks that wait for the same thing. */
typedef struct {
    ucsd_wait_t wait;
    ucsd_rank_set_t ranks;
} ucsd_waiters_t;

typedef struct {
    ucsd_group_t *group; /* NULL if it was not read */
    ucsd_host_t *host;
    ucsd_waiters_t *waiters; /* NULL outside MPI */
    const char *ending;      /* "SIGSEGV", if it failed */
    ucsd_progress_t progress;
    ucsd_time_t idle; /* since it completed a call, at least; 0 if no watchdog says */
    bool has_idle;
    bool has_progress; /* it has the MPI layer */
    bool is_stopped;
    bool is_still;  /* it has completed no call since an earlier sample */
    bool has_moved; /* it has; without that sample or the layer, neither is known */
} ucsd_rank_t;

/** The ranks that have come equally far on a communicator. */
typedef struct {
    ucsd_membership_t membership;
    ucsd_rank_set_t ranks;
} ucsd_members_t;

/** One build of a program or library, and who has loaded it. */
typedef struct {
    const char *path;
    const char *build_id;
    ucsd_rank_set_t ranks;
    ucsd_rank_set_t hosts; /* by index: those whose ranks all have it */
} ucsd_build_t;

/** Connections whose packets get no answer. */
typedef struct {
    ucsd_rank_set_t ranks;
    const char *peer; /* an address */
    int unanswered;
} ucsd_link_t;

/** The end of a rank, as its launcher tells it. */
typedef struct {
    int rank;         /* or -1 */
    const char *host; /* or NULL */
    pid_t pid;        /* or 0 */
    int signal;       /* or 0, if it exited with ... */
    int status;
    bool has_left; /* it said itself that it exits without MPI_Finalize */
    bool is_out_of_memory;
    bool may_be_launchers;          /* it was ending the job by then */
    bool is_command;                /* it is no rank, but what `run` started */
    ucsd_sigset_t possible_signals; /* if the launcher only hints: one of these ended a rank */
} ucsd_ending_t;

/** What `run` knows of an end that came from outside. */
typedef struct {
    int signal; /* that reached `run` itself; -1 if it is not known which; 0 for none */
    bool is_time_limit;
    const char *time_limit;  /* as the scheduler writes it, or NULL */
    ucsd_time_t age;         /* of the launch */
    ucsd_time_t read_before; /* how long before the end the ranks were read; 0 if they told us */
} ucsd_outside_end_t;

/** How `run` saw the job start and end. Times are in seconds since 1970; what is unknown is 0. */
typedef struct {
    ucsd_list_t command; /* its words: the launcher's if there is one, else those given to `run` */
    double started;
    double reported; /* when the verdict was given */
    double ended;
    int status; /* as a shell gives it, if it has ended */
} ucsd_launch_facts_t;

/** Something to say of some ranks. */
typedef struct {
    const char *text;
    ucsd_rank_set_t ranks; /* empty if it is about the job */
    bool is_derived;       /* from the rest of the record, so it is not read back */
} ucsd_note_t;

typedef struct {
    ucsd_verdict_kind_t kind;
    ucsd_rank_set_t ranks;
    ucsd_rank_set_t suspects; /* those that the summary names first; if empty, the same */
    const char *cause;
    const char *summary;
    ucsd_list_t details;    /* lines of evidence and advice */
    ucsd_record_t *culprit; /* the process whose failure the summary tells, or NULL */
} ucsd_verdict_t;

typedef struct {
    ucsd_arena_t arena;   /* holds all but the ranks, and what its records own */
    ucsd_arena_t scratch; /* empty between two steps of merging */
    ucsd_resolver_t resolver;
    bool folds;         /* stacks end where they enter MPI */
    bool keeps_threads; /* the stacks of all threads, not only of each rank's first */
    bool keeps_healthy; /* the details of processes that did not fail */
    bool is_selection; /* processes that the user named: none is left out, and no rank is missing */
    bool is_from_log;  /* its frames are named already, and only failing ranks are to be expected */
    bool demands_id;   /* a record that names no job is not taken for this one's */
    const char *unloaded_remedy; /* if some process could not load the library */
    bool was_searched;           /* the nodes were asked, so a rank that none of them has is gone */
    ucsd_time_t still_for;       /* how long ago the earlier sample was taken, or 0 */

    const char *id;
    const char *directory;
    ucsd_launch_facts_t launch;
    int size;  /* 0 if it is not known */
    int world; /* of its ranks, as in ucsd_identity_t; a job never holds two */
    ucsd_rank_t *ranks;
    int rank_count;
    int located_count; /* of those that have a host */

    ucsd_list_t hosts, groups, waiters, links, endings, notes;
    ucsd_list_t signalled; /* ucsd_signalled_t, in the order in which they were heard */
    ucsd_outside_end_t outside;
    ucsd_list_t other_threads; /* ucsd_group_t: the ranks that have a further thread at one stack */
    ucsd_list_t
        earlier_groups;      /* ucsd_group_t: where ranks outside MPI were in the earlier sample */
    ucsd_list_t processes;   /* ucsd_record_t: those that failed, or that the user named */
    ucsd_list_t builds;      /* each item is a ucsd_list_t: the ucsd_build_t of one file name */
    ucsd_list_t memberships; /* each item is a ucsd_list_t: the ucsd_members_t of a communicator */
    struct {
        ucsd_table_t texts, modules, hosts, groups, waiters, processes, signatures, links, notes;
        ucsd_table_t bindings, build_names, builds, communicators, members;
    } index;

    ucsd_progress_t latest_progress; /* the next rank may share its channels */
    ucsd_verdict_t recorded;         /* the gravest one that the records came with */
    bool is_recorded_for_job;        /* it was made from more than its one process */

    /* ucsd_job_conclude() sets these. */
    ucsd_verdict_t verdict;
    ucsd_rank_set_t missing;
    ucsd_rank_set_t gone;
    size_t silent_count;
} ucsd_job_t;

/** @a config must outlive the job. */
void ucsd_job_init(ucsd_job_t *job, const ucsd_config_t *config);
void ucsd_job_release(ucsd_job_t *job);

/** Hand all of @a job over to @a heir, which must hold nothing. It is left empty. */
void ucsd_job_move(ucsd_job_t *job, ucsd_job_t *heir);

/** Forget its ranks and all that is known of them. What is in its arena stays valid. */
void ucsd_job_forget_ranks(ucsd_job_t *job);

/** Every rank of this job is below that. */
int ucsd_job_rank_limit(const ucsd_job_t *job);

/** One lasting copy for all equal texts; NULL for NULL. */
const char *ucsd_job_text(ucsd_job_t *job, const char *text);

/** These make what they do not find. A rank moves when a higher one is made. */
ucsd_rank_t *ucsd_job_rank(ucsd_job_t *job, int rank);
ucsd_host_t *ucsd_job_host(ucsd_job_t *job, const char *name);
ucsd_note_t *ucsd_job_note(ucsd_job_t *job, const char *format, ...) UCSD_PRINTF(2);

/** The place for the one group in @a groups, a list of this job, whose stack is like @a trace. */
void **ucsd_job_group_slot(ucsd_job_t *job, const ucsd_list_t *groups, const ucsd_trace_t *trace);

/** From the host of @a rank to the address @a peer. */
ucsd_link_t *ucsd_job_link(ucsd_job_t *job, int rank, const char *peer);

/** A rank keeps the first host that it is given. */
void ucsd_job_locate(ucsd_job_t *job, int rank, ucsd_host_t *host);

/** Copies that need nothing but the job. */
ucsd_frame_t ucsd_job_keep_frame(ucsd_job_t *job, const ucsd_frame_t *frame);
ucsd_trace_t ucsd_job_keep_trace(ucsd_job_t *job, const ucsd_trace_t *trace);

/** The host that has this address, or NULL. */
ucsd_host_t *ucsd_job_host_at(ucsd_job_t *job, const char *address);

/** "ranks 2-3 on n2", or "spawned rank 1 on n2" */
const char *ucsd_job_who(ucsd_job_t *job, ucsd_rank_set_t *ranks);

/** Where a rank's own code is, as "main (tide.c:31)"; NULL if it was not read. */
const char *ucsd_job_place(ucsd_job_t *job, int rank);

/** How many ranks have a stack. */
size_t ucsd_job_count_read(const ucsd_job_t *job);

#endif
