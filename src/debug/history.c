#include "debug/history.h"

static struct {
    size_t number; /* 1 + the index of the message in it, or 0 during a write */
    ucsd_ucx_message_t message;
} ring[UCSD_UCX_MESSAGES_MAX];

static size_t total;

void ucsd_history_add(int level, const char *text)
{
    size_t index = __atomic_fetch_add(&total, 1, __ATOMIC_ACQ_REL);
    size_t slot = index % UCSD_COUNT(ring);

    UCSD_STORE(ring[slot].number, 0);
    ring[slot].message.level = level;
    ucsd_format(ring[slot].message.text, sizeof(ring[slot].message.text), "%s", text);
    UCSD_STORE(ring[slot].number, index + 1);
}

size_t ucsd_history_copy(ucsd_ucx_message_t messages[UCSD_UCX_MESSAGES_MAX])
{
    size_t end = UCSD_LOAD(total);
    size_t count = 0;

    for (size_t index = end - UCSD_MIN(end, UCSD_COUNT(ring)); index < end; index++) {
        size_t slot = index % UCSD_COUNT(ring);

        messages[count] = ring[slot].message;
        messages[count].text[UCSD_MESSAGE_SIZE - 1] = '\0';
        count += UCSD_LOAD(ring[slot].number) == index + 1;
    }
    return count;
}
