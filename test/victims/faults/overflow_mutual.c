/* Three functions call each other without end.
 *
 * @build gcc -O0 -g -pthread $SRC -o case
 * @end SIGSEGV
 * @frames main
 * @stderr the 3 frames above repeat [0-9]{4,} more times
 */
static void parse_term(void);

static void parse_sum(void)
{
    parse_term();
}

static void parse_group(void)
{
    parse_sum();
}

static void parse_term(void)
{
    parse_group();
}

int main(void)
{
    parse_sum(); /* @frame main */
    return 0;
}
