// A launcher that does not end although its ranks are gone.
#include "support/cluster.h"

#include <filesystem>

namespace
{

constexpr const char *rescue = "ucs-debug: all ranks are gone, but the launcher is stuck";

class lingering : public cluster
{
protected:
    // The setting with which mpirun or a daemon deadlocks at its end.
    std::string stuck() const
    {
        build("mpi/stuck_launcher.c", "-shared -fPIC -o libstuck.so");
        return "LD_PRELOAD=" + path("libstuck.so");
    }

    // The setting with which each of Open MPI's daemons, ours too, is started after @a script.
    std::string daemons_after(const std::string &script) const
    {
        write("daemon", "#!/bin/sh\ncd " + path("") + "\n" + script + "\nexec orted \"$@\"\n",
              true);
        return "OMPI_MCA_orte_launch_agent=" + path("daemon");
    }
};

TEST_P(lingering, an_mpirun_that_deadlocks_after_a_crash_is_killed_and_its_script_goes_on)
{
    build_mpi("mpi/crash.c");
    const outcome result =
        run_on_head(under_run(strings{"sh", "-c", "\"$@\"; echo status $?; exit 1", "sh"} +
                              six_ranks() + strings{"./case", "4"}),
                    {stuck()});

    expect_crash_of_rank_4(result);
    EXPECT_THAT(result.err, AllOf(HasSubstr(rescue), Not(HasSubstr("killed by SIGKILL"))));
    EXPECT_THAT(result.out, HasSubstr("status 137\n"));
}

TEST_P(lingering, an_mpirun_that_waits_for_a_deadlocked_daemon_is_killed)
{
    build_mpi("mpi/crash.c");
    const outcome result =
        run_on_head(under_run(mpirun(6, "n3:6") + strings{"./case", "4"}),
                    {daemons_after("mkdir first 2>/dev/null && export " + stuck())});

    expect_crash_of_rank_4(result);
    EXPECT_THAT(result.err, AllOf(HasSubstr(rescue), Not(HasSubstr("killed by SIGKILL"))));
}

TEST_P(lingering, an_mpirun_that_deadlocks_after_sigterm_is_killed)
{
    build_mpi("mpi/waits.c");
    process job(on_head(strings{"sh", "-c", "echo $$ >pid; exec \"$@\"", "sh"} +
                            under_run(strings{"--hang-timeout", "1s"} + mpirun(3, "head:1,n2:2") +
                                      strings{"./case", "wildcard_for_nobody"}),
                        {stuck()}));

    job.await("full report in");
    run_on_head({"sh", "-c", "kill $(cat pid)"});

    EXPECT_THAT(job.finish().err, HasSubstr(rescue));
    EXPECT_THAT(verdict_in("out/job.json"), Has("^deadlock 0-2 "));
}

TEST_P(lingering, a_wrapper_that_outlives_its_crashed_program_keeps_the_launcher_alive)
{
    build_mpi("mpi/crash.c");
    process job(on_head(
        under_run(strings{"--hang-timeout", "off"} + mpirun(1, "n2:1") +
                  strings{"sh", "-c", "./case 0; until [ -e go ]; do sleep 1; done; echo saved"}),
        {daemons_after("echo >>launches")}));

    // The job itself, its reading and its release take three. Two looks would do for a kill.
    job.await("full report in");
    EXPECT_TRUE(eventually([&] { return std::filesystem::file_size(path("launches")) >= 6; }));
    write("go", "");

    const outcome result = job.finish();
    EXPECT_THAT(result.out, HasSubstr("saved\n"));
    EXPECT_THAT(result.err, Not(HasSubstr(rescue)));
}

INSTANTIATE_TEST_SUITE_P(, lingering, testing::Values(all_mpis().front()),
                         testing::PrintToStringParamName());

} // namespace
