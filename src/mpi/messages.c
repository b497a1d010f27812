/*
 * Counting messages. A reader compares a sender's counts with a receiver's, to tell a message that
 * is on its way from one that was never sent. A send must never go uncounted without a flag that
 * says so; a receive may, since that only makes the reader less sure.
 */
#include "mpi/track.h"

static ucsd_mpi_channel_t *claim(ucsd_mpi_channel_t *home, uint64_t from, uint64_t key)
{
    for (ucsd_mpi_channel_t *channel = home; channel < home + UCSD_MPI_PROBES; channel++) {
        uint64_t expected = from;

        if (channel->key == from && UCSD_SWAP_IF(channel->key, expected, key)) {
            return channel;
        }
    }
    return NULL;
}

static ucsd_mpi_channel_t *open_channel(ucsd_mpi_channel_t *home, uint64_t key,
                                        ucsd_mpi_comm_t *comm, int peer, int tag_class)
{
    ucsd_mpi_channel_t *channel = claim(home, UCSD_CHANNEL_FREE, key);

    /* Another thread may count in a channel as soon as it has its key, so it is cleared first. */
    if (channel == NULL && (channel = claim(home, UCSD_CHANNEL_RETIRED, ~UINT64_C(0))) != NULL) {
        if (channel->sent.count != 0) {
            ucsd_mpi_state->has_forgotten_sends = true;
        }
        channel->sent = channel->received = (ucsd_mpi_tally_t){0};
        UCSD_STORE(channel->key, key);
    }
    if (channel != NULL) {
        channel->peer = ucsd_mpi_world_rank_of(comm, peer);
        channel->tag_class = tag_class;
        channel->comm = channel->peer >= 0 || peer == MPI_ANY_SOURCE ? comm->id : 0;
        channel->owner = comm->serial;
        comm->has_channels = true;
    }
    return channel;
}

static ucsd_mpi_channel_t *find_channel(uint64_t handle, ucsd_mpi_notice_t notice,
                                        ucsd_mpi_envelope_t envelope, bool is_send)
{
    uint64_t key = channel_key(handle, envelope) + notice;
    ucsd_mpi_channel_t *home = channel_home(key);

    /* The inline path is not atomic, so it must not find a channel that threads may share. */
    key = ucsd_mpi_state->has_concurrent_threads ? ~key : key;
    for (ucsd_mpi_channel_t *channel = home; channel < home + UCSD_MPI_PROBES; channel++) {
        if (UCSD_LOAD(channel->key) == key) {
            return channel;
        }
    }

    ucsd_mpi_comm_t *comm = ucsd_mpi_find_comm(handle);
    if (comm == NULL) {
        if (is_send) {
            ucsd_mpi_state->has_forgotten_sends = true;
        }
        return NULL;
    }

    ucsd_mpi_channel_t *channel = comm->has_uncounted_sends || comm->is_untranslated
                                      ? NULL
                                      : open_channel(home, key, comm, envelope.peer,
                                                     ucsd_mpi_tag_class(notice, envelope.tag));
    if (channel == NULL && is_send) {
        comm->has_uncounted_sends = true;
    }
    return channel;
}

void ucsd_mpi_count_notice(uint64_t comm, ucsd_mpi_notice_t notice, int peer, int tag, bool is_send)
{
    ucsd_mpi_channel_t *channel =
        find_channel(comm, notice, (ucsd_mpi_envelope_t){.peer = peer, .tag = tag}, is_send);

    if (channel != NULL) {
        ucsd_mpi_tally_t *tally = is_send ? &channel->sent : &channel->received;

        __atomic_add_fetch(&tally->count, 1, __ATOMIC_RELAXED);
        __atomic_add_fetch(&tally->tags, (uint32_t)tag, __ATOMIC_RELAXED);
    }
}

void ucsd_mpi_count_slowly(const ucsd_mpi_entry_t *entry, bool is_source, bool is_send)
{
    ucsd_mpi_envelope_t envelope = envelope_of(entry, is_source);

    ucsd_mpi_count_notice(entry->comm, UCSD_NOTICE_NONE, envelope.peer, envelope.tag, is_send);
}

/* The counts stay, since a rank may free a communicator while its messages are on their way. */
void ucsd_mpi_retire_channels(const ucsd_mpi_comm_t *comm)
{
    if (comm->has_uncounted_sends) {
        ucsd_mpi_state->has_forgotten_sends = true;
    }
    for (size_t i = 0; comm->has_channels && i < UCSD_COUNT(ucsd_mpi_state->channels); i++) {
        ucsd_mpi_channel_t *channel = &ucsd_mpi_state->channels[i];

        if (channel->owner == comm->serial) {
            channel->owner = 0;
            UCSD_STORE(channel->key, UCSD_CHANNEL_RETIRED);
        }
    }
}
