/* Parsing and printing each type of option, without the locale, which is the program's. */
#include "base/ranks.h"
#include "config/options.h"

#define SPACES     " \t\r\n"
#define SEPARATORS "," SPACES

/* SIGKILL and SIGSTOP cannot be caught, and glibc keeps 32 and 33. */
#define UNAVAILABLE_SIGNALS                                                                        \
    (UCSD_SIGNAL_BIT(SIGKILL) | UCSD_SIGNAL_BIT(SIGSTOP) | UCSD_SIGNAL_BIT(32) |                   \
     UCSD_SIGNAL_BIT(33))

#define NONFATAL_SIGNALS                                                                           \
    (UCSD_SIGNAL_BIT(SIGCHLD) | UCSD_SIGNAL_BIT(SIGCONT) | UCSD_SIGNAL_BIT(SIGTSTP) |              \
     UCSD_SIGNAL_BIT(SIGTTIN) | UCSD_SIGNAL_BIT(SIGTTOU) | UCSD_SIGNAL_BIT(SIGURG) |               \
     UCSD_SIGNAL_BIT(SIGWINCH))

static const char *const action_names[] = {"bt", "freeze", "debug", NULL};
static const char *const words_for_nothing[] = {"none", "off", "no", "n", "0", "", NULL};

char *ucsd_trim(char *text)
{
    text += strspn(text, SPACES);
    for (size_t end = strlen(text); end > 0 && strchr(SPACES, text[end - 1]) != NULL; end--) {
        text[end - 1] = '\0';
    }
    return text;
}

static char *lower(const char *text, char copy[UCSD_SETTING_SIZE])
{
    ucsd_format(copy, UCSD_SETTING_SIZE, "%s", text);
    for (char *at = copy; *at != '\0'; at++) {
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }
    return copy;
}

static int index_of(const char *word, const char *const *list)
{
    for (int i = 0; list[i] != NULL; i++) {
        if (strcmp(word, list[i]) == 0) {
            return i;
        }
    }
    return -1;
}

/* Parse a list into a set of bits. @a bit_of gives -1 for a word that it does not know. */
static bool parse_set(const char *value, int (*bit_of)(const char *word), uint64_t *set_p)
{
    char copy[UCSD_SETTING_SIZE];
    char *rest = NULL;

    *set_p = 0;
    for (const char *word = strtok_r(lower(value, copy), SEPARATORS, &rest); word != NULL;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        int bit = bit_of(word);
        if (bit < 0 && !ucsd_is_one_of(word, words_for_nothing)) {
            return false;
        }
        *set_p |= bit < 0 ? 0 : UCSD_BIT(bit);
    }
    return true;
}

static int action_bit(const char *word)
{
    return index_of(strcmp(word, "backtrace") == 0 ? "bt" : word, action_names);
}

static bool parse_actions(const ucsd_option_t *option, const char *value, void *field)
{
    uint64_t actions;

    (void)option;
    if (!parse_set(value, action_bit, &actions)) {
        return false;
    }
    *(unsigned *)field = (unsigned)actions;
    return true;
}

static void print_actions(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    unsigned actions = *(const unsigned *)field;

    (void)option;
    for (unsigned bit = 0; action_names[bit] != NULL; bit++) {
        if ((actions & 1U << bit) != 0) {
            ucsd_text_add(text, "%s%s", action_names[bit], actions >> (bit + 1) != 0 ? "," : "");
        }
    }
    ucsd_text_add(text, "%s", actions == 0 ? "none" : "");
}

static int signal_bit(const char *word)
{
    char name[UCSD_SETTING_SIZE];
    uint64_t signo = 0;

    word += ucsd_starts_with(word, "sig") ? strlen("sig") : 0;
    for (int known = 1; ucsd_signal_name(known) != NULL; known++) {
        if (strcmp(word, lower(ucsd_signal_name(known), name)) == 0) {
            signo = (uint64_t)known;
            word = "";
        }
    }
    if (ucsd_starts_with(word, "rtmin")) {
        word += strlen("rtmin");
        word += *word == '+';
        ucsd_parse_number(&word, 10, &signo);
        signo = UCSD_MIN(signo, UCSD_SIGNAL_MAX) + (uint64_t)SIGRTMIN;
    } else {
        ucsd_parse_number(&word, 10, &signo);
    }
    return *word == '\0' && signo > 0 && signo <= UCSD_SIGNAL_MAX &&
                   (UCSD_SIGNAL_BIT(signo) & UNAVAILABLE_SIGNALS) == 0
               ? (int)signo - 1
               : -1;
}

static void print_signal_set(ucsd_sigset_t signals, ucsd_text_t *text)
{
    for (int signo = 1; signo <= UCSD_SIGNAL_MAX; signo++) {
        if ((signals & UCSD_SIGNAL_BIT(signo)) == 0) {
            continue;
        }
        signals &= ~UCSD_SIGNAL_BIT(signo);
        if (ucsd_signal_name(signo) != NULL) {
            ucsd_text_add(text, "%s%s", ucsd_signal_name(signo), signals != 0 ? "," : "");
        } else {
            ucsd_text_add(text, "%d%s", signo, signals != 0 ? "," : "");
        }
    }
}

static bool parse_signals(const ucsd_option_t *option, const char *value, void *field)
{
    ucsd_sigset_t signals;

    (void)option;
    if (!parse_set(value, signal_bit, &signals) || (signals & NONFATAL_SIGNALS) != 0) {
        return false;
    }
    *(ucsd_sigset_t *)field = signals;
    return true;
}

static void print_signals(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    ucsd_sigset_t signals = *(const ucsd_sigset_t *)field;

    (void)option;
    print_signal_set(signals, text);
    ucsd_text_add(text, "%s", signals == 0 ? "none" : "");
}

static bool parse_signal(const ucsd_option_t *option, const char *value, void *field)
{
    char word[UCSD_SETTING_SIZE];
    int signo = signal_bit(lower(value, word)) + 1;

    (void)option;
    if (signo == 0 ? !ucsd_is_one_of(word, words_for_nothing) && strcmp(word, "signal0") != 0
                   : (UCSD_SIGNAL_BIT(signo) & UCSD_FAULT_SIGNALS) != 0) {
        return false;
    }
    *(int *)field = signo;
    return true;
}

static void print_signal(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    int signo = *(const int *)field;

    (void)option;
    if (signo == 0) {
        ucsd_text_add(text, "0");
    } else {
        print_signal_set(UCSD_SIGNAL_BIT(signo), text);
    }
}

static bool parse_choice(const ucsd_option_t *option, const char *value, void *field)
{
    char word[UCSD_SETTING_SIZE];
    int index = index_of(lower(value, word), option->choices);

    if (index >= 0) {
        *(int *)field = index;
    }
    return index >= 0;
}

static void print_choice(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    ucsd_text_add(text, "%s", option->choices[*(const int *)field]);
}

/* The largest first; the first name is the one that is printed. */
static const struct {
    ucsd_time_t size;
    const char *names[8];
} units[] = {
    {UCSD_SECOND * 86400, {"d", "day", "days"}},
    {UCSD_SECOND * 3600, {"h", "hr", "hour", "hours"}},
    {UCSD_SECOND * 60, {"m", "min", "mins", "minute", "minutes"}},
    {UCSD_SECOND, {"s", "", "sec", "secs", "second", "seconds"}},
    {1, {"ms", "msec"}},
};

static bool parse_decimal(const char **text_p, double *number_p)
{
    const char *text = *text_p;
    bool has_digits = false;
    double scale = 0; /* of the latest digit, once past the point */

    *number_p = 0;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && scale == 0); text++) {
        if (*text == '.') {
            scale = 1;
            continue;
        }
        scale /= 10;
        *number_p = scale == 0 ? *number_p * 10 + (*text - '0') : *number_p + (*text - '0') * scale;
        has_digits = true;
    }
    *text_p = text + strspn(text, SPACES);
    return has_digits;
}

static bool parse_duration(const ucsd_option_t *option, const char *value, void *field)
{
    static const char *const forever[] = {"inf", "infinity", "off", "none", "never", NULL};
    const double longest = 1e15;
    char copy[UCSD_SETTING_SIZE];
    const char *text = lower(value, copy);
    double number;

    (void)option;
    if (ucsd_is_one_of(text, forever)) {
        *(ucsd_time_t *)field = UCSD_NEVER;
        return true;
    }
    if (!parse_decimal(&text, &number)) {
        return false;
    }
    for (size_t i = 0; i < UCSD_COUNT(units); i++) {
        double duration = number * (double)units[i].size + 0.5;

        if (ucsd_is_one_of(text, units[i].names) && duration < longest) {
            *(ucsd_time_t *)field = (ucsd_time_t)duration;
            return true;
        }
    }
    return false;
}

static void print_duration(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    ucsd_time_t duration = *(const ucsd_time_t *)field;
    size_t unit = 0;

    (void)option;
    if (duration == UCSD_NEVER || duration == 0) {
        ucsd_text_add(text, "%s", duration == 0 ? "0s" : "inf");
        return;
    }
    while (duration % units[unit].size != 0) {
        unit++;
    }
    ucsd_text_add(text, "%ld%s", duration / units[unit].size, units[unit].names[0]);
}

/* This option has two members, so it works on the whole of the settings. */
static bool parse_hang_timeout(const ucsd_option_t *option, const char *value, void *field)
{
    ucsd_config_t *config = (ucsd_config_t *)((char *)field - option->offset);
    char copy[UCSD_SETTING_SIZE];
    bool is_auto = strcmp(lower(value, copy), "auto") == 0;

    if (!parse_duration(option, is_auto ? "off" : value, field)) {
        return false;
    }
    config->finds_deadlocks = is_auto;
    return true;
}

static void print_hang_timeout(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    const ucsd_config_t *config = (const ucsd_config_t *)((const char *)field - option->offset);

    if (config->hang_timeout == UCSD_NEVER) {
        ucsd_text_add(text, "%s", config->finds_deadlocks ? "auto" : "off");
    } else {
        print_duration(option, field, text);
    }
}

static bool parse_text(const ucsd_option_t *option, const char *value, void *field)
{
    (void)option;
    ucsd_format(field, UCSD_SETTING_SIZE, "%s", value);
    return true;
}

static void print_text(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    (void)option;
    ucsd_text_add(text, "%s", (const char *)field);
}

static bool parse_ranks(const ucsd_option_t *option, const char *value, void *field)
{
    char word[UCSD_SETTING_SIZE];
    const char *rest = value;
    uint64_t first;
    uint64_t last;

    if (strcmp(lower(value, word), "all") == 0) {
        return parse_text(option, "", field);
    }
    while (ucsd_ranks_next(&rest, &first, &last)) {
    }
    return *rest == '\0' && parse_text(option, value, field);
}

static bool parse_core_ranks(const ucsd_option_t *option, const char *value, void *field)
{
    char word[UCSD_SETTING_SIZE];

    return strcmp(lower(value, word), UCSD_DISTINCT) == 0 ? parse_text(option, word, field)
                                                          : parse_ranks(option, value, field);
}

static void print_ranks(const ucsd_option_t *option, const void *field, ucsd_text_t *text)
{
    print_text(option, *(const char *)field == '\0' ? "all" : field, text);
}

const ucsd_option_type_t ucsd_type_actions = {
    parse_actions, print_actions, "any of bt, freeze and debug, split by commas, or none", true};
const ucsd_option_type_t ucsd_type_signals = {
    parse_signals, print_signals,
    "names or numbers of fatal signals that can be caught, as SEGV,BUS,6, or none", true};
const ucsd_option_type_t ucsd_type_signal = {
    parse_signal, print_signal, "a signal that can be caught and is no fault, as USR2 or 12, or 0",
    true};
const ucsd_option_type_t ucsd_type_choice = {parse_choice, print_choice, NULL, false};
const ucsd_option_type_t ucsd_type_duration = {
    parse_duration, print_duration, "a duration, as 500ms, 30s, 5m or 1.5h, or inf", false};
const ucsd_option_type_t ucsd_type_hang_timeout = {
    parse_hang_timeout, print_hang_timeout, "a duration, as 500ms, 30s, 5m or 1.5h, or auto or off",
    false};
const ucsd_option_type_t ucsd_type_text = {parse_text, print_text, "text of up to 1022 bytes",
                                           true};
const ucsd_option_type_t ucsd_type_ranks = {parse_ranks, print_ranks, "ranks, as 0-3,8, or all",
                                            false};
const ucsd_option_type_t ucsd_type_core_ranks = {parse_core_ranks, print_ranks,
                                                 "ranks, as 0-3,8, or all, or distinct", false};

bool ucsd_option_set(const ucsd_option_t *option, const char *value, ucsd_config_t *config)
{
    char copy[UCSD_SETTING_SIZE];

    if (!ucsd_format(copy, sizeof(copy), "%s", value)) {
        return false;
    }
    value = ucsd_trim(copy);
    return (*value != '\0' || option->type->empty_is_a_value) &&
           option->type->parse(option, value, (char *)config + option->offset);
}

void ucsd_option_print(const ucsd_option_t *option, const ucsd_config_t *config, ucsd_text_t *text)
{
    option->type->print(option, (const char *)config + option->offset, text);
}

void ucsd_option_describe(const ucsd_option_t *option, ucsd_text_t *text)
{
    if (option->type->syntax != NULL) {
        ucsd_text_add(text, "%s", option->type->syntax);
        return;
    }
    for (const char *const *choice = option->choices; *choice != NULL; choice++) {
        ucsd_text_add(text, "%s%s", *choice,
                      choice[1] == NULL   ? ""
                      : choice[2] == NULL ? " or "
                                          : ", ");
    }
}
