#include "model/names.h"

#include "base/text.h"

#define SHORT_MAX 60
#define SHOWN_MAX 80

/* The length of the name of an operator at @a at, whose brackets are no brackets; else 0. */
static size_t operator_length(const char *name, const char *at)
{
    static const char word[] = "operator";

    if (!ucsd_starts_with(at, word) || (at > name && strchr(": ", at[-1]) == NULL)) {
        return 0;
    }

    const char *sign = at + strlen(word);
    if (ucsd_starts_with(sign, "()") || ucsd_starts_with(sign, "[]")) {
        return strlen(word) + 2;
    }
    if (*sign == ' ') {
        return strlen(word) + 1; /* a conversion, or new */
    }

    /* The demangler keeps a template's arguments apart from "<" and "<<" with a space. */
    size_t length = strspn(sign, "<>=!+-*/%&|^~,");
    if (length > 1 && sign[0] != '<' && sign[length - 1] == '<') {
        length--;
    }
    return length > 0 ? strlen(word) + length + (sign[length] == ' ') : 0;
}

/* Past the bracket that closes the one at @a at. */
static const char *past_brackets(const char *name, const char *at)
{
    int depth = 0;

    do {
        size_t length = operator_length(name, at);

        if (length == 0) {
            depth += strchr("<([{", *at) != NULL;
            depth -= strchr(">)]}", *at) != NULL && !(*at == '>' && at[-1] == '-');
        }
        at += UCSD_MAX(length, 1U);
    } while (depth > 0 && *at != '\0');
    return at;
}

const char *ucsd_past_return_type(const char *function)
{
    const char *start = function;

    for (const char *at = function; *at != '\0';) {
        size_t length = operator_length(function, at);

        if (ucsd_starts_with(at, "__vector(") || ucsd_starts_with(at, "decltype (")) {
            at = past_brackets(function, strchr(at, '('));
            continue;
        }
        if (length > 0 || (*at == '(' && !ucsd_starts_with(at, "(anonymous"))) {
            break;
        }
        if (strchr("<([{", *at) != NULL) {
            at = past_brackets(function, at);
        } else {
            start = *at == ' ' ? at + 1 : start;
            at++;
        }
    }
    return *start != '\0' && *start != '(' ? start : function;
}

/* @a shorter is no longer than @a part. */
static const char *replace_all(const char *name, const char *part, const char *shorter,
                               ucsd_arena_t *arena)
{
    char *copy = ucsd_keep(arena, name);

    for (char *at = copy; (at = strstr(at, part)) != NULL;) {
        const char *rest = at + strlen(part);

        at = mempcpy(at, shorter, strlen(shorter));
        memmove(at, rest, strlen(rest) + 1);
    }
    return copy;
}

static const char *remove_all(const char *name, const char *part, ucsd_arena_t *arena)
{
    return replace_all(name, part, "", arena);
}

/* Replace what each outermost pair of brackets that starts with @a open holds. */
static const char *collapse(const char *name, char open, const char *replacement,
                            ucsd_arena_t *arena)
{
    size_t size = 3 * strlen(name) + strlen(replacement) + 1;
    ucsd_text_t text = ucsd_text_init(UCSD_NEW_ARRAY(arena, char, size), size);

    for (const char *at = name; *at != '\0';) {
        size_t length = operator_length(name, at);

        if (length == 0 && *at == open) {
            const char *end = past_brackets(name, at);
            bool is_shorter = strlen(replacement) < (size_t)(end - at);

            ucsd_text_add(&text, "%.*s",
                          (int)(is_shorter ? strlen(replacement) : (size_t)(end - at)),
                          is_shorter ? replacement : at);
            at = end;
        } else {
            ucsd_text_add(&text, "%.*s", (int)UCSD_MAX(length, 1U), at);
            at += UCSD_MAX(length, 1U);
        }
    }
    return text.data;
}

/* "solve" for what a compiler has outlined from it for OpenMP; else NULL. */
static const char *parallel_host(const char *function, ucsd_arena_t *arena)
{
    static const char *const marks[] = {"._omp_fn.", ".omp_outlined", "..omp_par", NULL};

    for (const char *const *mark = marks; *mark != NULL; mark++) {
        const char *found = strstr(function, *mark);

        if (found != NULL) {
            char *host = ucsd_strf(arena, "%.*s", (int)(found - function), function);
            char *last = strrchr(host, ':');

            /* gcc nests the region in its function, and names it after that function's symbol. */
            if (last != NULL && last > host && last[-1] == ':') {
                bool is_repeated;

                last[-1] = '\0';
                is_repeated = ucsd_ends_with(host, last + 1) || last[1] == '_' ||
                              ucsd_ends_with(last + 1, "_");
                return is_repeated ? host : ucsd_strf(arena, "%s::%s", host, last + 1);
            }
            return host;
        }
    }
    return NULL;
}

/* "relax" for a lambda in it; else NULL. The name has no template arguments or parameters. */
static const char *lambda_host(const char *bare, ucsd_arena_t *arena)
{
    const char *found = strstr(bare, "::{lambda");

    return found != NULL ? ucsd_strf(arena, "%.*s", (int)(found - bare), bare) : NULL;
}

static const char *without_noise(const char *name, ucsd_arena_t *arena)
{
    name = remove_all(name, "(anonymous namespace)::", arena);
    name = remove_all(remove_all(name, "[abi:cxx11]", arena), "__cxx11::", arena);
    return replace_all(name, "basic_string<char, std::char_traits<char>, std::allocator<char> >",
                       "string", arena);
}

static const char *tidy(const char *function, ucsd_arena_t *arena)
{
    return ucsd_past_return_type(without_noise(function, arena));
}

static const char *without_parameters(const char *name, ucsd_arena_t *arena)
{
    return remove_all(collapse(name, '(', "", arena), " const", arena);
}

static const char *cut_to_fit(const char *name, ucsd_arena_t *arena)
{
    size_t length = strlen(name);

    return length > SHOWN_MAX ? ucsd_strf(arena, "...%s", name + length - SHOWN_MAX + 3) : name;
}

const char *ucsd_bare_name(const char *function, ucsd_arena_t *arena)
{
    const char *name = tidy(function, arena);

    if (strlen(name) > SHORT_MAX) {
        name = collapse(name, '<', "<...>", arena);
    }
    name = without_parameters(name, arena);

    const char *host = parallel_host(name, arena);
    if (host != NULL) {
        name = host[0] != '\0' ? ucsd_strf(arena, "%s [OpenMP region]", host) : "an OpenMP region";
    } else if ((host = lambda_host(name, arena)) != NULL) {
        name = ucsd_strf(arena, "%s [lambda]", host);
    }
    return cut_to_fit(name, arena);
}

const char *ucsd_short_name(const char *function, ucsd_arena_t *arena)
{
    bool is_made_up = strstr(function, "omp_") != NULL || strstr(function, "{lambda") != NULL;

    if (strlen(function) <= SHORT_MAX && !is_made_up) {
        return function;
    }

    const char *name = collapse(tidy(function, arena), '<', "<...>", arena);
    return strlen(name) <= SHORT_MAX && !is_made_up ? name : ucsd_bare_name(function, arena);
}

const char *ucsd_short_type(const char *type, ucsd_arena_t *arena)
{
    const char *name = without_noise(type, arena);

    return strlen(name) > SHORT_MAX ? collapse(name, '<', "<...>", arena) : name;
}

const char *ucsd_libc_name(const char *function, ucsd_arena_t *arena)
{
    static const char *const prefixes[] = {"GI_", "isoc99_", "isoc23_", "libc_", "IO_", "new_"};
    static const char *const variants[] = {"_avx",  "_sse",   "_ssse",       "_evex",
                                           "_erms", "_chk",   "_generic",    "_sve",
                                           "_simd", "_asimd", "_l_internal", "_internal"};

    for (size_t i = 0; i < UCSD_COUNT(prefixes); i++) {
        function += strspn(function, "_");
        function += ucsd_starts_with(function, prefixes[i]) ? strlen(prefixes[i]) : 0;
    }

    char *name = ucsd_keep(arena, function);
    for (size_t i = 0; i < UCSD_COUNT(variants); i++) {
        *(strstr(name, variants[i]) ?: strchr(name, '\0')) = '\0';
    }

    /* One piece of code serves both. */
    return strcmp(name, "memmove") == 0 || strcmp(name, "memcpy") == 0 ? "memcpy or memmove" : name;
}
