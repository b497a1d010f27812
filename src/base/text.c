#include "base/text.h"

typedef struct {
    bool left, plus, zeros, wide;
    size_t width;
    size_t precision;
} conversion_t;

ucsd_text_t ucsd_text_init(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (ucsd_text_t){buffer, size, 0};
}

static void add_bytes(ucsd_text_t *text, const char *bytes, size_t count)
{
    count = UCSD_MIN(count, text->size - 1 - text->length);
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

static void add_padded(ucsd_text_t *text, const conversion_t *how, const char *bytes, size_t count)
{
    if (how->left) {
        add_bytes(text, bytes, count);
    }
    for (size_t i = count; i < how->width; i++) {
        add_bytes(text, how->zeros ? "0" : " ", 1);
    }
    if (!how->left) {
        add_bytes(text, bytes, count);
    }
}

static void add_number(ucsd_text_t *text, const conversion_t *how, uint64_t value, unsigned base,
                       bool negative)
{
    char digits[24];
    size_t first = sizeof(digits);

    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value != 0);
    if (negative || how->plus) {
        digits[--first] = negative ? '-' : '+';
    }
    add_padded(text, how, digits + first, sizeof(digits) - first);
}

static const char *parse_flags(const char *format, conversion_t *how)
{
    uint64_t width = 0;

    for (; *format == '-' || *format == '+' || *format == '0'; format++) {
        how->left |= *format == '-';
        how->plus |= *format == '+';
        how->zeros |= *format == '0';
    }
    ucsd_parse_number(&format, 10, &width);
    how->width = width;
    return format;
}

void ucsd_text_vadd(ucsd_text_t *text, const char *format, va_list args)
{
    for (; *format != '\0'; format++) {
        if (*format != '%') {
            add_bytes(text, format, 1);
            continue;
        }

        conversion_t how = {.precision = SIZE_MAX};
        format = parse_flags(format + 1, &how);
        if (*format == '*') {
            how.width = (size_t)va_arg(args, int);
            format++;
        }
        if (ucsd_starts_with(format, ".*")) {
            how.precision = (size_t)va_arg(args, int);
            format += 2;
        }
        how.wide = *format == 'l' || *format == 'z';
        format += how.wide;

        if (*format == 'd') {
            long value = how.wide ? va_arg(args, long) : (long)va_arg(args, int);
            add_number(text, &how, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0);
        } else if (*format == 'u' || *format == 'x') {
            uint64_t value = how.wide ? va_arg(args, uint64_t) : (uint64_t)va_arg(args, unsigned);
            add_number(text, &how, value, *format == 'x' ? 16 : 10, false);
        } else if (*format == 's') {
            const char *string = va_arg(args, const char *);
            add_padded(text, &how, string, strnlen(string, how.precision));
        } else if (*format == 'c') {
            char character = (char)va_arg(args, int);
            add_padded(text, &how, &character, 1);
        } else {
            add_bytes(text, format, 1);
        }
    }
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
            add_bytes(text, untrusted, length);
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
