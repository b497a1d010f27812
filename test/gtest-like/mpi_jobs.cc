// Real MPI jobs on three nodes.
#include "support/cluster.h"

namespace
{

class mpi_job : public cluster
{
protected:
    void expect_report_of_rank_4(const std::string &victim, const std::string &function,
                                 const std::string &caller)
    {
        build_mpi(victim);
        const outcome result =
            run_on_head(under_run(mpirun(6, "n1:2,n2:2,n3:2") + strings{"./case", "4"}));

        SCOPED_TRACE(result);
        EXPECT_NE(0, result.exit_code);
        EXPECT_EQ(1U, count_reports(result.out + result.err));
        EXPECT_THAT(result.err, Has("^\\[n3:[0-9]+ rank 4\\] Caught signal 11 .*0x0\\)$"));
        EXPECT_THAT(find_all(result.err, "^\\[[a-z0-9]+:[0-9]+ rank ([0-9]+)\\]"),
                    testing::Each("4"));
        EXPECT_THAT(frames_in(result.err), IsSupersetOf({marked(victim, "store_halo", function),
                                                         marked(victim, "main", caller)}));
    }

    // Debian's MPICH often hangs in MPI_Finalize across three nodes, with or without us.
    static strings healthy_mpirun()
    {
        return mpirun(GetParam().is_hydra() ? 2 : 3, GetParam().is_hydra() ? "n1,n2" : "n1,n2,n3");
    }

    // What each rank has in these variables, in the order of the ranks.
    strings ask_ranks(const strings &launcher, const strings &environment = {})
    {
        write("show",
              "#!/bin/sh\necho \"$OMPI_COMM_WORLD_RANK$PMI_RANK $MINE $UCS_REPORT_DETAIL "
              "$LD_PRELOAD $*\"\n",
              true);
        const outcome result =
            run_on_head(strings{command, "run", "--report-detail", "full"} + launcher, environment);
        strings lines = find_all(result.out, "^.+$");

        EXPECT_EQ(0, result.exit_code) << result;
        EXPECT_EQ("", result.err);
        std::sort(lines.begin(), lines.end());
        return lines;
    }
};

TEST_P(mpi_job, crash_in_c)
{
    expect_report_of_rank_4("mpi/crash.c", "store_halo", "main");
}

TEST_P(mpi_job, crash_in_cxx)
{
    expect_report_of_rank_4("mpi/crash.cc", "void tide::store_halo<double>(double*)", "main");
}

TEST_P(mpi_job, crash_in_fortran)
{
    REQUIRE("gfortran");
    expect_report_of_rank_4("mpi/crash.f90", "halo::store_halo", "tide");
}

TEST_P(mpi_job, crash_behind_scripts_on_both_sides_of_the_launcher)
{
    build_mpi("mpi/crash.c");
    write("rank.sh", "#!/bin/sh\ncd /\n\"$OLDPWD/case\" 1 || kill $$\n",
          true); // hydra waits on after a mere exit
    write("job.sh", "#!/bin/sh\necho starting\nenv \"$@\"\n", true);
    const outcome result =
        run_on_head(under_run(strings{"./job.sh"} + mpirun(2, "n1,n2") + strings{"./rank.sh"}));

    EXPECT_EQ(1U, find_all(result.err, "^\\[n2:[0-9]+ rank 1\\] Caught signal 11").size())
        << result;
    EXPECT_EQ("2 {'n2': '1'}", query("out/rank-1.*", "job['size'], job['hosts']"));
}

TEST_P(mpi_job, the_users_own_variables_and_preloads_survive_in_each_program_of_an_mpmd_line)
{
    const strings tail = {"./show", "-x", "LD_PRELOAD=argument"};
    const strings first =
        GetParam().is_hydra() ? strings{"-env", "MINE", "one"} : strings{"-x", "MINE=one"};
    const strings second = GetParam().is_hydra()
                               ? strings{"-env", "LD_PRELOAD", "libm.so.6"}
                               : strings{"-H", "n2", "-x", "LD_PRELOAD=libm.so.6"};

    EXPECT_THAT(
        ask_ranks(mpirun(1, GetParam().is_hydra() ? "n1,n2" : "n1") + first + tail +
                  strings{":", "-n", "1"} + second + tail),
        ElementsAre(Has("^0 one full /[^:]*libucs-debug.so -x LD_PRELOAD=argument$"),
                    Has("^1 (one)? full libm.so.6:/[^:]*libucs-debug.so -x LD_PRELOAD=argument$")));
}

TEST_P(mpi_job, the_library_gets_past_every_way_of_choosing_variables)
{
    write("tuning", "-x MINE=set\n");
    std::vector<std::pair<strings, strings>> ways = {{{"-genvnone", "-genv", "MINE", "set"}, {}},
                                                     {{"-genvlist", "MINE"}, {"MINE=set"}}};
    if (!GetParam().is_hydra()) {
        ways = {{{"--mca", "mca_base_env_list", "MINE=set"}, {}},
                {{}, {"OMPI_MCA_mca_base_env_list=MINE=set"}},
                {{"--tune", "tuning"}, {}}};
    }

    for (const auto &[options, environment] : ways) {
        EXPECT_THAT(ask_ranks(mpirun(2, "n1,n2") + options + strings{"./show"}, environment),
                    ElementsAre(Has("^0 set full /.*libucs-debug.so $"),
                                Has("^1 set full /.*libucs-debug.so $")))
            << testing::PrintToString(options);
    }
}

TEST_P(mpi_job, fifty_healthy_runs_print_nothing)
{
    build_mpi("mpi/crash.c");
    const outcome bare = run_on_head(healthy_mpirun() + strings{"./case", "-1"});
    ASSERT_THAT(bare.out, Has("^sum [0-9.]+$")) << bare;

    for (int i = 0; i < 50; i++) {
        const outcome result = run_on_head(under_run(healthy_mpirun() + strings{"./case", "-1"}));
        ASSERT_EQ(0, result.exit_code) << result;
        ASSERT_EQ(bare.out, result.out);
        ASSERT_EQ(bare.err, result.err);
    }
}

TEST_P(mpi_job, healthy_with_address_sanitizer_behind_a_script)
{
    build_mpi("mpi/crash.c", "-fsanitize=address");

    // hwloc's plug-ins may load an OpenCL driver, and the sanitizer dies at Mesa's exceptions.
    write("rank.sh",
          "#!/bin/sh\nexport HWLOC_PLUGINS_PATH=/none\n"
          "ASAN_OPTIONS=detect_leaks=0 UCX_MEM_EVENTS=no ./case -1\n",
          true);
    const outcome bare = run_on_head(healthy_mpirun() + strings{"./rank.sh"});
    const outcome result = run_on_head(under_run(healthy_mpirun() + strings{"./rank.sh"}));

    EXPECT_THAT(result.out, AllOf(Has("^sum"), bare.out)) << result;
    EXPECT_EQ(bare.err, result.err);
    EXPECT_EQ(0, result.exit_code);
}

TEST_P(mpi_job, gdb_attaches_to_a_frozen_rank_by_the_command_that_it_prints)
{
    REQUIRE("gdb");
    build_mpi("mpi/crash.c");
    process job(
        on_head(under_run(strings{"--handle-errors", "bt,freeze", "--gdb-command", "gdb -batch"} +
                          mpirun(3, "n1,n2,n3") + strings{"./case", "2"})));

    const std::string attach = job.await("from another node: ssh -t n3 \"(.*)\"\n");
    const outcome gdb = run_on_node("n3", attach + " -ex 'print flux'");
    EXPECT_THAT(gdb.out, AllOf(Has("in store_halo \\(cell=0x0\\)"), HasSubstr("$1 = 47.5"))) << gdb;

    run_on_node("n3", "kill " + find_all(attach, "-p ([0-9]+)").at(0));
    const outcome result = job.finish();
    EXPECT_THAT(result.out + result.err, Has("(on|EXIT STRING:|signal) .*Segmentation fault"))
        << result;
}

FOR_EACH_MPI(mpi_job);

class network_fault : public cluster
{
protected:
    void expect_report(const std::string &bytes, bool is_before_first_message)
    {
        build_mpi("mpi/exchange.c");
        process job(on_head(strings{command, "run"} + mpirun(3, "n1,n2,n3") +
                            strings{"./case", bytes} +
                            (is_before_first_message ? strings{path("go")} : strings{})));

        for (const char *rank : {"0", "1", "2"}) {
            job.await(std::string(is_before_first_message ? "started " : "exchanging ") + rank);
        }
        ASSERT_EQ(0, run_on_node("n2", SOURCE_DIR "/test/cluster.sh fault reset").exit_code);
        write("go", "");

        const std::string rank = job.await(" (rank [0-2])\\] .* main +.*exchange.c:[0-9]+\n");
        std::string report;
        for (const auto &line : find_all(job.so_far().err, rank + "\\] .*\n")) {
            report += line;
        }
        SCOPED_TRACE(job.so_far());
        EXPECT_EQ(1U, count_reports(report));
        EXPECT_THAT(report, Has("Network error: .*, transport tcp, device eth0, peer "
                                "10\\.201\\.0\\.[1-3]:[0-9]+$"));
        EXPECT_THAT(report, HasSubstr("Usual cause: "));
        EXPECT_THAT(frames_in(report), IsSupersetOf({marked("mpi/exchange.c", "exchange"),
                                                     marked("mpi/exchange.c", "main")}));
        EXPECT_THAT(job.so_far().out + job.so_far().err, Not(HasSubstr("UCX  DIAG")));
    }
};

TEST_P(network_fault, reset_during_8_byte_messages)
{
    expect_report("8", false);
}

TEST_P(network_fault, reset_during_4_mb_messages)
{
    expect_report("4194304", false);
}

TEST_P(network_fault, reset_before_the_first_message)
{
    expect_report("8", true);
}

FOR_EACH_MPI(network_fault);

// Debian builds these against its Open MPI.
class real_application : public cluster
{
protected:
    static strings watched(const strings &argv)
    {
        return under_run(strings{"--hang-timeout", "5s", "--on-hang", "abort"} + argv);
    }
};

TEST_P(real_application, hpcc_gives_valid_results_under_the_watchdog_and_through_snapshots)
{
    REQUIRE("hpcc");
    write("hpccinf.txt",
          "\n\nHPL.out\n8\n1\n600\n1\n40\n0\n1\n1\n2\n16."
          "0\n1\n2\n1\n4\n1\n2\n1\n1\n1\n1\n1\n1\n2\n64\n0\n0\n1\n8\n\n0\n0\n0\n0\n");
    write("job.sh",
          "#!/bin/sh\n\"$@\" &\nwhile [ -e /proc/$!/exe ]; do " + std::string(command) +
              " stacks --job $! >>snapshots 2>&1; done\nwait $!\n",
          true);
    const outcome result =
        run_on_head(strings{"./job.sh"} + watched(mpirun(2, "n1,n2") + strings{"hpcc"}));

    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("", result.out + result.err);
    EXPECT_THAT(read_file(path("snapshots")),
                AllOf(Has("snapshot of 2 ranks"), Not(HasSubstr("deadlock"))));
    EXPECT_THAT(read_file(path("hpccoutf.txt")), AllOf(Has("^Success=1$"), Has("^HPL_N=600$")));
}

TEST_P(real_application, lammps_gives_the_same_results_under_the_watchdog)
{
    REQUIRE("lmp");
    write("in.melt", "units lj\nlattice fcc 0.8\nregion box block 0 8 0 8 0 8\ncreate_box 1 "
                     "box\ncreate_atoms 1 box\n"
                     "mass 1 1.0\nvelocity all create 2.0 1234 loop geom\npair_style lj/cut 2.5\n"
                     "pair_coeff 1 1 1.0 1.0\nfix 1 all nve\nthermo 100\nrun 300\n");
    const strings job = mpirun(3, "n1,n2,n3") + strings{"lmp", "-in", "in.melt"};
    const strings bare = find_all(run_on_head(job).out, "^ +[0-9]+ +[-0-9. ]+$");
    const outcome result = run_on_head(watched(job));

    EXPECT_EQ(4U, bare.size());
    EXPECT_EQ(bare, find_all(result.out, "^ +[0-9]+ +[-0-9. ]+$"));
    EXPECT_EQ("", result.err);
    EXPECT_EQ(0, result.exit_code);
}

TEST_P(real_application, mpi4py_is_unchanged)
{
    if (run({"/usr/bin/python3", "-c", "import mpi4py"}).exit_code != 0) {
        GTEST_SKIP() << "python3-mpi4py is not installed";
    }
    const outcome result =
        run_on_head(strings{command, "run"} + mpirun(3, "n1,n2,n3") +
                    strings{"/usr/bin/python3", victim_path("mpi/allreduce.py")});

    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("total 6\n", result.out);
    EXPECT_EQ("", result.err);
}

INSTANTIATE_TEST_SUITE_P(, real_application, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

} // namespace
