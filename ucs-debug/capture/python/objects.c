#include "capture/python/objects.h"

#include <math.h>

#define STRING_CLASS_FLAG ((uint64_t)1 << 28)
#define STRING_SHOWN_MAX  60
#define ANCESTORS_MAX     32
#define DICT_ENTRIES_MAX  4096
#define DIGIT_BITS        30

static const char *name_of_class(const ucsd_python_t *python, uint64_t class)
{
    uint64_t address = ucsd_py_word(python, class + UCSD_PY_TYPE_NAME);
    char name[128] = "";

    for (size_t i = 0; i + 1 < sizeof(name) && (i == 0 || name[i - 1] != '\0'); i++) {
        name[i] = (char)ucsd_py_read(python, address + i, 1);
    }
    return ucsd_keep(python->arena, name);
}

static uint64_t class_of(const ucsd_python_t *python, uint64_t object)
{
    return ucsd_py_word(python, object + UCSD_PY_OBJECT_TYPE);
}

const char *ucsd_py_class_name(const ucsd_python_t *python, uint64_t object)
{
    return name_of_class(python, class_of(python, object));
}

bool ucsd_py_is_instance(const ucsd_python_t *python, uint64_t object, const char *name)
{
    uint64_t class = class_of(python, object);

    for (int i = 0; i < ANCESTORS_MAX && class != 0; i++) {
        if (strcmp(name_of_class(python, class), name) == 0) {
            return true;
        }
        class = ucsd_py_word(python, class + UCSD_PY_TYPE_BASE);
    }
    return false;
}

uint64_t ucsd_py_size(const ucsd_python_t *python, uint64_t object)
{
    return ucsd_py_word(python, object + UCSD_PY_OBJECT_SIZE);
}

uint64_t ucsd_py_tuple_item(const ucsd_python_t *python, uint64_t tuple, uint64_t index)
{
    return index < ucsd_py_size(python, tuple)
               ? ucsd_py_word(python, tuple + python->layout.tuple_items + index * sizeof(uint64_t))
               : 0;
}

/* Returns the end of what it wrote, which is at most four bytes. */
static char *put_utf8(char *out, uint32_t character)
{
    static const uint8_t first_bytes[] = {0, 0xc0, 0xe0, 0xf0};

    /* In the name of a file, Python keeps a byte that is not UTF-8 as one of these surrogates. */
    if (character >= 0xdc80 && character <= 0xdcff) {
        *out++ = (char)character;
        return out;
    }

    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(first_bytes[more] | (character >> (6 * more)));
    while (more-- > 0) {
        *out++ = (char)(0x80 | ((character >> (6 * more)) & 0x3f));
    }
    return out;
}

const char *ucsd_py_string(const ucsd_python_t *python, uint64_t object, size_t limit)
{
    uint64_t flags = ucsd_py_word(python, class_of(python, object) + UCSD_PY_TYPE_FLAGS);
    uint64_t state = ucsd_py_read(python, object + UCSD_PY_STRING_STATE, 1);
    size_t width = (state >> 2) & 7;
    bool is_compact = (state & 0x20) != 0;
    bool is_ascii = (state & 0x40) != 0;

    if ((flags & STRING_CLASS_FLAG) == 0 || width == 0 || width > sizeof(uint32_t)) {
        return NULL;
    }

    uint64_t data = object + (is_ascii ? python->layout.ascii_data : python->layout.compact_data);
    if (!is_compact) {
        data = ucsd_py_word(python, object + python->layout.compact_data);
    }

    uint64_t length = ucsd_py_size(python, object);
    size_t shown = UCSD_MIN(length, limit);
    char *text = UCSD_NEW_ARRAY(python->arena, char, 4 * shown + sizeof("..."));
    char *end = text;
    for (size_t i = 0; i < shown; i++) {
        end = put_utf8(end, (uint32_t)ucsd_py_read(python, data + i * width, width) ?: ' ');
    }
    if (shown < length) {
        memcpy(end, "...", sizeof("..."));
    }
    return text;
}

/*
 * The keys of a dict are a header, a table of indices, and the entries. An entry is a hash, a key
 * and a value; from 3.11 on it has no hash if all keys are strings.
 */
uint64_t ucsd_py_dict_item(const ucsd_python_t *python, uint64_t dict, const char *key)
{
    const uint64_t word = sizeof(uint64_t);
    uint64_t keys = ucsd_py_word(python, dict + UCSD_PY_DICT_KEYS);
    uint64_t slots = ucsd_py_word(python, keys + word);
    uint64_t indices = keys + 5 * word;
    uint64_t entries = indices + slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4);
    uint64_t entry_size = 3 * word;

    if (python->layout.minor >= 11) {
        indices = keys + 4 * word;
        entries = indices + ((uint64_t)1 << (ucsd_py_read(python, keys + word + 1, 1) & 63));
        entry_size -= ucsd_py_read(python, keys + word + 2, 1) != 0 ? word : 0;
    }

    uint64_t count = UCSD_MIN(ucsd_py_word(python, indices - word), (uint64_t)DICT_ENTRIES_MAX);
    for (uint64_t end = entries + entry_size; count-- > 0; end += entry_size) {
        uint64_t name = ucsd_py_word(python, end - 2 * word);

        if (ucsd_py_size(python, name) == strlen(key) &&
            strcmp(ucsd_py_string(python, name, strlen(key)) ?: "", key) == 0) {
            return ucsd_py_word(python, end - word);
        }
    }
    return 0;
}

static const char *describe_int(const ucsd_python_t *python, uint64_t object)
{
    int64_t header = (int64_t)ucsd_py_size(python, object);
    bool is_tagged = python->layout.minor >= 12;
    bool is_negative = is_tagged ? (header & 3) == 2 : header < 0;
    uint64_t count = is_negative && !is_tagged ? -(uint64_t)header : (uint64_t)header;
    uint64_t value = 0;

    for (count >>= is_tagged ? 3 : 0; count-- > 0;) {
        if (count > 2 || value >> (64 - DIGIT_BITS) != 0) {
            return "<int of over 64 bits>";
        }
        value = value << DIGIT_BITS | (uint32_t)ucsd_py_int(python, object + UCSD_PY_INT_DIGITS +
                                                                        count * sizeof(int32_t));
    }
    return ucsd_strf(python->arena, "%s%lu", is_negative ? "-" : "", value);
}

static const char *describe_float(const ucsd_python_t *python, uint64_t object)
{
    uint64_t bits = ucsd_py_word(python, object + UCSD_PY_FLOAT_VALUE);
    char text[32];
    double value;

    memcpy(&value, &bits, sizeof(value));
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (strtod(text, NULL) == value) {
            break;
        }
    }
    return ucsd_strf(python->arena, "%s%s", text,
                     isfinite(value) && strpbrk(text, ".e") == NULL ? ".0" : "");
}

static const char *quote(const ucsd_python_t *python, const char *string)
{
    char buffer[4 * STRING_SHOWN_MAX + 8];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));

    ucsd_text_add_printable(&text, string);
    return ucsd_strf(python->arena, "'%s'", buffer);
}

const char *ucsd_py_describe(const ucsd_python_t *python, uint64_t object)
{
    static const char *const containers[] = {"tuple", "list", "dict", "bytes", NULL};
    const char *class = ucsd_py_class_name(python, object);
    const char *string = ucsd_py_string(python, object, STRING_SHOWN_MAX);

    if (string != NULL) {
        return quote(python, string);
    }
    if (strcmp(class, "NoneType") == 0) {
        return "None";
    }
    if (strcmp(class, "bool") == 0) {
        return strcmp(describe_int(python, object), "0") == 0 ? "False" : "True";
    }
    if (strcmp(class, "int") == 0) {
        return describe_int(python, object);
    }
    if (ucsd_py_is_instance(python, object, "float")) {
        return describe_float(python, object);
    }
    if (ucsd_is_one_of(class, containers)) {
        return ucsd_strf(python->arena, "%s of %lu", class, ucsd_py_size(python, object));
    }
    return class[0] != '\0' ? ucsd_strf(python->arena, "<%s object>", class) : "<unreadable>";
}
