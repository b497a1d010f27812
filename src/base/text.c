#include "base/text.h"

ucsd_text_t ucsd_text_init(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (ucsd_text_t){buffer, size, 0};
}

void ucsd_text_add_bytes(ucsd_text_t *text, const char *bytes, size_t count)
{
    count = UCSD_MIN(count, text->size - 1 - text->length);
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void ucsd_text_add(ucsd_text_t *text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    ucsd_text_vadd(text, format, args);
    va_end(args);
}

bool ucsd_vformat(char *buffer, size_t size, const char *format, va_list args)
{
    ucsd_text_t text = ucsd_text_init(buffer, size);

    ucsd_text_vadd(&text, format, args);
    return text.length + 1 < size;
}

bool ucsd_format(char *buffer, size_t size, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    bool fits = ucsd_vformat(buffer, size, format, args);
    va_end(args);
    return fits;
}

size_t ucsd_byte_order_mark_length(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";

    return ucsd_starts_with(text, mark) ? strlen(mark) : 0;
}

size_t ucsd_utf8_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;

    if (bytes[0] < 0x80) {
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return 0;
    }

    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

void ucsd_text_add_printable(ucsd_text_t *text, const char *untrusted)
{
    while (*untrusted != '\0') {
        const uint8_t *bytes = (const uint8_t *)untrusted;
        size_t length = ucsd_utf8_length(untrusted);
        bool is_control = (bytes[0] < ' ' && bytes[0] != '\t') || bytes[0] == 0x7f ||
                          (bytes[0] == 0xc2 && bytes[1] < 0xa0);

        if (length == 0 || is_control) {
            ucsd_text_add(text, "\\x%02x", bytes[0]);
            length = 1;
        } else {
            ucsd_text_add_bytes(text, untrusted, length);
        }
        untrusted += length;
    }
}

static unsigned digit_value(char character)
{
    char lower = (char)(character | 0x20);

    if (character >= '0' && character <= '9') {
        return (unsigned)(character - '0');
    }
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : UINT32_MAX;
}

bool ucsd_parse_number(const char **text_p, unsigned base, uint64_t *value_p)
{
    const char *text = *text_p;
    uint64_t value = 0;

    for (; digit_value(*text) < base; text++) {
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*text), &value)) {
            return false;
        }
    }
    if (text == *text_p) {
        return false;
    }
    *text_p = text;
    *value_p = value;
    return true;
}

bool ucsd_is_one_of(const char *text, const char *const *list)
{
    while (*list != NULL && strcmp(text, *list) != 0) {
        list++;
    }
    return *list != NULL;
}

bool ucsd_starts_with_one_of(const char *text, const char *const *list)
{
    while (*list != NULL && !ucsd_starts_with(text, *list)) {
        list++;
    }
    return *list != NULL;
}
