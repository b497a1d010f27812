/* Each payload is a line, "IS_ROOM COMM SENDER TAG EARLIER COUNT TYPE_SIZE [TYPE]". */
#include "model/payloads.h"

#include <stdlib.h>

enum {
    IS_ROOM,
    COMM,
    SENDER,
    TAG,
    EARLIER,
    COUNT,
    TYPE_SIZE,
    TYPE
};

void ucsd_payloads_write(const ucsd_list_t *payloads, FILE *stream)
{
    fputs("payloads\n", stream);
    UCSD_FOR_EACH (const ucsd_payload_t, payload, payloads) {
        fprintf(stream, "%d %lu %d %d %u %ld %d %s\n", payload->is_room, payload->comm,
                payload->sender, payload->tag, payload->earlier, payload->count, payload->type_size,
                payload->type ?: "");
    }
}

void ucsd_payloads_parse(const char *text, ucsd_list_t *payloads, ucsd_arena_t *arena)
{
    ucsd_list_t lines = ucsd_list_split(text, arena, "\n");

    UCSD_FOR_EACH (const char, line, &lines) {
        ucsd_list_t words = ucsd_list_split(line, arena, " ");
        uint64_t numbers[TYPE];

        if (words.count < TYPE) {
            continue;
        }
        for (size_t i = 0; i < TYPE; i++) {
            numbers[i] = strtoull(words.items[i], NULL, 10);
        }

        ucsd_payload_t *payload = UCSD_NEW(arena, ucsd_payload_t);
        *payload = (ucsd_payload_t){.is_room = numbers[IS_ROOM] != 0,
                                    .comm = numbers[COMM],
                                    .sender = (int)numbers[SENDER],
                                    .tag = (int)numbers[TAG],
                                    .earlier = (uint32_t)numbers[EARLIER],
                                    .count = (int64_t)numbers[COUNT],
                                    .type_size = (int)numbers[TYPE_SIZE],
                                    .type = words.items[TYPE]};
        ucsd_list_add(payloads, arena, payload);
    }
}
