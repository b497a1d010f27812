#include "base/text.h"

#include <limits.h>

#define NO_PRECISION SIZE_MAX

typedef struct {
    bool is_left, has_zeros, is_alternate;
    const char *positive_sign;
    size_t width;
    size_t precision;
    unsigned bits; /* of an integer argument */
    char letter;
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

static void add_repeated(ucsd_text_t *text, char byte, size_t count)
{
    for (size_t i = 0; i < count && text->length + 1 < text->size; i++) {
        add_bytes(text, &byte, 1);
    }
}

static void add_field(ucsd_text_t *text, const conversion_t *how, const char *prefix, size_t zeros,
                      const char *bytes, size_t count)
{
    size_t length = strlen(prefix) + zeros + count;
    size_t padding = how->width > length ? how->width - length : 0;

    if (how->has_zeros && !how->is_left && how->precision == NO_PRECISION) {
        zeros += padding;
        padding = 0;
    }
    add_repeated(text, ' ', how->is_left ? 0 : padding);
    add_bytes(text, prefix, strlen(prefix));
    add_repeated(text, '0', zeros);
    add_bytes(text, bytes, count);
    add_repeated(text, ' ', how->is_left ? padding : 0);
}

static void add_number(ucsd_text_t *text, const conversion_t *how, const char *prefix,
                       uint64_t value, unsigned base)
{
    const char *alphabet = how->letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    size_t least = how->precision != NO_PRECISION ? how->precision : 1;
    char digits[24];
    size_t count = 0;

    for (; value != 0; value /= base) {
        digits[sizeof(digits) - ++count] = alphabet[value % base];
    }
    if (base == 8 && how->is_alternate) {
        least = UCSD_MAX(least, count + 1);
    }
    add_field(text, how, prefix, least > count ? least - count : 0, digits + sizeof(digits) - count,
              count);
}

static void add_integer(ucsd_text_t *text, const conversion_t *how, uint64_t argument)
{
    uint64_t mask = UINT64_MAX >> (64 - how->bits);
    uint64_t value = argument & mask;

    if (how->letter == 'u' || how->letter == 'o') {
        add_number(text, how, "", value, how->letter == 'u' ? 10 : 8);
    } else if (how->letter == 'x' || how->letter == 'X') {
        const char *prefix = how->letter == 'x' ? "0x" : "0X";
        add_number(text, how, how->is_alternate && value != 0 ? prefix : "", value, 16);
    } else if (value > mask / 2) {
        add_number(text, how, "-", -value & mask, 10);
    } else {
        add_number(text, how, how->positive_sign, value, 10);
    }
}

/* A width or a precision: its digits, or for a star the next argument. */
static int parse_amount(const char **format_p, va_list *args)
{
    uint64_t amount = 0;

    if (**format_p == '*') {
        ++*format_p;
        return va_arg(*args, int);
    }
    ucsd_parse_number(format_p, 10, &amount);
    return (int)UCSD_MIN(amount, INT_MAX);
}

/* From after the percent sign. Returns where the letter is. */
static const char *parse_conversion(const char *format, va_list *args, conversion_t *how)
{
    size_t flag_count = strspn(format, "-+ #0");

    *how = (conversion_t){.is_left = memchr(format, '-', flag_count) != NULL,
                          .has_zeros = memchr(format, '0', flag_count) != NULL,
                          .is_alternate = memchr(format, '#', flag_count) != NULL,
                          .positive_sign = memchr(format, ' ', flag_count) != NULL ? " " : "",
                          .precision = NO_PRECISION,
                          .bits = 32};
    if (memchr(format, '+', flag_count) != NULL) {
        how->positive_sign = "+";
    }
    format += flag_count;

    long width = parse_amount(&format, args);
    how->is_left |= width < 0;
    how->width = (size_t)(width < 0 ? -width : width);
    if (*format == '.') {
        format++;
        int precision = parse_amount(&format, args);
        how->precision = precision >= 0 ? (size_t)precision : NO_PRECISION;
    }

    size_t modifier_count = strspn(format, "hlzjt");
    if (modifier_count > 0 && *format == 'h') {
        how->bits = modifier_count == 1 ? 16 : 8;
    } else if (modifier_count > 0) {
        how->bits = 64;
    }
    how->letter = format[modifier_count];
    return format + modifier_count;
}

/* False for a conversion that is not known here. */
static bool convert(ucsd_text_t *text, const conversion_t *how, va_list *args)
{
    bool is_wide = how->bits == 64;

    if (how->letter != '\0' && strchr("diuoxX", how->letter) != NULL) {
        add_integer(text, how, is_wide ? va_arg(*args, uint64_t) : (uint64_t)va_arg(*args, int));
    } else if (how->letter == 'p') {
        add_number(text, how, "0x", (uint64_t)va_arg(*args, void *), 16);
    } else if (how->letter == 's' && !is_wide) {
        const char *string = va_arg(*args, const char *) ?: "(null)";
        add_field(text, how, "", 0, string, strnlen(string, how->precision));
    } else if (how->letter == 'c' && !is_wide) {
        char character = (char)va_arg(*args, int);
        add_field(text, how, "", 0, &character, 1);
    } else if (how->letter == '%') {
        add_bytes(text, "%", 1);
    } else {
        return false;
    }
    return true;
}

void ucsd_text_vadd(ucsd_text_t *text, const char *format, va_list args)
{
    conversion_t how;
    va_list rest;

    va_copy(rest, args);
    for (const char *percent; (percent = strchr(format, '%')) != NULL;) {
        add_bytes(text, format, (size_t)(percent - format));
        format = parse_conversion(percent + 1, &rest, &how) + 1;
        if (!convert(text, &how, &rest)) {
            /* Its argument has an unknown size, so those after it cannot be found. */
            format = percent;
            break;
        }
    }
    add_bytes(text, format, strlen(format));
    va_end(rest);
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
