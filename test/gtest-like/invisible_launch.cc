// A launcher starts the same job as it does without us.
#include "support/cluster.h"

#include <unistd.h>

namespace
{

using parameter_file = cluster;

TEST_P(parameter_file, its_variables_and_ours_both_reach_the_ranks)
{
    write("show",
          "#!/bin/sh\necho \"$FOO ${LD_PRELOAD%%:*}\" | sed 's| /.*| |'\n"
          "echo \"$UCS_RUN_TOKEN $LD_PRELOAD\" >seen\n",
          true);

    for (const char *content : {"mca_base_env_list = FOO=1\n", "-x FOO=1\n",
                                "mca_base_env_list_delimiter=+\nmca_base_env_list=A=2+FOO=1 \n",
                                "# mca_base_env_list=A\n-x FOO=1 -x LD_PRELOAD=libm.so.6\n"}) {
        SCOPED_TRACE(content);
        write("home/.openmpi/mca-params.conf", content);

        EXPECT_THAT(
            expect_unchanged(mpirun(1, "n1") + strings{"./show"}, {}, {"HOME=" + path("home")}).out,
            Has("^1 "));
        EXPECT_THAT(read_file(path("seen")), Has("^[0-9a-f]{16} .*libucs-debug.so$"));
    }
}

TEST_P(parameter_file, its_list_does_not_stop_the_second_job)
{
    build_mpi("mpi/crash.c");
    write("home/.openmpi/mca-params.conf", "mca_base_env_list = FOO=1\n");

    expect_crash_of_rank_4(run_on_head(under_run(six_ranks() + strings{"./case", "4"}),
                                       {"HOME=" + path("home"), "LD_LIBRARY_PATH=/usr/lib"}));
}

INSTANTIATE_TEST_SUITE_P(, parameter_file, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

using other_programs = fixture;

// The C library is also a program, which prints its version.
TEST_F(other_programs, a_32_bit_child_has_nothing_to_complain_of)
{
    if (access("/lib32/libc.so.6", X_OK) != 0 || run({"/lib32/libc.so.6"}).exit_code != 0) {
        GTEST_SKIP() << "no 32-bit program can run here";
    }
    EXPECT_THAT(expect_unchanged({"sh", "-c", "/lib32/libc.so.6"}).out, HasSubstr("GNU C Library"));
}

TEST_F(other_programs, the_library_survives_a_script_that_evaluates_ld_preload_again)
{
    build("faults/null_write.c");

    EXPECT_THAT(
        frames_in(run({command, "run", "sh", "-c", "eval LD_PRELOAD=$LD_PRELOAD ./case"}).err),
        Contains(marked("faults/null_write.c", "main")));
}

} // namespace
