#include "job/pieces.h"

#include "base/sys.h"
#include "launch/command.h"
#include "model/printed_lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define MAGIC "ucsd1"

/* Of all messages that are not complete yet. */
#define PENDING_SIZE_MAX ((size_t)512 << 20)

/* Three bytes are written as four characters from '0' on. */
#define RAW_SIZE ((UCSD_PIECE_SIZE - sizeof(MAGIC)) / 4 * 3)

typedef struct __attribute__((packed)) {
    uint32_t checksum; /* of the rest */
    uint64_t message;
    uint32_t index;
    uint32_t packed_size;
    uint32_t size;
    uint8_t data[RAW_SIZE - 4 * sizeof(uint32_t) - sizeof(uint64_t)];
} piece_t;

#define DATA_SIZE sizeof(((piece_t *)NULL)->data)

typedef struct {
    uint8_t *packed; /* then a flag for each piece; NULL once it is delivered */
    size_t missing;
} message_t;

static uint32_t checksum_of(const piece_t *piece)
{
    return (uint32_t)crc32(0, (const Bytef *)piece + sizeof(piece->checksum),
                           sizeof(*piece) - sizeof(piece->checksum));
}

static char *encode(const piece_t *piece, ucsd_arena_t *arena)
{
    uint8_t raw[sizeof(*piece)];
    char *line = UCSD_NEW_ARRAY(arena, char, UCSD_PIECE_SIZE + 1);
    char *at = mempcpy(memset(line, ' ', UCSD_PIECE_SIZE), MAGIC, strlen(MAGIC));

    memcpy(raw, piece, sizeof(raw));
    for (size_t i = 0; i < sizeof(*piece); i += 3) {
        uint32_t bits = (uint32_t)raw[i] << 16 | (uint32_t)raw[i + 1] << 8 | raw[i + 2];

        for (int shift = 18; shift >= 0; shift -= 6) {
            *at++ = (char)('0' + (bits >> shift & 63));
        }
    }
    line[UCSD_PIECE_SIZE - 1] = '\n';
    return line;
}

ucsd_list_t ucsd_pieces_cut(const char *message, size_t size, ucsd_arena_t *arena)
{
    ucsd_list_t lines = {0};
    uLongf packed_size = compressBound(size);
    uint8_t *packed = ucsd_checked(calloc(1, packed_size + DATA_SIZE));
    bool succeeded = size <= UCSD_MESSAGE_SIZE_MAX &&
                     compress(packed, &packed_size, (const Bytef *)message, size) == Z_OK;
    piece_t piece = {.message = ucsd_hash(UCSD_HASH_SEED, message, size),
                     .packed_size = (uint32_t)packed_size,
                     .size = (uint32_t)size};

    for (; succeeded && piece.index * DATA_SIZE < packed_size; piece.index++) {
        memcpy(piece.data, packed + piece.index * DATA_SIZE, DATA_SIZE);
        piece.checksum = checksum_of(&piece);
        ucsd_list_add(&lines, arena, encode(&piece, arena));
    }
    free(packed);
    return lines;
}

bool ucsd_pieces_write(int fd, const char *message, size_t size)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_list_t lines = ucsd_pieces_cut(message, size, &arena);

    UCSD_FOR_EACH (const char, line, &lines) {
        if (!ucsd_write_all(fd, line, UCSD_PIECE_SIZE)) {
            return false;
        }
    }
    return lines.count > 0;
}

static bool decode(const char *text, piece_t *piece)
{
    uint8_t *raw = (uint8_t *)piece;

    for (size_t i = 0; i < sizeof(*piece); i += 3) {
        uint32_t bits = 0;

        for (int part = 0; part < 4; part++) {
            bits = bits << 6 | ((uint32_t)(*text++ - '0') & 63);
        }
        raw[i] = (uint8_t)(bits >> 16);
        raw[i + 1] = (uint8_t)(bits >> 8);
        raw[i + 2] = (uint8_t)bits;
    }
    return piece->checksum == checksum_of(piece) && piece->size <= UCSD_MESSAGE_SIZE_MAX &&
           piece->packed_size <= compressBound(piece->size) &&
           piece->index * DATA_SIZE < piece->packed_size;
}

static void deliver(const ucsd_assembler_t *assembler, const piece_t *piece, const uint8_t *packed)
{
    uLongf size = piece->size;
    char *text = ucsd_checked(malloc(size + 1));

    if (uncompress((Bytef *)text, &size, packed, piece->packed_size) == Z_OK) {
        text[size] = '\0';
        assembler->on_message(text, size, assembler->arg);
    }
    free(text);
}

static void take_piece(ucsd_assembler_t *assembler, const piece_t *piece)
{
    const uint64_t key[] = {piece->message, (uint64_t)piece->packed_size << 32 | piece->size};
    size_t count = (piece->packed_size + DATA_SIZE - 1) / DATA_SIZE;
    message_t **slot =
        (message_t **)ucsd_table_slot(&assembler->messages, &assembler->arena, key, sizeof(key));

    if (*slot == NULL && assembler->pending_size + piece->packed_size <= PENDING_SIZE_MAX) {
        *slot = UCSD_NEW(&assembler->arena, message_t);
        **slot = (message_t){ucsd_checked(calloc(count, DATA_SIZE + 1)), count};
        ucsd_list_add(&assembler->all_messages, &assembler->arena, *slot);
        assembler->pending_size += piece->packed_size;
    }

    message_t *message = *slot;
    if (message == NULL || message->packed == NULL ||
        message->packed[count * DATA_SIZE + piece->index]) {
        return;
    }
    memcpy(message->packed + piece->index * DATA_SIZE, piece->data, DATA_SIZE);
    message->packed[count * DATA_SIZE + piece->index] = true;
    if (--message->missing == 0) {
        deliver(assembler, piece, message->packed);
        free(UCSD_TAKE(message->packed));
        assembler->pending_size -= piece->packed_size;
    }
}

static ucsd_relevance_t relevance_of(const char *line)
{
    if (strchr(line, ' ') == NULL || line[strspn(line, "-= \r")] == '\0' ||
        ucsd_has_part(line, UCSD_NAMES("warning", "ignored"))) {
        return UCSD_RELEVANCE_NONE;
    }
    if (ucsd_has_part(line, UCSD_NAMES("error", "fatal", "fail", "unable", "cannot", "could not",
                                       "denied", "refused", "no route", "no such", "not found",
                                       "not enough", "timed out", "unreachable"))) {
        return UCSD_RELEVANCE_ERROR;
    }
    return UCSD_RELEVANCE_UNKNOWN;
}

/* A whole piece may follow a launcher's tag, or the start of one that was torn. */
static void take_line(ucsd_assembler_t *assembler, char *line, size_t length)
{
    const size_t text_size = strlen(MAGIC) + sizeof(piece_t) / 3 * 4;
    bool has_piece = false;
    piece_t piece;

    for (const char *at = line;
         (at = memmem(at, length - (size_t)(at - line), MAGIC, strlen(MAGIC))) != NULL; at++) {
        has_piece = true;
        if ((size_t)(at - line) + text_size <= length && decode(at + strlen(MAGIC), &piece)) {
            take_piece(assembler, &piece);
        }
    }

    line[length] = '\0';
    ucsd_relevance_t relevance = has_piece ? UCSD_RELEVANCE_NONE : relevance_of(line);
    if (relevance > assembler->relevance) {
        assembler->relevance = relevance;
        snprintf(assembler->remark, sizeof(assembler->remark), "%.*s",
                 (int)sizeof(assembler->remark) - 1, line);
    }
}

void ucsd_assembler_feed(ucsd_assembler_t *assembler, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n') {
            take_line(assembler, assembler->line, assembler->length);
            assembler->length = 0;
            continue;
        }
        if (assembler->length + 1 == sizeof(assembler->line)) {
            assembler->length = UCSD_PIECE_SIZE; /* only its end can still be a piece */
            memmove(assembler->line,
                    assembler->line + sizeof(assembler->line) - 1 - UCSD_PIECE_SIZE,
                    UCSD_PIECE_SIZE);
        }
        assembler->line[assembler->length++] = bytes[i];
    }
}

void ucsd_assembler_release(ucsd_assembler_t *assembler)
{
    UCSD_FOR_EACH (message_t, message, &assembler->all_messages) {
        free(message->packed);
    }
    ucsd_arena_release(&assembler->arena);
}
