/* Functions without a linkage name in DWARF still get their qualified names.
 *
 * @build g++ -O2 -g $SRC -o case
 * @end SIGSEGV
 * @frames poke sweep main
 * @name poke mesh::\(anonymous namespace\)::poke.*
 * @name sweep mesh::sweep\(int\)
 */
#include "fault.h"

namespace mesh
{

static volatile int steps;

namespace
{
__attribute__((always_inline)) inline void poke(int value)
{
    steps = value;
    *nowhere = value; /* @frame poke */
}
} // namespace

__attribute__((noinline)) static int sweep(int value)
{
    poke(value); /* @frame sweep */
    return steps;
}

} // namespace mesh

int main(int argc, char **)
{
    return mesh::sweep(argc) + 1; /* @frame main */
}
