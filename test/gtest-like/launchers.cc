// Reading and editing the command lines of launchers.
#include "support/fixture.h"

namespace
{

using launcher = fixture;

TEST_F(launcher, extends_the_export_list_of_srun)
{
    // Only the command line is under test, so echo can play srun.
    shell("cp /bin/echo srun");

    EXPECT_THAT(
        run({command, "run", "./srun", "-N", "2", "--export=A,LD_PRELOAD=x.so", "true",
             "--export=NONE"})
            .out,
        Has("^-N 2 --export A,LD_PRELOAD=x.so:/[^,]*libucs-debug.so,[A-Z_,]*UCS_RUN_TOKEN[A-Z_,]* "
            "true --export=NONE$"));
    EXPECT_THAT(run({command, "run", "sh", "-c", "./srun -l --export NONE true"}).out,
                Has("^-l --export LD_PRELOAD,[A-Z_,]* true$"));
}

} // namespace
