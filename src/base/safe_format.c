/* A printf that is safe in a signal handler. The command has one of its own. */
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

static void add_repeated(ucsd_text_t *text, char byte, size_t count)
{
    for (size_t i = 0; i < count && text->length + 1 < text->size; i++) {
        ucsd_text_add_bytes(text, &byte, 1);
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
    ucsd_text_add_bytes(text, prefix, strlen(prefix));
    add_repeated(text, '0', zeros);
    ucsd_text_add_bytes(text, bytes, count);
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
        ucsd_text_add_bytes(text, "%", 1);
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
        ucsd_text_add_bytes(text, format, (size_t)(percent - format));
        format = parse_conversion(percent + 1, &rest, &how) + 1;
        if (!convert(text, &how, &rest)) {
            /* Its argument has an unknown size, so those after it cannot be found. */
            format = percent;
            break;
        }
    }
    ucsd_text_add_bytes(text, format, strlen(format));
    va_end(rest);
}
