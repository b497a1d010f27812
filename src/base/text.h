/* Formatting into a fixed buffer, without stdio. Text that does not fit is cut. */
#ifndef UCSD_BASE_TEXT_H
#define UCSD_BASE_TEXT_H

#include "base/compiler.h"

#include <stdarg.h>
#include <string.h>

typedef struct {
    char *data; /* always terminated */
    size_t size;
    size_t length;
} ucsd_text_t;

/** Start empty text in @a buffer, whose @a size is not 0. */
ucsd_text_t ucsd_text_init(char *buffer, size_t size);

/**
 * Append as printf does, for integers, characters, strings and pointers. From any other conversion
 * on, such as that of a floating-point number, the format is copied as it stands. In the command,
 * which uses the C library's printf, every conversion works.
 */
void ucsd_text_add(ucsd_text_t *text, const char *format, ...) UCSD_PRINTF(2);
void ucsd_text_vadd(ucsd_text_t *text, const char *format, va_list args);

void ucsd_text_add_bytes(ucsd_text_t *text, const char *bytes, size_t count);

/** Append text from outside, with \xNN for every byte that could steer a terminal. */
void ucsd_text_add_printable(ucsd_text_t *text, const char *untrusted);

/** Like snprintf, with the conversions of ucsd_text_add(). Returns false if it was cut. */
bool ucsd_format(char *buffer, size_t size, const char *format, ...) UCSD_PRINTF(3);
bool ucsd_vformat(char *buffer, size_t size, const char *format, va_list args);

/** The length of the byte-order mark that @a text starts with, or 0. */
size_t ucsd_byte_order_mark_length(const char *text);

/** The length of the valid UTF-8 character at @a text, or 0. */
size_t ucsd_utf8_length(const char *text);

/** Read digits in base 10 or 16 and move past them. False if there are none, or too many. */
bool ucsd_parse_number(const char **text_p, unsigned base, uint64_t *value_p);

static inline bool ucsd_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ucsd_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);

    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

static inline const char *ucsd_basename(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash != NULL ? slash + 1 : path;
}

/** The length of @a path without its last component and the slash before that. */
static inline int ucsd_dirname_length(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash != NULL ? (int)(slash - path) : 0;
}

/** Whether @a text is in, or starts with an entry of, a list that ends with NULL. */
bool ucsd_is_one_of(const char *text, const char *const *list);
bool ucsd_starts_with_one_of(const char *text, const char *const *list);

#endif
