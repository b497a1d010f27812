/* Requests, from the call that makes one to the call that completes or frees it. */
#include "base/sys.h"
#include "mpi/track.h"

#include <stdlib.h>

static ucsd_mpi_request_t *home_of(uint64_t handle)
{
    return &ucsd_mpi_state->requests[ucsd_mpi_home(handle, UCSD_MPI_REQUESTS)];
}

static ucsd_mpi_request_t *find_request(uint64_t handle)
{
    ucsd_mpi_request_t *request = home_of(handle);

    if (handle == 0 || handle == ucsd_mpi_state->request_null) {
        return NULL;
    }
    for (int i = 0; i < UCSD_MPI_PROBES; i++, request++) {
        if (request->handle == handle) {
            return request;
        }
    }
    return NULL;
}

const ucsd_mpi_request_t *ucsd_mpi_find_request(uint64_t handle)
{
    return find_request(handle);
}

static ucsd_mpi_request_t *take_place(uint64_t handle)
{
    ucsd_mpi_request_t *request = home_of(handle);

    for (int i = 0; i < UCSD_MPI_PROBES; i++, request++) {
        uint64_t none = 0;

        if (request->handle == handle ||
            (request->handle == 0 && (!ucsd_mpi_state->has_concurrent_threads ||
                                      UCSD_SWAP_IF(request->handle, none, handle)))) {
            request->handle = handle;
            return request;
        }
    }
    return NULL;
}

static bool sends(const ucsd_mpi_entry_t *entry)
{
    return entry->shape == UCSD_SHAPE_SEND || entry->shape == UCSD_SHAPE_EXCHANGE;
}

static bool receives(const ucsd_mpi_entry_t *entry)
{
    return entry->shape == UCSD_SHAPE_RECEIVE || entry->shape == UCSD_SHAPE_EXCHANGE ||
           entry->call == UCSD_MPI_Imrecv;
}

void ucsd_mpi_add_request(MPI_Request handle, const ucsd_mpi_entry_t *entry, bool is_persistent)
{
    ucsd_mpi_request_t *request = take_place(HANDLE(handle));

    if (request != NULL) {
        request->comm_serial = ucsd_mpi_state->comm_serial;
        request->is_persistent = is_persistent;
        request->is_active = !is_persistent;
        request->is_cancelled = request->is_seen_complete = false;
        request->entry = *entry;
    } else if (receives(entry)) {
        ucsd_mpi_state->has_unseen_receives = true;
    }
}

/* It has a place among the communicators too, under its own handle, where its starts are counted.
 */
void ucsd_mpi_add_persistent_collective(MPI_Request handle, const ucsd_mpi_entry_t *making)
{
    const ucsd_mpi_entry_t entry = {
        .call = making->call, .shape = UCSD_SHAPE_COLLECTIVE, .comm = HANDLE(handle)};

    ucsd_mpi_add_request(handle, &entry, true);
}

static bool is_persistent_collective(const ucsd_mpi_request_t *request)
{
    return request->is_persistent && request->entry.shape == UCSD_SHAPE_COLLECTIVE;
}

static void count_partitions(const ucsd_mpi_entry_t *entry, bool is_send)
{
    ucsd_mpi_count_notice(entry->comm, UCSD_NOTICE_READY, entry->peer, entry->tag, is_send);
}

void ucsd_mpi_ready_partitions(MPI_Request handle, int count)
{
    ucsd_mpi_request_t *request = find_request(HANDLE(handle));

    if (request != NULL && request->entry.call == UCSD_MPI_Psend_init && count > 0 &&
        __atomic_sub_fetch(&request->unready, count, __ATOMIC_RELAXED) == 0) {
        count_partitions(&request->entry, true);
    }
}

void ucsd_mpi_start_requests(int length, const MPI_Request *requests, ucsd_mpi_caller_t caller)
{
    for (int i = 0; i < length; i++) {
        ucsd_mpi_request_t *request = find_request(HANDLE(requests[i]));

        if (request == NULL) {
            ucsd_mpi_state->has_lost_count = true;
            continue;
        }
        request->is_active = true;
        request->is_cancelled = request->is_seen_complete = false;
        if (sends(&request->entry)) {
            count_send(&request->entry);
        } else if (is_persistent_collective(request)) {
            request->entry.call = UCSD_MPI_Start;
            ucsd_mpi_set_collective(&(ucsd_mpi_visit_t){.entry = &request->entry}, caller,
                                    UCSD_SHAPE_COLLECTIVE, request->handle, 0);
        } else if (request->entry.call == UCSD_MPI_Psend_init) {
            request->unready = request->entry.count;
            if (request->unready == 0) {
                count_partitions(&request->entry, true);
            }
        }
    }
}

void ucsd_mpi_cancel_request(const MPI_Request *handle)
{
    ucsd_mpi_request_t *request = handle != NULL ? find_request(HANDLE(*handle)) : NULL;

    if (request != NULL) {
        request->is_cancelled = true;
    }
}

static void forget(uint64_t handle)
{
    ucsd_mpi_request_t *request = find_request(handle);

    if (request == NULL) {
        return;
    }
    if (request->is_active && receives(&request->entry) && !request->is_cancelled) {
        ucsd_mpi_state->has_unseen_receives = true;
    }
    if (is_persistent_collective(request)) {
        ucsd_mpi_drop_comm(handle);
    }
    request->is_active = false;
    UCSD_STORE(request->handle, 0);
}

void ucsd_mpi_free_request(const MPI_Request *request)
{
    if (request != NULL) {
        forget(HANDLE(*request));
    }
}

/* Returns whether that is news, as it may be for a request that we do not know. */
static bool complete(uint64_t handle)
{
    ucsd_mpi_request_t *request = find_request(handle);

    if (request == NULL || !request->is_active) {
        return request == NULL && handle != ucsd_mpi_state->request_null;
    }
    if (!request->is_cancelled && request->entry.shape == UCSD_SHAPE_RECEIVE) {
        count_receive(&request->entry);
    } else if (!request->is_cancelled && request->entry.shape == UCSD_SHAPE_EXCHANGE) {
        count_exchanged(&request->entry);
    } else if (request->entry.call == UCSD_MPI_Precv_init) {
        count_partitions(&request->entry, false);
    }
    request->is_active = false;
    if (!request->is_persistent) {
        UCSD_STORE(request->handle, 0);
    }
    return true;
}

static uint64_t *allocate_handles(size_t count)
{
    UCSD_KEEP_ERRNO();
    uint64_t *handles = malloc(count * sizeof(*handles));

    if (handles == NULL) {
        ucsd_mpi_state->has_lost_count = true;
    }
    return handles;
}

static void release_handles(uint64_t *handles)
{
    if (handles != ucsd_mpi_thread->awaited) {
        UCSD_KEEP_ERRNO();
        free(handles);
    }
}

uint64_t *ucsd_mpi_await_requests(ucsd_mpi_thread_t *thread, ucsd_mpi_entry_t *entry,
                                  ucsd_mpi_shape_t shape, int length, const MPI_Request *requests)
{
    size_t count = length > 0 && requests != NULL ? (size_t)length : 0;

    entry->shape = (uint16_t)shape;
    entry->number = count;
    for (size_t i = 0; thread != NULL && i < UCSD_MIN(count, UCSD_MPI_AWAITED); i++) {
        thread->awaited[i] = HANDLE(requests[i]);
    }
    if (thread != NULL && count <= UCSD_MPI_AWAITED) {
        return thread->awaited;
    }

    uint64_t *handles = count > 0 ? allocate_handles(count) : NULL;
    for (size_t i = 0; handles != NULL && i < count; i++) {
        handles[i] = HANDLE(requests[i]);
    }
    return handles;
}

static bool peek(uint64_t handle)
{
    ucsd_mpi_request_t *request = find_request(handle);

    if (request == NULL) {
        return handle != ucsd_mpi_state->request_null;
    }

    bool is_news = request->is_active && !request->is_seen_complete;
    request->is_seen_complete = true;
    return is_news;
}

HOT bool find_news(const ucsd_mpi_entry_t *entry, uint64_t *handles, int count, const int *indexes,
                   bool (*note)(uint64_t handle))
{
    bool is_news = handles == NULL && entry->number > 0;

    for (int i = 0; handles != NULL && i < count; i++) {
        int index = indexes != NULL ? indexes[i] : i;

        if (index >= 0 && (uint64_t)index < entry->number) {
            is_news |= note(handles[index]);
        }
    }
    release_handles(handles);
    return is_news;
}

bool ucsd_mpi_complete_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles, int count,
                                const int *indexes)
{
    return find_news(entry, handles, count, indexes, complete);
}

bool ucsd_mpi_peek_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles, int count,
                            const int *indexes)
{
    return find_news(entry, handles, count, indexes, peek);
}

void ucsd_mpi_lose_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles)
{
    for (size_t i = 0; i < entry->number; i++) {
        forget(handles[i]);
    }
    release_handles(handles);
}
