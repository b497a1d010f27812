// A rank that ends by itself, and what it knew.
#include "support/cluster.h"

namespace
{

// "(file:line)" of a victim's marked line, as a pattern.
std::string at(const std::string &victim, const std::string &label)
{
    const std::string frame = marked("exits/" + victim, label);

    return "\\([^ ]*" + frame.substr(frame.find(' ') + 1) + "\\)";
}

class exits_on_nodes : public cluster
{
protected:
    static strings job(const std::string &way)
    {
        return mpirun(3, "n1:1,n2:1,n3:1") + strings{"./case", way};
    }

    // Across nodes, hydra may never end a job after a rank's exit, with or without us.
    outcome report_of(const std::string &way) const
    {
        process running(on_head(under_run(job(way)), {"OMPI_MCA_odls_base_sigkill_timeout=0"}));

        running.await("^(ucs-debug: full report)");
        return GetParam().is_hydra() ? running.so_far() : running.finish();
    }
};

TEST_P(exits_on_nodes, an_exit_gives_its_line_its_words_and_all_other_ranks)
{
    build_finalizing("exits/endings.c");
    const outcome result = report_of("exit");

    EXPECT_TRUE(GetParam().is_hydra() || result.exit_code == 3) << result;
    EXPECT_EQ("exit 1 no-finalize", verdict_in("out/job.json"));
    EXPECT_THAT(result.err,
                Has("^ucs-debug: rank 1 on n2 exited in solve " + at("endings.c", "exit") +
                    ": status 3, without MPI_Finalize\\.\n"
                    " +It said: \"ERROR: cell 17 is inverted\"\n"
                    " +The other 2 ranks wait for it in MPI_Barrier"));
}

TEST_P(exits_on_nodes, each_way_out_names_its_line)
{
    build_finalizing("exits/endings.c");

    EXPECT_THAT(report_of("quick_exit").err,
                Has("rank 1 on n2 exited in solve " + at("endings.c", "quick_exit") +
                    ": status 0, without"));
    EXPECT_THAT(report_of("_exit").err,
                Has("rank 1 on n2 exited in solve " + at("endings.c", "_exit") +
                    ": status 9, .*\n" + R"( +It said: "cannot bracket \\x1b\]0;the root")"));
    EXPECT_THAT(report_of("return").err,
                Has("rank 1 on n2 exited in main: it returned 6, without"));
    EXPECT_THAT(report_of("abort_0").err,
                Has("rank 1 on n2 gave up in solve " + at("endings.c", "abort_0") + ": .* code 0"));
    EXPECT_THAT(report_of("late").err, Has("rank 1 on n2 .* main " + at("endings.c", "late") +
                                           ": MPI_Barrier was called after MPI_Finalize"));
}

TEST_P(exits_on_nodes, ranks_that_finalize_and_fail_together_get_one_short_verdict)
{
    build_finalizing("exits/endings.c");
    const outcome result = run_on_head(under_run(job("together")));

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(result.out, testing::StartsWith("ERROR: lost atoms\n"));
    EXPECT_THAT(result.err,
                Has("^ucs-debug: ranks 0-2 on [^:]* exited in main " + at("endings.c", "together") +
                    ": status 1, after MPI_Finalize\\.\n" +
                    " +Rank 0 said: \"ERROR: lost atoms\"\n" + "ucs-debug: full report in"));
    EXPECT_THAT(result.err, Not(Has("^\\[n[0-9]:[0-9]+ rank")));
}

TEST_P(exits_on_nodes, ranks_that_have_finished_are_not_called_missing)
{
    build_finalizing("exits/endings.c");
    const outcome result = report_of("alone");

    EXPECT_EQ("exit 1 exit-status", verdict_in("out/job.json")) << result;
    EXPECT_THAT(result.err, Not(Has("missing")));
}

TEST_P(exits_on_nodes, healthy_endings_are_unchanged)
{
    build_mpi("exits/finalizer.c", "-shared -fPIC -o libfinalizer.so");
    build_finalizing("exits/endings.c", "-Wl,--no-as-needed ./libfinalizer.so");
    write("wrapped", "#!/bin/sh\ngrep -q x /dev/null\n./case child\n", true);

    for (const strings &argv :
         {job("atexit"), job("destructor"), mpirun(3, "n1:1,n2:1,n3:1") + strings{"./wrapped"}}) {
        EXPECT_EQ(0, expect_unchanged(argv).exit_code) << argv.back();
    }
    EXPECT_THAT(shell("ls"), Not(Has("^ucs-debug-")));
}

TEST_P(exits_on_nodes, a_rank_that_fails_before_mpi_init_is_named)
{
    build_finalizing("exits/early.c");
    const outcome result = report_of("one");

    EXPECT_EQ("exit 1 exit-before-init", verdict_in("out/job.json")) << result;
    EXPECT_THAT(result.err, Has("^ucs-debug: rank 1 on n2 exited in read_options " +
                                at("early.c", "read_options") +
                                ": status 2, before MPI_Init\\.\n"
                                " +It said: \"error: this node has no params.ini\"\n"));
    EXPECT_THAT(
        report_of("usage").err,
        AllOf(Has("exited in main: it returned 1, before MPI_Init\\.\n.*\"usage: case MESH\""),
              Not(Has("^\\[n[0-9]:[0-9]+ rank"))));
    EXPECT_THAT(report_of("call").err,
                Has(at("early.c", "call") + ": MPI_Comm_rank was called before MPI_Init\\.$"));
}

TEST_P(exits_on_nodes, a_program_that_ends_without_starting_mpi_may_be_healthy)
{
    build_finalizing("exits/early.c");
    write("wrapped", "#!/bin/sh\n./case usage >/dev/null\n./case none\n", true);

    for (const strings &argv : {job("help"), mpirun(3, "n1:1,n2:1,n3:1") + strings{"./wrapped"}}) {
        EXPECT_EQ(0, expect_unchanged(argv).exit_code) << argv.back();
    }
    EXPECT_THAT(shell("ls"), Not(Has("^ucs-debug-")));
}

TEST_P(exits_on_nodes, fortran_stops_and_errors_are_quoted)
{
    REQUIRE(GetParam().tool("mpif90"));
    build_finalizing("exits/stops.f90");

    EXPECT_THAT(report_of("open").err,
                Has(at("stops.f90", "open") +
                    ": status 2.*\n.*\"At line .*\n.*Cannot open file 'restart.dat'.*\n +[^ \"]"));
    EXPECT_THAT(report_of("allocate").err,
                AllOf(Has(at("stops.f90", "allocate") + ": status 2.*\n.*\n.*already allocated"),
                      Not(HasSubstr("errno"))));
    EXPECT_THAT(report_of("error_stop").err,
                Has(at("stops.f90", "error_stop") + ": status 1.*\n.*\"ERROR STOP CFL violated\""));
    EXPECT_THAT(report_of("stop").err, Has(at("stops.f90", "stop") +
                                           ": status 0.*\n.*last printed: \"density below zero\""));
    EXPECT_EQ(0, expect_unchanged(job("none")).exit_code);
}

TEST_P(exits_on_nodes, the_shape_in_an_allocate_is_not_shown_as_an_element)
{
    REQUIRE(GetParam().tool("mpif90"));
    build_finalizing("exits/stops.f90", "-O0");

    EXPECT_THAT(report_of("allocate").err,
                AllOf(HasSubstr("On that line, cells = array(1:1)"), Not(HasSubstr("cells(2) ="))));
}

FOR_EACH_MPI(exits_on_nodes);

class exits : public fixture
{
protected:
    void SetUp() override
    {
        REQUIRE("mpirun.mpich", "mpicc.mpich");
    }

    static strings job(const std::string &way, const std::string &ranks = "2")
    {
        return {"mpirun.mpich", "-n", ranks, "./case", way};
    }

    // What `run` prints from the verdict on.
    std::string verdict_of(const strings &argv, const strings &environment = {})
    {
        m_last = run(strings{command, "run"} + argv, environment);
        return m_last.err.substr(std::min(m_last.err.find("ucs-debug: "), m_last.err.size()));
    }

    outcome m_last;
};

TEST_F(exits, the_report_comes_before_the_exit_handlers)
{
    build("exits/endings.c", "", "mpicc.mpich");
    process hanging(in_directory(strings{command, "run"} + job("errx")));

    EXPECT_THAT(hanging.await("^(ucs-debug: .*\n.*)\n"),
                Has("solve " + at("endings.c", "errx") + ": status 4.*\n.*\"case: no mesh\""));
    kill(hanging.pid(), SIGTERM);
    hanging.finish();
}

TEST_F(exits, an_abort_is_put_on_the_caller_of_its_helper_without_the_banner)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_THAT(verdict_of(job("die")),
                Has("rank 1 .* gave up in solve " + at("endings.c", "die") + ": .* code 5\\.\n" +
                    " +It said: \"Fatal: negative density\"\n +It ended through die "));
    EXPECT_THAT(m_last.err, Not(HasSubstr("] MPI error")));
}

TEST_F(exits, without_run_a_failing_status_after_finalize_is_not_reported)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_EQ("", run(job("together"), {preload}).err);
}

TEST_F(exits, a_childs_crash_is_told_only_if_the_rank_then_gives_up)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_THAT(verdict_of(job("lost_child")),
                Has("rank 1 .* gave up in solve .*\n +Just before, a child of rank 1 .* crashed in "
                    "crash_in_child " +
                    at("endings.c", "crash_in_child") + ": .*null pointer"));
    EXPECT_THAT(m_last.err, Not(HasSubstr("Also")));
    EXPECT_EQ("", verdict_of(job("spare_child")));
    EXPECT_EQ(0, m_last.exit_code);
}

TEST_F(exits, a_rank_that_may_write_no_file_still_gives_its_line)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_THAT(verdict_of(job("file_size")),
                Has("^ucs-debug: rank 1 .* in solve " + at("endings.c", "file_size") +
                    ": File size limit exceeded .* past 4 bytes"));
}

TEST_F(exits, the_files_get_the_command_line_and_the_status_once_the_launcher_has_ended)
{
    build("exits/endings.c", "", "mpicc.mpich");
    const std::string facts =
        "' '.join(job['launch']['command']), job['launch']['status'], "
        "job['launch']['started'] < job['launch']['reported'] < job['launch']['ended']";

    verdict_of(strings{"--report-dir", "direct"} + job("die"));
    EXPECT_EQ("mpirun.mpich -n 2 ./case die 5 True", query("direct/job.json", facts));
    verdict_of({"--report-dir", "hidden", "sh", "-c", "mpirun.mpich -n 2 ./case die; true"});
    EXPECT_EQ("mpirun.mpich -n 2 ./case die 5 True", query("hidden/job.json", facts));
}

TEST_F(exits, an_exit_in_a_handler_of_sigterm_is_not_held)
{
    build("exits/endings.c", "", "mpicc.mpich");
    verdict_of(job("told"));

    EXPECT_NE(0, m_last.exit_code);
    EXPECT_THAT(m_last.err, Not(Has("Exiting with status|from outside")));
}

TEST_F(exits, errno_a_failed_allocation_and_a_returned_mpi_error_are_evidence)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_THAT(verdict_of(job("full")),
                Has("Its errno was \"No space left on device\", which may"));
    EXPECT_THAT(verdict_of(job("malloc")),
                Has("An allocation failed just before, in solve " + at("endings.c", "malloc") +
                    ": .*1152921504606846976 bytes"));
    EXPECT_THAT(
        verdict_of(job("returned")),
        AllOf(Has("MPI had returned an error from MPI_Send: Invalid rank"), Not(Has("errno"))));
}

TEST_F(exits, a_message_that_went_only_to_a_file_is_found_in_the_function_that_reports_errors)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_THAT(verdict_of(job("logged")),
                Has("It held the text: \"error: cell 7 has no neighbour\"\n.*through fatal_error"));
    EXPECT_THAT(verdict_of(job("logged_by_last", "3")),
                Has("ranks 0-2 .*\n +Rank 2 held the text: \"error: 3 atoms are lost\""));
    EXPECT_THAT(verdict_of(job("logged"), {"UCS_REPORT_VARIABLES=off"}), Not(Has("neighbour")));
    EXPECT_THAT(verdict_of(job("die")), Not(Has("held the text")));
}

TEST_F(exits, an_error_at_the_end_of_an_open_log_is_quoted_with_the_name_of_that_file)
{
    build("exits/endings.c", "", "mpicc.mpich");
    const std::string last_printed = "It last printed: \"step 9\"";

    EXPECT_THAT(verdict_of(strings{"--report-dir", "out"} + job("open_log")),
                HasSubstr("Its log file run.log ends with: \"ERROR: the mesh has a hole\"\n"));
    EXPECT_EQ(path("run.log"), query("out/job.json", "job['processes'][0]['last_words']['file']"));
    EXPECT_THAT(verdict_of(job("open_log"), {"UCS_REPORT_VARIABLES=off"}), HasSubstr(last_printed));

    write("input.txt", "ERROR: is one of the keywords\n");
    EXPECT_THAT(verdict_of(job("open_table")), HasSubstr(last_printed));
}

TEST_F(exits, errors_on_both_streams_are_quoted_together)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_THAT(verdict_of(job("both_streams")),
                Has("It said: \"mkdir failed\"\n +\"Error in set_up: scratch is no directory\""));
}

TEST_F(exits, a_missing_file_is_suggested_only_where_the_words_leave_the_reason_open)
{
    build("exits/endings.c", "", "mpicc.mpich");

    EXPECT_THAT(verdict_of(job("unopened")), HasSubstr("errno was \"No such file or directory\""));
    EXPECT_THAT(verdict_of(job("unknown_name")),
                AllOf(HasSubstr("Si was not found"), Not(HasSubstr("errno"))));
}

TEST_F(exits, an_mpi_init_that_fails_is_called_so)
{
    REQUIRE("mpirun.openmpi", "mpicc.openmpi");
    const strings open_mpi = {"mpirun.openmpi", "--allow-run-as-root", "-n", "1", "./case"};
    const std::string failed = at("early.c", "init") + ": MPI_Init failed\\.\n";

    build("exits/early.c", "", "mpicc.mpich");
    EXPECT_THAT(verdict_of(job("none"), {"UCX_TLS=none_such"}), Has(failed + ".* said: "));

    build("exits/early.c", "", "mpicc.openmpi");
    EXPECT_THAT(verdict_of(open_mpi + strings{"none"}, {"OMPI_MCA_pml=none_such"}),
                AllOf(Has(failed), HasSubstr("Try: check the MPI's")));
    EXPECT_THAT(verdict_of(open_mpi + strings{"twice"}),
                AllOf(Has(at("early.c", "twice") + ": MPI_Init failed, after MPI had been started"),
                      HasSubstr("Try: start MPI only once")));
}

TEST_F(exits, a_caught_exception_gives_its_message_and_the_line_that_threw)
{
    REQUIRE("mpicxx.mpich");
    build("exits/caught.cc", "", "mpicxx.mpich");
    const std::string thrown =
        "It said: \"saving failed\"\n.* std::runtime_error, thrown in save[^ ]* " +
        at("caught.cc", "save");

    EXPECT_THAT(verdict_of(job("")), Has(thrown + ", which says \"the folder is gone\"\\.$"));
    EXPECT_THAT(verdict_of(job(""), {"UCS_REPORT_VARIABLES=off"}), Has(thrown + "\\.$"));
}

TEST_F(exits, core_ranks_limits_the_cores_and_the_verdict_names_one)
{
    const strings with_cores = {"sh", "-c", "ulimit -c unlimited && exec \"$@\"", "sh"};

    if (read_file("/proc/sys/kernel/core_pattern").find_first_of("|/") != std::string::npos ||
        run(with_cores + strings{"true"}).exit_code != 0) {
        GTEST_SKIP() << "cores are not written to the working directory here";
    }
    build("exits/endings.c", "", "mpicc.mpich");

    // Each rank has a directory of its own, since all cores may have one name.
    write("rank.sh",
          "#!/bin/sh\nmkdir -p ranks/$PMI_RANK && cd ranks/$PMI_RANK && exec ../../case crash\n",
          true);
    for (const std::string ranks : {"2", "Distinct"}) {
        const std::string verdict =
            verdict_of(with_cores + strings{"mpirun.mpich", "-n", "3", "./rank.sh"},
                       {"UCS_CORE_RANKS=" + ranks});
        const strings cores = find_all(shell("find ranks -type f"), "^.+$");

        ASSERT_EQ(1U, cores.size()) << m_last;
        EXPECT_THAT(verdict, Has("The core of rank " + (ranks == "2" ? ranks : "[0-2]") +
                                 " goes to .*/" + cores[0] + " on "));
        shell("rm -r ranks");
    }
}

} // namespace
