#include "analyze/sizes.h"

#include "analyze/messages.h"
#include "analyze/odd_rank.h"
#include "analyze/verdict.h"

#define DESCRIBED_MAX 2

static bool has_shares(const char *call)
{
    static const char *const starts[] = {"MPI_Gather", "MPI_Scatter", "MPI_Allgather",
                                         "MPI_Alltoall", NULL};

    return ucsd_starts_with_one_of(call, starts);
}

static bool was_given_an_error(const ucsd_record_t *record)
{
    if (record == NULL || record->mpi == NULL) {
        return false;
    }
    UCSD_FOR_EACH (const ucsd_mpi_thread_view_t, thread, &record->mpi->threads) {
        if (thread->error != NULL) {
            return true;
        }
    }
    return false;
}

bool ucsd_choose_payloads(ucsd_job_t *job, ucsd_payload_query_t *query)
{
    ucsd_verdict_t *verdict = &job->verdict;
    bool is_hang = verdict->kind == UCSD_VERDICT_HANG;
    bool is_error = verdict->kind == UCSD_VERDICT_MPI_ERROR;
    int rank = ucsd_rank_set_first(is_hang ? &verdict->suspects : &verdict->ranks);

    /* An error that is blamed on another rank has been explained. */
    if (rank < 0 || job->size > UCSD_MPI_COUNTS_MAX ||
        (verdict->suspects.count > 0 && !ucsd_rank_set_has(&verdict->suspects, rank)) ||
        strcmp(verdict->cause ?: "", "collective-mismatch") == 0) {
        return false;
    }

    const ucsd_wait_t *wait = is_hang || is_error ? ucsd_wait_of(job, rank) : NULL;
    *query = (ucsd_payload_query_t){.receiver = rank};
    for (size_t i = 0; wait != NULL && i < wait->count; i++) {
        const ucsd_operation_t *operation = &wait->operations[i];

        if (operation->is_awaited && operation->number != 0 && has_shares(operation->call)) {
            query->comm = operation->comm;
            query->number = operation->number;
            return true;
        }
        if (operation->is_awaited && operation->kind == UCSD_OPERATION_RECEIVE && is_error) {
            return true;
        }
    }
    return was_given_an_error(verdict->culprit);
}

/* -1 if it is not known. */
static int64_t bytes_of(const ucsd_payload_t *payload)
{
    int64_t bytes;

    return payload->count >= 0 && payload->type_size > 0 &&
                   !__builtin_mul_overflow(payload->count, (int64_t)payload->type_size, &bytes)
               ? bytes
               : -1;
}

static const char *describe_size(ucsd_job_t *job, const ucsd_payload_t *payload)
{
    return SAY(job, "%ld bytes (%ld %s)", bytes_of(payload), payload->count,
               payload->type ?: "of a derived type");
}

static bool takes(const ucsd_payload_t *room, const ucsd_payload_t *message)
{
    return room->is_room && room->comm == message->comm &&
           (room->sender == UCSD_WILDCARD || room->sender == message->sender) &&
           (room->tag == UCSD_WILDCARD || room->tag == message->tag);
}

static bool is_wild(const ucsd_payload_t *room)
{
    return room->sender == UCSD_WILDCARD || room->tag == UCSD_WILDCARD;
}

/* The largest receive that takes the message, if even that is too small; else NULL. */
static const ucsd_payload_t *find_small_room(const ucsd_payload_t *message,
                                             const ucsd_list_t *rooms)
{
    const ucsd_payload_t *largest = NULL;

    UCSD_FOR_EACH (const ucsd_payload_t, room, rooms) {
        if (!takes(room, message)) {
            continue;
        }

        bool was_received = !is_wild(room) && (int32_t)(message->earlier - room->earlier) < 0;
        if (was_received || bytes_of(room) < 0 || bytes_of(room) >= bytes_of(message)) {
            return NULL;
        }
        largest = largest == NULL || bytes_of(room) > bytes_of(largest) ? room : largest;
    }
    return largest;
}

static ucsd_list_t describe_messages(ucsd_job_t *job, int receiver, const ucsd_list_t *messages,
                                     const ucsd_list_t *rooms)
{
    ucsd_list_t lines = {0};

    UCSD_FOR_EACH (const ucsd_payload_t, message, messages) {
        const ucsd_payload_t *room = find_small_room(message, rooms);

        if (room == NULL || lines.count == DESCRIBED_MAX) {
            continue;
        }

        /* Which message a wildcard took is not known, so this one may have been received. */
        const char *line =
            SAY(job, "Rank %d has sent %s with tag %d, and rank %d has room for %s%s.",
                message->sender, describe_size(job, message), message->tag, receiver,
                describe_size(job, room), is_wild(room) ? " in a receive with a wildcard" : "");
        if (!ucsd_list_has(&lines, line)) {
            ucsd_list_add(&lines, &job->arena, line);
        }
    }
    return lines;
}

static ucsd_list_t describe_shares(ucsd_job_t *job, int receiver, const ucsd_list_t *shares,
                                   const ucsd_list_t *rooms)
{
    ucsd_table_t by_sender = {0};
    ucsd_rank_set_t others = {0};
    ucsd_list_t lines = {0};

    UCSD_FOR_EACH (ucsd_payload_t, room, rooms) {
        *ucsd_table_slot(&by_sender, &job->arena, &room->sender, sizeof(int)) = room;
    }
    UCSD_FOR_EACH (const ucsd_payload_t, share, shares) {
        const ucsd_payload_t *room = ucsd_table_find(&by_sender, &share->sender, sizeof(int));

        if (room == NULL || bytes_of(room) < 0 || bytes_of(room) == bytes_of(share)) {
            continue;
        }
        if (lines.count > 0) {
            ucsd_rank_set_add(&others, &job->arena, share->sender);
            continue;
        }
        ucsd_list_add(&lines, &job->arena,
                      SAY(job, "Rank %d sends %s to %s, which expects %s.", share->sender,
                          describe_size(job, share),
                          share->sender == receiver ? "itself" : SAY(job, "rank %d", receiver),
                          describe_size(job, room)));
    }
    if (others.count > 0) {
        ucsd_list_add(&lines, &job->arena,
                      SAY(job, "What %s %s it differs from what it expects too.",
                          ucsd_rank_set_phrase(&others, &job->arena),
                          ucsd_agree(&others, "sends", "send")));
    }
    return lines;
}

static int by_sender_and_order(const void *left, const void *right)
{
    const ucsd_payload_t *a = left;
    const ucsd_payload_t *b = right;

    return UCSD_COMPARE(a->sender, b->sender) ?: UCSD_COMPARE(a->earlier, b->earlier);
}

void ucsd_explain_sizes(ucsd_job_t *job, ucsd_payload_query_t query, const ucsd_list_t *payloads)
{
    ucsd_list_t sent = {0};
    ucsd_list_t rooms = {0};

    UCSD_FOR_EACH (const ucsd_payload_t, payload, payloads) {
        if (payload->is_room) {
            ucsd_list_add(&rooms, &job->arena, payload);
        } else if (bytes_of(payload) >= 0 && payload->sender >= 0 &&
                   payload->sender < job->rank_count) {
            ucsd_list_add(&sent, &job->arena, payload);
        }
    }
    ucsd_list_sort(&sent, by_sender_and_order);
    ucsd_verdict_put_first(job, query.number != 0
                                    ? describe_shares(job, query.receiver, &sent, &rooms)
                                    : describe_messages(job, query.receiver, &sent, &rooms));
}
