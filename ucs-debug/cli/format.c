/* The command may use stdio, so it links this in place of base/safe_format.c. */
#include "base/text.h"

#include <stdio.h>

void ucsd_text_vadd(ucsd_text_t *text, const char *format, va_list args)
{
    size_t room = text->size - text->length;
    int length = vsnprintf(text->data + text->length, room, format, args);

    text->length += UCSD_MIN((size_t)UCSD_MAX(length, 0), room - 1);
    text->data[text->length] = '\0';
}
