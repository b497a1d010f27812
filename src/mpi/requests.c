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
        request->is_cancelled = false;
        request->entry = *entry;
    } else if (receives(entry)) {
        ucsd_mpi_state->has_unseen_receives = true;
    }
}

void ucsd_mpi_start_requests(int length, const MPI_Request *requests)
{
    for (int i = 0; i < length; i++) {
        ucsd_mpi_request_t *request = find_request(HANDLE(requests[i]));

        if (request == NULL) {
            ucsd_mpi_state->has_lost_count = true;
            continue;
        }
        request->is_active = true;
        request->is_cancelled = false;
        if (sends(&request->entry)) {
            count_send(&request->entry);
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

bool ucsd_mpi_complete_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles, int count,
                                const int *indexes)
{
    bool is_news = handles == NULL && entry->number > 0;

    for (int i = 0; handles != NULL && i < count; i++) {
        int index = indexes != NULL ? indexes[i] : i;

        if (index >= 0 && (uint64_t)index < entry->number) {
            is_news |= complete(handles[index]);
        }
    }
    release_handles(handles);
    return is_news;
}

void ucsd_mpi_lose_requests(const ucsd_mpi_entry_t *entry, uint64_t *handles)
{
    for (size_t i = 0; i < entry->number; i++) {
        forget(handles[i]);
    }
    release_handles(handles);
}
