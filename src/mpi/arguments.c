/* The arguments of a call that has failed, and which of them is wrong. */
#include "mpi/track.h"
#include "protocol/mpi_words.h"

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
    bool is_rooted;
    bool is_detaching; /* its one buffer is then no message, but a part of a window */
} arguments_t;

static void add_constant(uint64_t handle, const char *name, int size)
{
    static size_t count;

    if (count < UCSD_COUNT(ucsd_mpi_state->constants)) {
        ucsd_mpi_constant_t *constant = &ucsd_mpi_state->constants[count++];

        constant->handle = handle;
        constant->size = size;
        ucsd_format(constant->name, sizeof(constant->name), "%s", name);
    }
}

static void add_type(MPI_Datatype type, const char *name, size_t size)
{
    if (HANDLE(type) != 0 && type != MPI_DATATYPE_NULL) {
        add_constant(HANDLE(type), name, (int)size);
    }
}

/*
 * Its size depends on the Fortran compiler. The standard ABI has these handles even in an MPI
 * without Fortran, where to ask for their size is a fatal error; so there it stays unknown.
 */
static void add_fortran_type(MPI_Datatype type, const char *name)
{
    int size = 0;

#ifndef UCSD_STANDARD_ABI
    if (HANDLE(type) != 0 && type != MPI_DATATYPE_NULL) {
        REAL(Type_size)(type, &size);
    }
#endif
    add_type(type, name, (size_t)size);
}

void ucsd_mpi_add_constants(void)
{
    static bool is_done;
    bool was_done = false;

    if (!UCSD_SWAP_IF(is_done, was_done, true)) {
        return;
    }
#define ADD_TYPE(type, like) add_type(type, #type, sizeof(like))
#define ADD_FORTRAN(type)    add_fortran_type(type, #type)
#define ADD_HANDLE(handle)   add_constant(HANDLE(handle), #handle, 0)
    /* clang-format off */
    ADD_TYPE(MPI_BYTE, char); ADD_TYPE(MPI_CHAR, char); ADD_TYPE(MPI_UNSIGNED_CHAR, char);
    ADD_TYPE(MPI_SHORT, short); ADD_TYPE(MPI_UNSIGNED_SHORT, short); ADD_TYPE(MPI_INT, int);
    ADD_TYPE(MPI_UNSIGNED, int); ADD_TYPE(MPI_LONG, long); ADD_TYPE(MPI_UNSIGNED_LONG, long);
    ADD_TYPE(MPI_LONG_LONG, long long); ADD_TYPE(MPI_UNSIGNED_LONG_LONG, long long);
    ADD_TYPE(MPI_INT8_T, int8_t); ADD_TYPE(MPI_UINT8_T, int8_t); ADD_TYPE(MPI_INT32_T, int32_t);
    ADD_TYPE(MPI_UINT32_T, int32_t); ADD_TYPE(MPI_INT64_T, int64_t); ADD_TYPE(MPI_UINT64_T, int64_t);
    ADD_TYPE(MPI_FLOAT, float); ADD_TYPE(MPI_DOUBLE, double); ADD_TYPE(MPI_LONG_DOUBLE, long double);
    ADD_TYPE(MPI_C_BOOL, bool); ADD_TYPE(MPI_CXX_BOOL, bool); ADD_TYPE(MPI_2INT, int[2]);
    ADD_TYPE(MPI_C_FLOAT_COMPLEX, float[2]); ADD_TYPE(MPI_C_DOUBLE_COMPLEX, double[2]);
    ADD_TYPE(MPI_CXX_DOUBLE_COMPLEX, double[2]);
    ADD_TYPE(MPI_DOUBLE_INT, char[sizeof(double) + sizeof(int)]);
    ADD_FORTRAN(MPI_CHARACTER); ADD_FORTRAN(MPI_LOGICAL); ADD_FORTRAN(MPI_INTEGER);
    ADD_FORTRAN(MPI_REAL); ADD_FORTRAN(MPI_DOUBLE_PRECISION); ADD_FORTRAN(MPI_COMPLEX);
    ADD_FORTRAN(MPI_DOUBLE_COMPLEX);
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
    ADD_TYPE(MPI_REAL4, float); ADD_TYPE(MPI_REAL8, double); ADD_TYPE(MPI_INTEGER4, int32_t);
    ADD_TYPE(MPI_INTEGER8, int64_t);
#endif
    ADD_HANDLE(MPI_SUM); ADD_HANDLE(MPI_PROD); ADD_HANDLE(MPI_MAX); ADD_HANDLE(MPI_MIN);
    ADD_HANDLE(MPI_LAND); ADD_HANDLE(MPI_LOR); ADD_HANDLE(MPI_BAND); ADD_HANDLE(MPI_BOR);
    ADD_HANDLE(MPI_MAXLOC); ADD_HANDLE(MPI_MINLOC);
    ADD_HANDLE(MPI_DATATYPE_NULL); ADD_HANDLE(MPI_OP_NULL); ADD_HANDLE(MPI_COMM_NULL);
    /* clang-format on */
}

static void set(arguments_t *arguments, int which, int64_t value)
{
    arguments->values[which] = (uint64_t)value;
    arguments->is_known[which] = true;
}

/* A point-to-point call keeps only some, since each costs every message an instruction. */
static arguments_t arguments_of_message(const ucsd_mpi_entry_t *entry)
{
    arguments_t arguments = {0};
    MPI_Datatype type;

    set(&arguments, PEER, entry->peer);
    set(&arguments, TAG, entry->tag);
    set(&arguments, COMM, (int64_t)entry->comm);
    if (entry->shape == UCSD_SHAPE_EXCHANGE) {
        set(&arguments, SOURCE, entry->source);
        set(&arguments, TAG2, entry->source_tag);
    } else if (ucsd_mpi_find_word(entry->call, "COUNT") >= 0 && entry->count != INT32_MAX) {
        memcpy(&type, &entry->type, sizeof(MPI_Datatype));
        set(&arguments, COUNT, entry->count);
        set(&arguments, TYPE, (int64_t)HANDLE(type));
    }
    return arguments;
}

static arguments_t arguments_of_call(const ucsd_mpi_entry_t *entry, const uint64_t *given)
{
    arguments_t arguments = {.is_rooted = entry->shape == UCSD_SHAPE_ROOTED,
                             .is_detaching = entry->call == UCSD_MPI_Win_detach};

    for (int which = 0; which < SHOWN; which++) {
        int place = ucsd_mpi_find_word(entry->call, parameters[which].word);

        if (place >= 0) {
            set(&arguments, which, (int64_t)given[place]);
        }
    }
    return arguments;
}

static const char *label_of(const arguments_t *arguments, int which)
{
    if (arguments->is_detaching) {
        return "base";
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
    } else if (which == IN && value == ucsd_mpi_state->in_place) {
        ucsd_text_add(text, "MPI_IN_PLACE");
    } else if (is_handle(which) || which == IN || which == OUT) {
        ucsd_text_add(text, "0x%lx", value);
    } else if ((which == PEER || which == SOURCE) && !arguments->is_rooted &&
               (int)value == MPI_ANY_SOURCE) {
        ucsd_text_add(text, "%ld (MPI_ANY_SOURCE)", (long)value);
    } else {
        ucsd_text_add(text, "%ld", (long)value);
    }
}

/* Returns whether it has found something wrong with this one. */
static bool add_fault(ucsd_text_t *text, const arguments_t *arguments, int which)
{
    const char *label = label_of(arguments, which);
    int64_t value = (int64_t)arguments->values[which];
    const ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(arguments->values[COMM]);
    const ucsd_mpi_constant_t *constant = ucsd_mpi_find_constant(ucsd_mpi_state, (uint64_t)value);
    bool is_special_rank = arguments->is_rooted ? comm != NULL && comm->local_size > 0 &&
                                                      (value == MPI_ROOT || value == MPI_PROC_NULL)
                                                : value == MPI_ANY_SOURCE || value == MPI_PROC_NULL;

    if (((which == COUNT || which == COUNT2) && value < 0) ||
        ((which == TAG || which == TAG2) && value < 0 && value != MPI_ANY_TAG)) {
        ucsd_text_add(text, "; its %s is negative", label);
    } else if ((which == PEER || which == SOURCE) && comm != NULL && !is_special_rank &&
               (value < 0 || value >= comm->size)) {
        ucsd_text_add(text, "; %s %ld is out of range, since the %s has ranks 0-%d", label,
                      (long)value, comm->local_size > 0 ? "remote group" : "communicator",
                      comm->size - 1);
    } else if (is_handle(which) &&
               (value == 0 || (constant != NULL && ucsd_ends_with(constant->name, "_NULL")))) {
        ucsd_text_add(text, "; its %s is null, so it was freed or never set", label);
    } else if (which == IN && arguments->is_known[OUT] && value != 0 &&
               arguments->values[IN] == arguments->values[OUT]) {
        ucsd_text_add(text, "; it sends from the buffer that it receives into, which needs "
                            "MPI_IN_PLACE");
    } else if (arguments->is_detaching) {
        ucsd_text_add(text, "; check that its base is an address that MPI_Win_attach was given");
    } else {
        return false;
    }
    return true;
}

static void add_room(ucsd_text_t *text, const arguments_t *arguments)
{
    int count = arguments->is_known[COUNT2] ? COUNT2 : COUNT;
    const ucsd_mpi_constant_t *type =
        ucsd_mpi_find_constant(ucsd_mpi_state, arguments->values[count == COUNT2 ? TYPE2 : TYPE]);

    if (arguments->is_known[count] && type != NULL && type->size > 0) {
        ucsd_text_add(text, "; the message is larger than the %ld bytes that it has room for",
                      (long)arguments->values[count] * type->size);
    }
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

void ucsd_mpi_add_arguments(ucsd_text_t *text, ucsd_mpi_thread_t *thread)
{
    const ucsd_mpi_entry_t *entry = current_entry(thread);
    bool is_truncated = strcasestr(text->data, "truncated") != NULL;
    const char *separator = " (";
    bool has_fault = false;
    arguments_t arguments;

    if (entry->shape >= UCSD_SHAPE_ALL_REQUESTS && is_truncated) {
        entry = find_only_receive(thread, entry->number) ?: entry;
    }
    if (entry->shape >= UCSD_SHAPE_SEND && entry->shape <= UCSD_SHAPE_EXCHANGE) {
        arguments = arguments_of_message(entry);
    } else if (!UCSD_MPI_IS_QUICK(entry->call)) {
        arguments = arguments_of_call(entry, (const uint64_t *)thread->arguments);
    } else {
        return;
    }

    if (is_truncated) {
        add_room(text, &arguments);
    }
    for (int which = 0; which < SHOWN && !is_truncated && !has_fault; which++) {
        has_fault = arguments.is_known[which] && add_fault(text, &arguments, which);
    }
    if (entry != current_entry(thread)) {
        ucsd_text_add(text, ", in %s", ucsd_mpi_call_name(entry->call));
    }
    for (int which = 0; which < SHOWN; which++) {
        if (arguments.is_known[which]) {
            ucsd_text_add(text, "%s", separator);
            add_argument(text, &arguments, which);
            separator = ", ";
        }
    }
    if (separator[0] == ',') {
        ucsd_text_add(text, ")");
    }
}
