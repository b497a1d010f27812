// Jobs under a real Slurm.
#include "support/cluster.h"

namespace
{

class slurm_job : public cluster
{
protected:
    void SetUp() override
    {
        REQUIRE("srun", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged");
        if (geteuid() != 0) {
            GTEST_SKIP() << "slurmd runs only as root";
        }
        cluster::SetUp();
        const outcome started = run_on_head({SOURCE_DIR "/test/slurm.sh", path("slurm")});
        ASSERT_EQ(0, started.exit_code) << started;
    }

    strings with_slurm() const
    {
        return {"SLURM_CONF=" + path("slurm/slurm.conf"), "OMPI_MCA_pml=ucx",
                "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any"};
    }

    static strings srun()
    {
        return {"srun", GetParam().is_hydra() ? "--mpi=pmi2" : "--mpi=pmix", "-K", "-N3", "-n6"};
    }
};

TEST_P(slurm_job, a_crash_under_srun)
{
    build_mpi("mpi/crash.c");
    expect_crash_of_rank_4(run_on_head(under_run(srun() + strings{"./case", "4"}), with_slurm()));
}

TEST_P(slurm_job, a_crash_under_mpirun_in_an_allocation)
{
    build_mpi("mpi/crash.c");
    expect_crash_of_rank_4(run_on_head(strings{"salloc", "-N3", "-n6"} +
                                           under_run(strings{GetParam().tool("mpirun")} +
                                                     GetParam().options + strings{"./case", "4"}),
                                       with_slurm()));
}

TEST_P(slurm_job, the_example_batch_script_reports_a_crash)
{
    build_mpi("mpi/crash.c");
    const outcome result = run_on_head(
        {"sbatch", "--wait", "--output=log", SOURCE_DIR "/contrib/job.sbatch", "./case", "4"},
        with_slurm() +
            strings{"PATH=" STAGE_DIR BIN_DIR ":/usr/bin:/bin:/usr/sbin",
                    GetParam().is_hydra() ? "SLURM_MPI_TYPE=pmi2" : "SLURM_MPI_TYPE=pmix"});

    EXPECT_NE(0, result.exit_code);
    EXPECT_EQ("crash 4 null-pointer", verdict_in("ucs-debug-1/job.json")) << read_file(path("log"));
}

TEST_P(slurm_job, a_rank_that_fails_before_mpi_init)
{
    build_mpi("exits/early.c");
    const outcome result = run_on_head(under_run(srun() + strings{"./case", "one"}), with_slurm());

    EXPECT_EQ("exit 1 exit-before-init", verdict_in("out/job.json")) << result;
}

TEST_P(slurm_job, a_killed_rank)
{
    build_mpi("mpi/waits.c");
    const outcome result =
        run_on_head(under_run(srun() + strings{"./case", "killed"}), with_slurm());

    EXPECT_THAT(verdict_in("out/job.json"), Has("^killed 3? None$")) << result;
}

TEST_P(slurm_job, stacks_takes_the_pid_of_srun_or_the_id_of_a_batch_job)
{
    build_mpi("mpi/waits.c");
    std::string script = "#!/bin/sh\n";
    for (const auto &word : srun()) {
        script += word + " ";
    }
    write("job.sh", script + "./case straggler\n", true);
    const auto shows_all_six = [&](const std::string &name) {
        write("stacks.json",
              run_on_head({"sh", "-c", command + (" stacks --format json --job " + name)},
                          with_slurm())
                  .out);
        return !read_file(path("stacks.json")).empty() &&
               !find_all(groups_in("stacks.json"),
                         "^3 " + marked("mpi/waits.c", "compute") + " .*\n0-2,4-5 " +
                             marked("mpi/waits.c", "main") + " MPI_Barrier$")
                    .empty();
    };

    process job(on_head({"sh", "-c", "echo $$ > pid; exec ./job.sh"}, with_slurm()));
    await_ranks(job, "started", 6);
    EXPECT_TRUE(eventually([&] { return shows_all_six("$(cat pid)"); }));

    run_on_head({"scancel", "1"}, with_slurm());
    EXPECT_EQ("2\n",
              run_on_head({"sbatch", "--parsable", "-N3", "-n6", "job.sh"}, with_slurm()).out);
    EXPECT_TRUE(eventually([&] { return shows_all_six("2"); }));
}

TEST_P(slurm_job, scancel_shows_where_the_ranks_were)
{
    build_mpi("mpi/exchange.c");
    process job(on_head(under_run(srun() + strings{"./case", "8"}), with_slurm()));

    await_ranks(job, "exchanging", 6);
    run_on_head({"scancel", "1"}, with_slurm());
    const outcome result = job.finish();

    EXPECT_THAT(result.err,
                Has("^ucs-debug: the job was interrupted by SIGTERM from Slurm.*exchange\\.c:"))
        << result;
}

// Slurm looks at time limits every 30 s, so the three jobs share one wait.
TEST_P(slurm_job, the_time_limit_tells_a_stuck_job_from_a_slow_one_and_spares_one_that_finishes)
{
    const auto on_slurm = [&](const std::string &script) {
        run_on_head({"sh", "-c", script}, with_slurm());
    };

    build_finalizing("mpi/long_run.c");
    for (const std::string way : {"stuck", "slow", "in_time"}) {
        // On a busy machine, the third could be killed just as it is given more time.
        const std::string partition = way == "in_time" ? "lenient" : "shared";

        run_on_head({"sbatch", "--time=10", "--partition=" + partition, "-N3", "--output=log.%j",
                     "--wrap",
                     std::string("exec ") + command + " run srun " + srun()[1] + " ./case " + way},
                    with_slurm());
    }
    on_slurm("for job in 1 2 3; do until grep -q started log.$job; do sleep 0.1; done; done;"
             "for job in 1 2 3; do scontrol update job=$job EndTime=now+30; done");

    // The third gets more time once it has been read.
    on_slurm("until grep -q 'StepId=3\\.1' slurm/slurmd.*.log; do sleep 0.2; done;"
             "scontrol update job=3 TimeLimit=10; touch finish");
    on_slurm("while squeue --noheader | grep -q .; do sleep 0.5; done");

    EXPECT_EQ("hang 1 None", verdict_in("ucs-debug-1/job.json")) << read_file(path("log.1"));
    EXPECT_THAT(read_file(path("log.1")),
                AllOf(Has("^ucs-debug: .*rank 1 .* read_input "),
                      Has("stuck so for at least [0-9]+ s, until it reached its time limit")));
    EXPECT_THAT(shell("ls ucs-debug-1"), Not(HasSubstr("job.2")));
    EXPECT_EQ("time-limit  None", verdict_in("ucs-debug-2/job.json")) << read_file(path("log.2"));
    EXPECT_THAT(read_file(path("log.2")),
                Has("^ucs-debug: the job reached its time limit .* getting on: .*long_run\\.c:"));
    EXPECT_THAT(read_file(path("log.3")) + shell("ls"), Not(Has("ucs-debug(:|-3)")));
}

// What does not depend on the MPI.
using slurm_itself = slurm_job;

TEST_P(slurm_itself, a_crash_in_a_heterogeneous_job)
{
    build_mpi("mpi/crash.c");
    expect_crash_of_rank_4(run_on_head(under_run({"srun", "--mpi=pmix", "-K", "-N1", "-n2",
                                                  "./case", "4", ":", "-N2", "-n4", "./case", "4"}),
                                       with_slurm()));
}

TEST_P(slurm_itself, stacks_takes_a_task_of_an_array)
{
    run_on_head({"sbatch", "--array=4-5", "-N1", "--wrap",
                 "exec srun -n $((SLURM_ARRAY_TASK_ID - 3)) --overcommit sleep 600"},
                with_slurm());

    for (const auto &task : {strings{"1_4", "1"}, strings{"1_5.0", "2"}}) {
        EXPECT_TRUE(eventually([&] {
            write(
                "stacks.json",
                run_on_head({command, "stacks", "--format", "json", "--job", task[0]}, with_slurm())
                    .out);
            return !read_file(path("stacks.json")).empty() &&
                   query("stacks.json", "job['size']") == task[1];
        })) << task[0];
    }
}

TEST_P(slurm_itself, a_preload_that_is_exported_beside_all_variables_survives)
{
    EXPECT_THAT(run_on_head({command, "run", "srun", "--partition", "all",
                             "--export=ALL,LD_PRELOAD=libm.so.6", "printenv", "LD_PRELOAD"},
                            with_slurm())
                    .out,
                Has("^libm.so.6:/.*libucs-debug.so$"));
}

INSTANTIATE_TEST_SUITE_P(, slurm_itself, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(, slurm_job, testing::Values(all_mpis()[0], all_mpis()[1]),
                         testing::PrintToStringParamName());

} // namespace
