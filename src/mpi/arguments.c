/* The arguments of a call that has failed, and which is wrong. It may run in a signal handler. */
#include "mpi/track.h"
#include "protocol/mpi_words.h"

#define MANY_COMMS 1000 /* MPICH has room for 2,048 */

/* Those that are shown, in this order. */
enum {
    IN,
    OUT,
    COUNT,
    TYPE,
    COUNT2,
    TYPE2,
    OP,
    PEER,
    TAG,
    SOURCE,
    TAG2,
    COMM,
    SHOWN
};

static const struct {
    const char *word, *label;
} parameters[SHOWN] = {{"IN", "sendbuf"},    {"OUT", "buf"},       {"COUNT", "count"},
                       {"TYPE", "datatype"}, {"COUNT2", "count2"}, {"TYPE2", "datatype2"},
                       {"OP", "op"},         {"PEER", "rank"},     {"TAG", "tag"},
                       {"SOURCE", "source"}, {"TAG2", "recvtag"},  {"COMM", "comm"}};

typedef struct {
    uint64_t values[SHOWN];
    bool is_known[SHOWN];
    unsigned call;
    bool is_rooted;
} arguments_t;

static bool has_word(unsigned call, const char *word)
{
    return ucsd_mpi_find_word(call, word) >= 0;
}

static void set(arguments_t *arguments, int which, int64_t value)
{
    arguments->values[which] = (uint64_t)value;
    arguments->is_known[which] = true;
}

/* A point-to-point call keeps only some, since each costs every message an instruction. */
static arguments_t arguments_of_message(const ucsd_mpi_entry_t *entry,
                                        const ucsd_mpi_exchange_t *exchange)
{
    arguments_t arguments = {.call = entry->call};
    MPI_Datatype type;

    set(&arguments, PEER, entry->peer);
    set(&arguments, TAG, entry->tag);
    set(&arguments, COMM, (int64_t)entry->comm);
    if (entry->shape == UCSD_SHAPE_EXCHANGE) {
        set(&arguments, SOURCE, entry->source);
        set(&arguments, TAG2, entry->source_tag);
    } else if (has_word(entry->call, "COUNT") && entry->count != INT32_MAX) {
        memcpy(&type, &entry->type, sizeof(MPI_Datatype));
        set(&arguments, COUNT, entry->count);
        set(&arguments, TYPE, (int64_t)HANDLE(type));
    }
    if (ucsd_mpi_keeps_exchange(entry->call)) {
        set(&arguments, COUNT, exchange->sent.count);
        set(&arguments, TYPE, (int64_t)exchange->sent.type);
    }
    if (entry->call == UCSD_MPI_Sendrecv) {
        set(&arguments, COUNT2, exchange->room.count);
        set(&arguments, TYPE2, (int64_t)exchange->room.type);
    }
    return arguments;
}

static arguments_t arguments_of_call(const ucsd_mpi_entry_t *entry, const uint64_t *given)
{
    arguments_t arguments = {.call = entry->call, .is_rooted = entry->shape == UCSD_SHAPE_ROOTED};

    for (int which = 0; which < SHOWN; which++) {
        int place = ucsd_mpi_find_word(entry->call, parameters[which].word);

        if (place >= 0) {
            set(&arguments, which, (int64_t)given[place]);
        }
    }
    return arguments;
}

/* The one receive among the requests that a call waits for, or NULL. */
static const ucsd_mpi_entry_t *find_only_receive(const ucsd_mpi_thread_t *thread, uint64_t count)
{
    const ucsd_mpi_entry_t *receive = NULL;

    for (size_t i = 0; i < count && count <= UCSD_MPI_AWAITED; i++) {
        const ucsd_mpi_request_t *request = ucsd_mpi_find_request(thread->awaited[i]);

        if (request != NULL && request->is_active && request->entry.shape == UCSD_SHAPE_RECEIVE) {
            if (receive != NULL) {
                return NULL;
            }
            receive = &request->entry;
        }
    }
    return receive;
}

/* Those of the current call; or, if it @a may_blame_receive, of the one that it waits for. */
static arguments_t arguments_of_thread(ucsd_mpi_thread_t *thread, bool may_blame_receive)
{
    const ucsd_mpi_entry_t *entry = current_entry(thread);

    if (!ucsd_mpi_host->shows_values()) {
        return (arguments_t){.call = entry->call};
    }
    if (entry->shape >= UCSD_SHAPE_ALL_REQUESTS && may_blame_receive) {
        entry = find_only_receive(thread, entry->number) ?: entry;
    }
    if (entry->shape >= UCSD_SHAPE_SEND && entry->shape <= UCSD_SHAPE_EXCHANGE) {
        return arguments_of_message(entry, &thread->exchanges[thread->completed % UCSD_MPI_RING]);
    }
    return UCSD_MPI_IS_QUICK(entry->call)
               ? (arguments_t){.call = entry->call}
               : arguments_of_call(entry, (const uint64_t *)thread->arguments);
}

static const char *label_of(const arguments_t *arguments, int which)
{
    if (arguments->call == UCSD_MPI_Win_detach) {
        return "base"; /* its one buffer is no message, but a part of a window */
    }
    return which == PEER && arguments->is_rooted ? "root" : parameters[which].label;
}

static bool is_handle(int which)
{
    return which == TYPE || which == TYPE2 || which == OP || which == COMM;
}

static void add_argument(ucsd_text_t *text, const arguments_t *arguments, int which)
{
    uint64_t value = arguments->values[which];
    const ucsd_mpi_constant_t *constant = ucsd_mpi_find_constant(ucsd_mpi_state, value);
    const ucsd_mpi_comm_t *comm = which == COMM ? ucsd_mpi_find_comm(value) : NULL;

    ucsd_text_add(text, "%s = ", label_of(arguments, which));
    if (is_handle(which) && (comm != NULL || constant != NULL)) {
        ucsd_text_add(text, "%s", comm != NULL ? comm->name : constant->name);
    } else if ((which == IN || which == OUT) && value == ucsd_mpi_state->in_place) {
        ucsd_text_add(text, "MPI_IN_PLACE");
    } else if (is_handle(which) && sizeof(MPI_Comm) == sizeof(uint32_t)) {
        ucsd_text_add(text, "0x%lx", value & UINT32_MAX);
    } else if (is_handle(which) || which == IN || which == OUT) {
        ucsd_text_add(text, "0x%lx", value);
    } else if ((which == PEER || which == SOURCE) && !arguments->is_rooted &&
               (int)value == MPI_ANY_SOURCE) {
        ucsd_text_add(text, "%ld (MPI_ANY_SOURCE)", (long)value);
    } else {
        ucsd_text_add(text, "%ld", (long)value);
    }
}

static void add_list(ucsd_text_t *text, const arguments_t *arguments)
{
    const char *separator = " (";

    for (int which = 0; which < SHOWN; which++) {
        if (arguments->is_known[which]) {
            ucsd_text_add(text, "%s", separator);
            add_argument(text, arguments, which);
            separator = ", ";
        }
    }
    if (separator[0] == ',') {
        ucsd_text_add(text, ")");
    }
}

static bool add_giver_of_null(ucsd_text_t *text)
{
    unsigned call = UCSD_LOAD(ucsd_mpi_comm_clues.giver_of_null);

    if (call != 0) {
        ucsd_text_add(text, "; %s has left this rank out, and given it MPI_COMM_NULL",
                      ucsd_mpi_call_name(call));
    }
    return call != 0;
}

static bool was_freed(int which, uint64_t handle)
{
    const ucsd_mpi_type_t *type = &ucsd_mpi_state->types[ucsd_mpi_home(handle, UCSD_MPI_TYPES)];

    for (size_t i = 0; which == COMM && i < UCSD_COUNT(ucsd_mpi_comm_clues.freed); i++) {
        if (UCSD_LOAD(ucsd_mpi_comm_clues.freed[i]) == handle) {
            return true;
        }
    }
    return (which == TYPE || which == TYPE2) && type->handle == handle && type->freed != UINT64_MAX;
}

static bool add_fault_of_handle(ucsd_text_t *text, int which, uint64_t handle)
{
    const ucsd_mpi_constant_t *constant = ucsd_mpi_find_constant(ucsd_mpi_state, handle);
    const char *label = parameters[which].label;

    if (handle == 0 || (constant != NULL && ucsd_ends_with(constant->name, "_NULL"))) {
        if (which != COMM || handle == 0 || !add_giver_of_null(text)) {
            ucsd_text_add(text, "; its %s is null, so it was freed or never set", label);
        }
        return true;
    }
    if (was_freed(which, handle)) {
        /* A new datatype may have taken over the handle, which we learn when it is committed. */
        ucsd_text_add(text, "; its %s was freed%s", label,
                      which == COMM ? "" : ", or is not committed");
        return true;
    }
    return false;
}

static bool is_off_root(const arguments_t *arguments, const ucsd_mpi_comm_t *comm)
{
    int root = arguments->is_rooted && comm != NULL && comm->local_size == 0
                   ? ucsd_mpi_world_rank_of(comm, (int)arguments->values[PEER])
                   : -1;

    return root >= 0 && root != ucsd_mpi_state->world_rank;
}

/* Returns whether it has found something wrong with this one. */
static bool add_fault(ucsd_text_t *text, const arguments_t *arguments, int which)
{
    const char *label = label_of(arguments, which);
    int64_t value = (int64_t)arguments->values[which];
    const ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(arguments->values[COMM]);
    bool is_special_rank = arguments->is_rooted ? comm != NULL && comm->local_size > 0 &&
                                                      (value == MPI_ROOT || value == MPI_PROC_NULL)
                                                : value == MPI_ANY_SOURCE || value == MPI_PROC_NULL;

    if (is_handle(which)) {
        return add_fault_of_handle(text, which, (uint64_t)value);
    }
    if (((which == COUNT || which == COUNT2) && value < 0) ||
        ((which == TAG || which == TAG2) && value < 0 && value != MPI_ANY_TAG)) {
        ucsd_text_add(text, "; its %s is negative", label);
    } else if ((which == PEER || which == SOURCE) && comm != NULL && !is_special_rank &&
               (value < 0 || value >= comm->size)) {
        ucsd_text_add(text, "; %s %ld is out of range, since the %s has ranks 0-%d", label,
                      (long)value, comm->local_size > 0 ? "remote group" : "communicator",
                      comm->size - 1);
    } else if ((which == IN || which == OUT) && (uint64_t)value == ucsd_mpi_state->in_place &&
               is_off_root(arguments, comm)) {
        ucsd_text_add(text, "; only the root may pass MPI_IN_PLACE");
    } else if (which == IN && arguments->is_known[OUT] && value != 0 &&
               arguments->values[IN] == arguments->values[OUT] && !is_off_root(arguments, comm)) {
        ucsd_text_add(text, "; it sends from the buffer that it receives into, which needs "
                            "MPI_IN_PLACE");
    } else if (arguments->call == UCSD_MPI_Win_detach) {
        ucsd_text_add(text, "; check that its base is an address that MPI_Win_attach was given");
    } else {
        return false;
    }
    return true;
}

static bool is_scatter(unsigned call)
{
    return strcasestr(ucsd_mpi_call_name(call), "scatter") != NULL;
}

/* The MPI does not look at the root's side of a call in other ranks, nor at a side in place. */
static bool is_ignored(const arguments_t *arguments, int which)
{
    bool is_of_send = which == IN || which == COUNT || which == TYPE;
    bool is_of_receive = which == OUT || which == COUNT2 || which == TYPE2;

    if (which == COUNT && is_scatter(arguments->call) && has_word(arguments->call, "COUNTS")) {
        is_of_send = false;
        is_of_receive = true;
    }
    if (!arguments->is_known[TYPE2] && which != OUT) {
        return false;
    }
    if (is_off_root(arguments, ucsd_mpi_find_comm(arguments->values[COMM]))) {
        return is_scatter(arguments->call) ? is_of_send : is_of_receive;
    }
    return (is_of_send && arguments->values[IN] == ucsd_mpi_state->in_place) ||
           (is_of_receive && arguments->values[OUT] == ucsd_mpi_state->in_place);
}

static bool add_first_fault(ucsd_text_t *text, const arguments_t *arguments)
{
    for (int which = 0; which < SHOWN; which++) {
        if (arguments->is_known[which] && !is_ignored(arguments, which) &&
            add_fault(text, arguments, which)) {
            return true;
        }
    }
    return false;
}

/* A call with an array of counts has another room for each sender, unless it is a scatter. */
static void add_room(ucsd_text_t *text, const arguments_t *arguments)
{
    int count = arguments->is_known[COUNT2] ? COUNT2 : COUNT;
    const ucsd_mpi_constant_t *type = ucsd_mpi_find_constant(
        ucsd_mpi_state, arguments->values[arguments->is_known[TYPE2] ? TYPE2 : TYPE]);

    if (arguments->is_known[count] && type != NULL && type->size > 0 &&
        (!has_word(arguments->call, "COUNTS") || is_scatter(arguments->call))) {
        ucsd_text_add(text, "; the message is larger than the %ld bytes that it has room for",
                      (long)arguments->values[count] * type->size);
    }
}

void ucsd_mpi_add_hint(ucsd_text_t *text)
{
    if (strcasestr(text->data, "invalid communicator") != NULL) {
        add_giver_of_null(text);
    }
}

static void add_hint_for_call(ucsd_text_t *text, unsigned call)
{
    int64_t kept = (int64_t)(UCSD_LOAD(ucsd_mpi_comm_clues.made_count) -
                             UCSD_LOAD(ucsd_mpi_comm_clues.freed_count));

    if (kept >= MANY_COMMS && has_word(call, "NEW_COMM")) {
        ucsd_text_add(text, "; this rank has made %ld communicators that it has not freed", kept);
    } else if (strstr(text->data, "MPI_ERR_TYPE") != NULL) {
        ucsd_text_add(text, "; check that MPI_Type_commit was called for its datatype");
    }
}

void ucsd_mpi_add_arguments(ucsd_text_t *text, ucsd_mpi_thread_t *thread)
{
    bool is_truncated = strcasestr(text->data, "truncated") != NULL;
    arguments_t arguments = arguments_of_thread(thread, is_truncated);

    if (is_truncated) {
        add_room(text, &arguments);
    } else if (!add_first_fault(text, &arguments)) {
        add_hint_for_call(text, arguments.call);
    }
    if (arguments.call != current_entry(thread)->call) {
        ucsd_text_add(text, ", in %s", ucsd_mpi_call_name(arguments.call));
    }
    add_list(text, &arguments);
}

bool ucsd_mpi_describe_call(ucsd_text_t *text)
{
    ucsd_mpi_thread_t *thread = ucsd_mpi_thread;

    if (thread->tid == 0 || thread->frame == 0 || thread->nested % 2 != 0) {
        return false;
    }

    const ucsd_mpi_entry_t *entry = current_entry(thread);
    arguments_t arguments =
        arguments_of_thread(thread, entry->shape >= UCSD_SHAPE_ALL_REQUESTS && entry->number == 1);
    if (memchr(arguments.is_known, true, sizeof(arguments.is_known)) == NULL) {
        return false;
    }
    ucsd_text_add(text, "%s", ucsd_mpi_call_name(entry->call));
    if (arguments.call != entry->call) {
        ucsd_text_add(text, " for %s", ucsd_mpi_call_name(arguments.call));
    }
    add_list(text, &arguments);
    return add_first_fault(text, &arguments);
}
