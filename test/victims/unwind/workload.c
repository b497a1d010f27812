/*
 * Work for the sampler. It compiles formulas to byte code, runs that, and sorts, formats and parses
 * the results with this project's own code. On the way it has every shape of frame that matters.
 */
#include "base/ranks.h"
#include "base/vector.h"
#include "config/options.h"
#include "sampler.h"

#include <alloca.h>
#include <math.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum {
    PUSH,
    VARIABLE,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    SINE,
    ROOT,
    NEGATE,
    END
};

typedef struct {
    const char *text;
    unsigned char code[128];
    int length;
} program_t;

static volatile double sink;
static volatile int rarely = 1;

static void parse_sum(program_t *program);

static __attribute__((cold, noinline)) void complain(const char *what, int number)
{
    char message[64];

    ucsd_format(message, sizeof(message), "%s at %d", what, number);
    sink = message[3];
}

static void emit(program_t *program, int operation)
{
    if (program->length == sizeof(program->code)) {
        abort();
    }
    program->code[program->length++] = (unsigned char)operation;
}

static void parse_atom(program_t *program)
{
    char first = *program->text++;

    switch (first) {
    case '(':
        parse_sum(program);
        program->text++;
        break;
    case 'x':
        emit(program, VARIABLE);
        break;
    case 's':
    case 'r':
    case '-':
        parse_atom(program);
        emit(program, first == 's' ? SINE : first == 'r' ? ROOT : NEGATE);
        break;
    default:
        emit(program, PUSH);
        emit(program, first - '0');
    }
}

static void parse_product(program_t *program)
{
    for (parse_atom(program); *program->text == '*' || *program->text == '/';) {
        char sign = *program->text++;
        parse_atom(program);
        emit(program, sign == '*' ? MULTIPLY : DIVIDE);
    }
}

static void parse_sum(program_t *program)
{
    for (parse_product(program); *program->text == '+' || *program->text == '-';) {
        char sign = *program->text++;
        parse_product(program);
        emit(program, sign == '+' ? ADD : SUBTRACT);
    }
}

/* A jump table, alloca, and a cold path that is taken. */
static NOINLINE double execute(const program_t *program, double x)
{
    double *top = alloca(sizeof(double) * (size_t)program->length);

    for (const unsigned char *at = program->code;; at++) {
        switch (*at) {
        case PUSH:
            *++top = *++at;
            break;
        case VARIABLE:
            *++top = x;
            break;
        case ADD:
            top--, top[0] += top[1];
            break;
        case SUBTRACT:
            top--, top[0] -= top[1];
            break;
        case MULTIPLY:
            top--, top[0] *= top[1];
            break;
        case DIVIDE:
            top--;
            if (top[1] == 0) {
                complain("division by zero", (int)(at - program->code));
                top[1] = 1;
            }
            top[0] /= top[1];
            break;
        case SINE:
            *top = sin(*top);
            break;
        case ROOT:
            *top = sqrt(fabs(*top));
            break;
        case NEGATE:
            *top = -*top;
            break;
        default:
            return *top;
        }
    }
}

static NOINLINE double total(const double *values, int count)
{
    double sum = 0;

    for (int i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

/* A realigned frame that also has a variable size. */
static NOINLINE double smooth(const double *values, int count)
{
    double window[16] __attribute__((aligned(64))) = {0};
    double smoothed[count];

    for (int i = 0; i < count; i++) {
        window[i % 16] = values[i];
        smoothed[i] = total(window, 16);
    }
    return total(smoothed, count);
}

/* Large enough for the compiler to probe it in a loop. */
static NOINLINE double histogram(const double *values, int count)
{
    double bins[5000];

    memset(bins, 0, sizeof(bins));
    for (int i = 0; i < count; i++) {
        bins[(unsigned)fabs(values[i]) % 5000]++;
    }
    return total(bins, 300);
}

static NOINLINE long many_arguments(long a, long b, long c, long d, long e, long f, long g, long h,
                                    long i)
{
    return a * b + c * d + e * f + g * h / (i | 1);
}

/* Shrink-wrapped, with a cold fragment and with arguments on the stack. */
static NOINLINE long collatz(long n, long steps)
{
    if (n <= 1) {
        return steps;
    }
    if (rarely && n % 7 == 0) {
        complain("a multiple of seven", (int)n);
        sink = (double)many_arguments(n, steps, 3, n, 5, n, 7, steps, n);
    }
    return collatz(n % 2 ? 3 * n + 1 : n / 2, steps + 1) +
           (many_arguments(n, 2, 3, 4, 5, 6, n, 8, steps) & 1);
}

static NOINLINE int is_odd(unsigned n);

static NOINLINE int is_even(unsigned n)
{
    return n == 0 ? 1 : is_odd(n - 1);
}

static NOINLINE int is_odd(unsigned n)
{
    return n == 0 ? 0 : is_even(n - 1);
}

static int compare_values(const void *left, const void *right)
{
    return UCSD_COMPARE(*(const double *)left, *(const double *)right);
}

static void sort_and_print(double *values, int count)
{
    static ucsd_vector_t copy = {.item_size = sizeof(double)};
    static const int ranks[] = {0, 1, 2, 5, 7, 8, 9, 400};
    char buffer[512];
    ucsd_text_t text = ucsd_text_init(buffer, sizeof(buffer));
    ucsd_config_t config;

    copy.count = 0;
    for (int i = 0; i < count; i++) {
        ucsd_vector_push(&copy, &values[i]);
    }
    ucsd_vector_sort(&copy, compare_values);
    qsort(values, (size_t)count, sizeof(*values), compare_values);
    ucsd_ranks_format(&text, ranks, UCSD_COUNT(ranks));
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        ucsd_option_set(option, option->dfl, &config);
        ucsd_option_print(option, &config, &text);
    }
}

static void work(void)
{
    static const char *const formulas[] = {"s(x*3)+r(x-9)/(x-4)", "-(1+2*(x+3*(x+4*(x+5))))/7",
                                           "x*x*x-s(s(x))"};
    static double (*const volatile reducers[])(const double *, int) = {smooth, histogram, total};
    double values[48];

    for (size_t i = 0; i < UCSD_COUNT(formulas); i++) {
        program_t program = {.text = formulas[i]};

        parse_sum(&program);
        emit(&program, END);
        for (size_t x = 0; x < UCSD_COUNT(values); x++) {
            values[x] = execute(&program, (double)x);
        }
        sink = reducers[i](values, UCSD_COUNT(values)) + (double)collatz(97 % (long)(20 + i), 0) +
               is_even(60);
        sort_and_print(values, UCSD_COUNT(values));
    }
}

int main(int argc, char **argv)
{
    sample(work, strtol(argv[argc - 1], NULL, 10));
    return 0;
}
