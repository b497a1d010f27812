/* The linker drops a large function, whose line table then lies over real code.
 *
 * @build gcc -O0 -g -ffunction-sections -Wl,--gc-sections $SRC -o case
 * @end SIGSEGV
 * @frames store main
 */
#include "fault.h"

#define TEN(statement)                                                                             \
    statement statement statement statement statement statement statement statement statement      \
        statement

volatile int counter;

void unused(void)
{
    TEN(TEN(TEN(counter++; if (counter) counter--;)))
}

static void store(void)
{
    counter = counter + 1, *nowhere = counter; /* @frame store */
}

int main(void)
{
    store(); /* @frame main */
    return 0;
}
