/* The one model of a process. A crash, a live process and a core file all become this. */
#ifndef UCSD_MODEL_RECORD_H
#define UCSD_MODEL_RECORD_H

#include "model/binding.h"
#include "model/kinds.h"
#include "model/ports.h"
#include "model/quote.h"
#include "model/variables.h"
#include "model/waits.h"
#include "protocol/clues.h"
#include "protocol/request.h"
#include "remote/mappings.h"

#define UCSD_RECORD_FORMAT 1

/** The si_code of a signal of which a log gave only the number, or that and the address. */
#define UCSD_SI_UNKNOWN      INT_MIN
#define UCSD_SI_ADDRESS_ONLY (INT_MIN + 1)

static inline bool ucsd_knows_address(const siginfo_t *info)
{
    return info->si_code == UCSD_SI_ADDRESS_ONLY || ucsd_signal_has_address(info);
}

typedef struct {
    const char *path;
    const char *build_id; /* or NULL */
    time_t modified;      /* of its file, or 0 */
    bool has_file;        /* the file that was loaded could be read */
    const char
        *other_build; /* a file of its name in UCS_DEBUG_DIRS that is not this build, or NULL */
} ucsd_module_record_t;

typedef enum {
    UCSD_FRAME_NATIVE,
    UCSD_FRAME_PYTHON
} ucsd_frame_kind_t;

/** One for each inlined call too. What is unknown is NULL or 0. */
typedef struct {
    const char *function;
    const char *file;
    unsigned line;
    const ucsd_module_record_t *module;
    uint64_t ip;
    uint64_t offset; /* in a calling frame, of a byte inside the call */
    uint64_t sp;
    uint64_t cfa;
    const ucsd_regs_t *regs; /* as recovered for this frame; NULL once it is saved or merged */
    ucsd_list_t
        *variables; /* ucsd_variable_t; NULL if none were read, or it stands for many ranks */
    ucsd_frame_kind_t kind;
    ucsd_method_t method;
    bool is_inlined;
    bool is_entry_point;
    bool is_signal_return;
    bool is_folded;   /* an entry to MPI, which stands for all that it called */
    size_t cycle;     /* this many frames, ending with this one, occur ... */
    uint64_t repeats; /* ... this many more times */
    uint64_t omitted; /* frames that are missing after this one */
} ucsd_frame_t;

typedef struct {
    ucsd_frame_t *frames; /* innermost first */
    size_t count;
    ucsd_step_t end;
} ucsd_trace_t;

typedef struct {
    pid_t tid;
    const char *name;
    ucsd_regs_t regs;                     /* none is known if the thread could not be read */
    ucsd_trace_t trace;                   /* and this is then empty */
    const ucsd_kernel_fp_regs_t *fp_regs; /* or NULL; they are not saved */
} ucsd_thread_record_t;

typedef struct {
    const char *name; /* as in verdict.cause, or NULL */
    const char *text;
    const char *remedy;
} ucsd_cause_t;

/** What the library in a failing rank has remembered, with the places of its mishaps or NULL. */
typedef struct {
    ucsd_clues_t clues;
    const char *allocation_place, *throw_place;
} ucsd_last_moments_t;

/** The ranks that have told us of one signal from one kind of sender before they died by it. */
typedef struct {
    ucsd_rank_set_t ranks;
    int signal;
    pid_t sender;            /* of the first rank's; 0 if it is not known */
    uid_t user;              /* of the sender */
    const char *sender_name; /* or NULL */
    bool may_be_clean_up;    /* a launcher signals the ranks that survive a failure, too */
} ucsd_signalled_t;

/** What else an interrupted rank tells. Its set of ranks is empty. */
typedef struct {
    ucsd_signalled_t signalled;
    ucsd_time_t idle; /* since it completed an MPI call; UCSD_NEVER if no watchdog says */
} ucsd_interruption_t;

typedef struct {
    ucsd_arena_t arena; /* holds everything below */
    ucsd_identity_t identity;
    const char *job; /* what the records of one launch have in common, or NULL */
    double time;     /* in seconds since 1970, or 0 */
    pid_t forked_from;
    pid_t child_of; /* the rank that started this process, by fork or otherwise; else 0 */
    bool is_stopped;
    bool has_more_threads; /* than were kept */
    const char *executable;
    const char *directory;

    ucsd_verdict_kind_t kind;
    ucsd_cause_t cause;
    const char *headline;
    const siginfo_t *signal;
    ucsd_interruption_t *interruption; /* or NULL */
    const char *access;                /* "read" or "write", if the fault says */
    ucsd_list_t accesses;      /* ucsd_access_t, on the innermost line of the user's; not saved */
    bool has_bad_mpi_argument; /* in the call that has crashed, as a clue says; not saved */
    const char *message;
    const ucsd_endpoint_t *endpoint;
    ucsd_port_t *port; /* of that, if it is one for RDMA and is known; else NULL */
    const ucsd_ucx_message_t *ucx_messages;
    size_t ucx_message_count;

    ucsd_quote_t last_words;
    ucsd_list_t clues;                       /* sentences on what else it knew, such as errno */
    const char *core;                        /* from ucsd_predict_core() */
    uint64_t clues_address;                  /* in the process, or 0; not saved */
    const ucsd_last_moments_t *last_moments; /* read from there, or NULL; not saved */

    const ucsd_mpi_view_t *mpi; /* NULL without the MPI layer */
    ucsd_wait_t *wait;          /* NULL outside MPI */
    ucsd_binding_t *binding;    /* or NULL */
    ucsd_list_t modules;        /* ucsd_module_record_t: all that are loaded, if they were listed */

    ucsd_vector_t threads; /* ucsd_thread_record_t; the faulting, else the main one, first */
    const ucsd_vector_t *mappings; /* ucsd_kept_mapping_t, or NULL; not owned */
    ucsd_list_t saved_registers;   /* ucsd_named_register_t, as a file had them; see registers.h */
    ucsd_list_t notes;             /* what the reader should know of this record */

    /* A job sets these in the records that it keeps. */
    uint64_t signature;    /* from ucsd_record_signature() */
    ucsd_rank_set_t alike; /* its rank, and those that failed alike and whose records it dropped */
} ucsd_record_t;

void ucsd_record_init(ucsd_record_t *record);
void ucsd_record_release(ucsd_record_t *record);

/** Format into the record's memory. Never NULL. */
const char *ucsd_record_text(ucsd_record_t *record, const char *format, ...) UCSD_PRINTF(2);

#define ucsd_record_note(record, ...)                                                              \
    ucsd_list_add(&(record)->notes, &(record)->arena, ucsd_record_text(record, __VA_ARGS__))

/** Whether it is no rank itself, but a process that one has started. */
static inline bool ucsd_record_is_child(const ucsd_record_t *record)
{
    return record->child_of != 0 || record->forked_from != 0;
}

/** What a rule makes of UCSD_CAUSE_EXIT_STATUS, if it was MPI that exited. */
#define UCSD_CAUSE_AFTER_FINALIZE "call-after-finalize"

static inline bool ucsd_record_called_mpi_abort(const ucsd_record_t *record)
{
    return record->cause.name != NULL && strcmp(record->cause.name, UCSD_CAUSE_MPI_ABORT) == 0;
}

/** Earlier threads may move. */
ucsd_thread_record_t *ucsd_record_add_thread(ucsd_record_t *record, pid_t tid, ucsd_trace_t trace);

static inline ucsd_thread_record_t *ucsd_record_thread(const ucsd_record_t *record, size_t index)
{
    return (ucsd_thread_record_t *)ucsd_vector_at(&record->threads, index);
}

/** The first thread's. A record has at least one. */
static inline ucsd_trace_t *ucsd_record_trace(const ucsd_record_t *record)
{
    return &ucsd_record_thread(record, 0)->trace;
}

/** For each distinct stack, the ucsd_list_t of the threads that have it, in their order. */
ucsd_list_t ucsd_record_thread_sets(const ucsd_record_t *record, ucsd_arena_t *arena);

/** The same for processes that failed alike. */
uint64_t ucsd_record_failure(const ucsd_record_t *record);

/** The same only if one's record can also stand for the other's: often only rank 0 says why. */
uint64_t ucsd_record_signature(const ucsd_record_t *record);

/** "rank 4 on n3 crashed in store_halo (src/halo.c:88): write through a null pointer" */
const char *ucsd_record_summary(ucsd_record_t *record);

/** The same for @a who, a phrase for @a count ranks that failed as this one did. */
const char *ucsd_record_summary_for(ucsd_record_t *record, const char *who, size_t count,
                                    const char *directory);

#define UCSD_ON_THAT_LINE "On that line"

/** "store_halo(index = 2, flux = 0.25)", then what else the line that failed uses; or nothing. */
ucsd_list_t ucsd_record_key_values(ucsd_record_t *record);

/** Why it failed, in a few words; or NULL. */
const char *ucsd_record_reason(ucsd_record_t *record);

/** "SIGTERM", or "signal 40" */
const char *ucsd_signal_word(int signo, ucsd_arena_t *arena);

/** @a file, relative to @a directory (or NULL) if it lies below that. */
const char *ucsd_short_path(const char *directory, const char *file);

#endif
