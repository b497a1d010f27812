/*
 * Keeping the state. What is inline here is on the path of every message: it takes no lock,
 * allocates nothing, reads no clock and makes no system call.
 */
#ifndef UCSD_MPI_TRACK_H
#define UCSD_MPI_TRACK_H

#include "base/text.h"
#include "mpi/library.h"

#define HOT static inline __attribute__((always_inline))

/* Readers stop the thread or sample twice, so only the compiler must keep our stores in order. */
#define KEEP_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* Makes the compiler keep a pointer in a register, and not work it out again at each use. */
#define PIN(pointer) __asm__("" : "+r"(pointer))

/* Point-to-point calls get a second wrapper, in which the usual case is inline. */
#define UCSD_MPI_IS_QUICK(call) ((call) >= UCSD_MPI_Send && (call) <= UCSD_MPI_Testsome)

/** A wrapper's account of one call. */
typedef struct {
    ucsd_mpi_thread_t *thread; /* NULL unless this is the call that readers are shown */
    ucsd_mpi_entry_t *entry;   /* NULL if it is not recorded, being a part of another call */
    uint64_t frame;
    uint64_t *handles; /* of the requests that it waits for */

    /* Not in a quick wrapper. */
    const uint64_t *arguments;
    size_t argument_count;
    uint16_t count_size; /* larger in a large-count call */

    /* For a call inside another. */
    uint64_t nested_step;
    uint16_t call, outer_call, outer_shape;
    ucsd_mpi_entry_t hidden_entry;
} ucsd_mpi_visit_t;

#pragma GCC visibility push(hidden)

/* In state.c. */
extern ucsd_mpi_state_t *ucsd_mpi_state;
extern ucsd_mpi_channel_t *ucsd_mpi_channels; /* the state's, which saves a message an addition */
bool ucsd_mpi_create_state(void);
void ucsd_mpi_open_world(void);
void ucsd_mpi_open_session(MPI_Session session);
void ucsd_mpi_close(void);
bool ucsd_mpi_is_open(void);

/* In threads.c. Until a thread has called MPI, it has a stand-in that seems to be inside a call. */
extern UCSD_THREAD_LOCAL ucsd_mpi_thread_t *ucsd_mpi_thread;
bool ucsd_mpi_prepare_threads(void);

/* The four steps of any call, in order. The MPI runs between the second and the third. */
void ucsd_mpi_begin(ucsd_mpi_visit_t *visit, ucsd_mpi_call_t call, bool is_profiling_name,
                    const void *frame);
void ucsd_mpi_enter(ucsd_mpi_visit_t *visit);
void ucsd_mpi_leave(ucsd_mpi_visit_t *visit);
void ucsd_mpi_end(ucsd_mpi_visit_t *visit, bool is_done);

/* In groups.c. A session is its handle, or 0 for the world of MPI_Init. */
void ucsd_mpi_remember_session(uint64_t session);
void ucsd_mpi_forget_session(uint64_t session);

/** The session that any group must belong to. False if several are open. */
bool ucsd_mpi_find_only_session(uint64_t *session_p);

/** The ranks in @a whole of the first @a count of @a part, to be freed. NULL if one has none. */
int *ucsd_mpi_translate(MPI_Group part, int count, MPI_Group whole);

/** The same into world ranks, and for the first rank alone if all would take too long. */
int *ucsd_mpi_translate_to_world(MPI_Group part, uint64_t session, int *count_p);

/* In comms.c. */
ucsd_mpi_comm_t *ucsd_mpi_find_comm(uint64_t handle);
int ucsd_mpi_world_rank_of(const ucsd_mpi_comm_t *comm, int rank); /* or -1 */
void ucsd_mpi_set_collective(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller,
                             ucsd_mpi_shape_t shape, uint64_t handle, int root);
void ucsd_mpi_add_predefined_comms(void);
void ucsd_mpi_add_comm(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller, uint64_t handle,
                       uint64_t parent_handle, bool is_copy);

/** For one that no collective on a parent has made. @a parent_handle is 0 if it has no parent. */
void ucsd_mpi_add_unnumbered_comm(const ucsd_mpi_visit_t *visit, ucsd_mpi_caller_t caller,
                                  MPI_Comm made, uint64_t parent_handle, int tag);

/** Count the notice between the two leaders of MPI_Intercomm_create, if this rank is one. */
void ucsd_mpi_count_leaders(const ucsd_mpi_entry_t *entry, MPI_Comm bridge, int remote_leader,
                            int tag, bool is_send);
void ucsd_mpi_name_comm(uint64_t handle, const char *prefix, const char *name);
void ucsd_mpi_drop_comm(uint64_t handle);

/** The same, when the program frees it. */
void ucsd_mpi_free_comm(uint64_t handle);

/** What may explain a later error. Threads may race for it, which costs only a hint. */
typedef struct {
    uint64_t freed[16]; /* the latest handles, each at the remainder of its number */
    uint64_t freed_count;
    uint64_t made_count;
    uint16_t giver_of_null; /* the call that last gave this rank MPI_COMM_NULL, or 0 */
} ucsd_mpi_comm_clues_t;
extern ucsd_mpi_comm_clues_t ucsd_mpi_comm_clues;

/* In windows.c. */
void ucsd_mpi_add_window(MPI_Win handle);
void ucsd_mpi_free_window(ucsd_mpi_window_t *window);
void ucsd_mpi_add_lock(const ucsd_mpi_entry_t *entry);
void ucsd_mpi_drop_lock(const ucsd_mpi_entry_t *entry);
void ucsd_mpi_open_access(MPI_Win handle, MPI_Group targets);
void ucsd_mpi_announce_completion(MPI_Win handle);
void ucsd_mpi_close_access(MPI_Win handle);
void ucsd_mpi_open_exposure(MPI_Win handle, MPI_Group origins);
void ucsd_mpi_close_exposure(MPI_Win handle);

/** A group is being freed, so its handle may come to mean another. */
void ucsd_mpi_forget_groups(void);

/* In history.c. @a creation is NULL for a predefined communicator. */
void ucsd_mpi_start_history(ucsd_mpi_comm_t *comm, const ucsd_mpi_visit_t *creation,
                            ucsd_mpi_caller_t caller);
void ucsd_mpi_add_to_history(ucsd_mpi_comm_t *comm, const ucsd_mpi_visit_t *visit,
                             ucsd_mpi_caller_t caller);

/** The collective has returned, so the program may change the @a counts that it has sent by. */
void ucsd_mpi_keep_counts(const ucsd_mpi_visit_t *visit, const void *counts);
void ucsd_mpi_free_history(ucsd_mpi_history_t *history);
void ucsd_mpi_add_type(MPI_Datatype handle);
void ucsd_mpi_retire_type(MPI_Datatype handle);

/* In constants.c. */
void ucsd_mpi_add_constants(void);

/* In arguments.c. As in ucsd_mpi_layer_t. */
bool ucsd_mpi_describe_call(ucsd_text_t *text);

/** Append those of the current call of @a thread to @a text, which holds its error. */
void ucsd_mpi_add_arguments(ucsd_text_t *text, ucsd_mpi_thread_t *thread);

/** The same for a call that is not recorded, whose arguments are not known. */
void ucsd_mpi_add_hint(ucsd_text_t *text);

/* In messages.c. */
void ucsd_mpi_count_slowly(const ucsd_mpi_entry_t *entry, bool is_source, bool is_send);
void ucsd_mpi_count_notice(uint64_t comm, ucsd_mpi_notice_t notice, int peer, int tag,
                           bool is_send);
void ucsd_mpi_retire_channels(const ucsd_mpi_comm_t *comm);

/* In requests.c. */
const ucsd_mpi_request_t *ucsd_mpi_find_request(uint64_t handle);
void ucsd_mpi_add_request(MPI_Request handle, const ucsd_mpi_entry_t *entry, bool is_persistent);
void ucsd_mpi_add_persistent_collective(MPI_Request handle, const ucsd_mpi_entry_t *making);
void ucsd_mpi_start_requests(int length, const MPI_Request *requests, ucsd_mpi_caller_t caller);
void ucsd_mpi_ready_partitions(MPI_Request handle, int count);
void ucsd_mpi_cancel_request(const MPI_Request *request);
void ucsd_mpi_free_request(const MPI_Request *request);

/**
 * Copy the handles, since the MPI overwrites those that complete. @a thread may be NULL. The result
 * goes to ucsd_mpi_complete_requests() or ucsd_mpi_lose_requests(), which release it.
 */
uint64_t *ucsd_mpi_await_requests(ucsd_mpi_thread_t *thread, ucsd_mpi_entry_t *entry,
                                  ucsd_mpi_shape_t shape, int length, const MPI_Request *requests);

/**
 * @a indexes is NULL for the first @a count. MPI_UNDEFINED is negative, as a count and an index.
 * Returns whether any of them was not complete before.
 */
bool ucsd_mpi_complete_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles, int count,
                                const int *indexes);

/** The same for a call that finds them complete, and leaves them as they are. */
bool ucsd_mpi_peek_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles, int count,
                            const int *indexes);

/** The call has failed, and any of them may be complete. */
void ucsd_mpi_lose_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles);

/* In errors.c. */
void ucsd_mpi_watch_errors(void);
void ucsd_mpi_report_abort(int code);

/** The current call of @a thread, which may be NULL, returns @a code. So does this. */
int ucsd_mpi_keep_error(ucsd_mpi_thread_t *thread, int code);

#pragma GCC visibility pop

HOT ucsd_mpi_entry_t *current_entry(ucsd_mpi_thread_t *thread)
{
    return &thread->ring[thread->completed % UCSD_MPI_RING];
}

/* The same four steps, for a thread that has its place and is outside MPI. */
HOT void outermost_begin(ucsd_mpi_visit_t *visit, ucsd_mpi_call_t call, bool is_profiling_name,
                         const void *frame)
{
    (void)is_profiling_name;
    visit->thread = ucsd_mpi_thread;
    visit->entry = current_entry(visit->thread);
    PIN(visit->entry);
    visit->entry->call = (uint16_t)call;
    visit->frame = (uint64_t)frame;
    visit->handles = NULL;
}

HOT void outermost_enter(ucsd_mpi_visit_t *visit)
{
    KEEP_ORDER();
    visit->thread->frame = visit->frame;
}

/* A receive is counted after this step, so no reader sees it both waiting and counted. */
HOT void outermost_leave(ucsd_mpi_visit_t *visit)
{
    visit->thread->frame = 0;
    KEEP_ORDER();
}

HOT void outermost_end(ucsd_mpi_visit_t *visit, bool is_done)
{
    ucsd_mpi_thread_t *thread = visit->thread;

    if (is_done) {
        thread->completed++;
    } else {
        thread->polls++;
        thread->polled_in = thread->completed + 1;
    }
}

HOT void set_message(ucsd_mpi_entry_t *entry, ucsd_mpi_shape_t shape, uint64_t comm, int peer,
                     int tag)
{
    entry->shape = (uint16_t)shape;
    entry->comm = comm;
    entry->peer = peer;
    entry->tag = tag;
}

HOT void set_contents(ucsd_mpi_entry_t *entry, MPI_Count count, MPI_Datatype type)
{
    entry->count = count == (int32_t)count ? (int32_t)count : INT32_MAX;
    __builtin_memcpy(&entry->type, &type, sizeof(MPI_Datatype));
}

HOT void set_exchange(const ucsd_mpi_visit_t *visit, MPI_Count count, MPI_Datatype type,
                      MPI_Count room, MPI_Datatype room_type)
{
    if (visit->thread != NULL) {
        visit->thread->exchanges[visit->thread->completed % UCSD_MPI_RING] =
            (ucsd_mpi_exchange_t){{count, HANDLE(type)}, {room, HANDLE(room_type)}};
    }
}

/** A peer and a tag, as they follow each other in an entry. */
typedef union {
    struct {
        int32_t peer, tag;
    };
    uint64_t both;
} ucsd_mpi_envelope_t;

HOT ucsd_mpi_envelope_t envelope_of(const ucsd_mpi_entry_t *entry, bool is_source)
{
    ucsd_mpi_envelope_t envelope;

    __builtin_memcpy(&envelope,
                     (const char *)entry + (is_source ? offsetof(ucsd_mpi_entry_t, source)
                                                      : offsetof(ucsd_mpi_entry_t, peer)),
                     sizeof(envelope));
    return envelope;
}

/* The tag keeps its sign, which tells MPI_ANY_TAG from the last class. */
HOT uint64_t channel_key(uint64_t comm, ucsd_mpi_envelope_t envelope)
{
    const ucsd_mpi_envelope_t mask = {.peer = -1, .tag = INT32_MIN | (UCSD_MPI_TAG_CLASSES - 1)};

    return ((envelope.both & mask.both) * UCSD_MPI_MIXER ^ comm) * UCSD_MPI_MIXER;
}

HOT ucsd_mpi_channel_t *channel_home(uint64_t key)
{
    return &ucsd_mpi_channels[key / (UINT64_MAX / UCSD_MPI_CHANNELS + 1)];
}

/* After the call, when the message is on its way and the time is nobody's. */
HOT void count_message(const ucsd_mpi_entry_t *entry, bool is_source, bool is_send)
{
    uint64_t key = channel_key(entry->comm, envelope_of(entry, is_source));
    ucsd_mpi_channel_t *channel = channel_home(key);

    PIN(channel);
    if (__builtin_expect(channel->key == key, 1)) {
        ucsd_mpi_tally_t *tally = is_send ? &channel->sent : &channel->received;

        tally->count++;
        KEEP_ORDER(); /* or gcc makes one vector addition of the two, in nine instructions */
        tally->tags += (uint32_t)(is_source ? entry->source_tag : entry->tag);
    } else {
        ucsd_mpi_count_slowly(entry, is_source, is_send);
    }
}

HOT void count_send(const ucsd_mpi_entry_t *entry)
{
    count_message(entry, false, true);
}

HOT void count_receive(const ucsd_mpi_entry_t *entry)
{
    count_message(entry, false, false);
}

/* The receiving half of an exchange. */
HOT void count_exchanged(const ucsd_mpi_entry_t *entry)
{
    count_message(entry, true, false);
}

#endif
