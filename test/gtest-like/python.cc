// Python frames and exceptions. UCSD_TEST_PYTHONS names more interpreters, split by spaces.
#include "support/fixture.h"

#include <sstream>

namespace
{

constexpr const char *system_python = "/usr/bin/python3";

strings all_pythons()
{
    const char *more = getenv("UCSD_TEST_PYTHONS");
    std::istringstream words(more != nullptr ? more : "");
    strings pythons = {system_python};

    for (std::string word; words >> word;) {
        pythons.push_back(word);
    }
    return pythons;
}

// "function file:line" for each frame of a JSON stack that is in a victim, and "-" for native ones.
constexpr const char *stacks_in_victims =
    "'\\n'.join(', '.join(name for name, _ in __import__('itertools').groupby("
    "f\"{f['function']} {f['file'].split('/')[-1]}:{f['line']}\" "
    "if '/victims/' in (f['file'] or '') else '-' for f in stack['frames'] "
    "if '/victims/' in (f['file'] or '') or not f.get('python'))) "
    "for stack in job['processes'][0]['stacks']) + '\\n'";

class python : public fixture, public testing::WithParamInterface<std::string>
{
protected:
    void SetUp() override
    {
        REQUIRE(GetParam());
    }

    std::string ask(const std::string &expression) const
    {
        return run({GetParam(), "-c", "import sysconfig as s; print(" + expression + ", end='')"})
            .out;
    }

    // As the only rank of a job, which it takes no MPI library to be.
    static strings as_rank(const strings &arguments)
    {
        return strings{"mpirun.mpich", "-n", "1", GetParam()} + arguments;
    }

    void expect_each_thread(const std::string &file) const
    {
        const auto at = [](const std::string &label, const std::string &function = "") {
            return marked("python/threads.py", label, function);
        };
        const std::string wait = "-, " + at("wait") + ", ";

        EXPECT_THAT(query(file, stacks_in_victims),
                    AllOf(HasSubstr("-, " + at("main", "<module>") + ", -\n"),
                          HasSubstr(wait + at("produce") + ", <lambda> "),
                          HasSubstr(wait + at("exchange") + ", "),
                          HasSubstr(wait + at("compare") + ", -, " + at("sort") + ", -\n"),
                          HasSubstr(wait + at("descend") + ", <lambda> ")));
    }
};

TEST_P(python, our_offsets_are_those_of_its_headers)
{
    const std::string include = ask("s.get_config_var('INCLUDEPY')");
    const std::string libraries = ask("s.get_config_var('LIBDIR')");

    if (run({"test", "-e", include + "/Python.h"}).exit_code != 0) {
        GTEST_SKIP() << "the headers of " << GetParam() << " are not installed";
    }
    build("python/layout.c", "-I" + include +
                                 " -I" SOURCE_DIR "/ucs-debug " SOURCE_DIR
                                 "/ucs-debug/capture/python/layout.c -L" +
                                 libraries + " -Wl,-rpath," + libraries + " -lpython" +
                                 ask("s.get_config_var('LDVERSION')"));
    const outcome result = run({"./case"});

    EXPECT_EQ(0, result.exit_code) << result;
}

TEST_P(python, frames_equal_its_own_wherever_it_is_stopped)
{
    const outcome result =
        run({system_python, victim_path("python/sample.py"), command, "200", GetParam()});

    EXPECT_EQ(0, result.exit_code) << result;
}

TEST_P(python, threads_generators_coroutines_and_callbacks_are_in_order_live_and_in_a_core)
{
    REQUIRE("gcore");
    process victim(in_directory({GetParam(), victim_path("python/threads.py")}));
    const std::string pid = std::to_string(victim.pid());

    victim.await("(ready)");
    ASSERT_TRUE(eventually([&] { return thread_states(victim.pid()) == "SSSSS"; }));
    shell(std::string(command) + " stacks --format json " + pid + " >live.json");
    expect_each_thread("live.json");
    shell("gcore " + pid + " && " + command + " stacks --format json --core core." + pid +
          " >core.json");
    expect_each_thread("core.json");
}

TEST_P(python, a_crash_in_an_extension_names_its_line_and_the_python_caller)
{
    build("python/extension.c", "-shared -fPIC -o libcells.so");
    write("solver.py", "import ctypes\n"
                       "def total(count):\n"
                       "    return ctypes.CDLL('./libcells.so').sum_cells(None)\n"
                       "total(4)\n");
    const outcome result = run({GetParam(), "-Xfaulthandler", "solver.py"},
                               {preload, "UCS_REPORT_DIR=" + path("out")});

    EXPECT_EQ(SIGSEGV, result.signal);
    EXPECT_THAT(result.err, AllOf(HasSubstr("Fatal Python error"), HasSubstr("count = 4"),
                                  Not(HasSubstr("with -g"))));
    EXPECT_THAT(query("out/*.json", "job['verdict']['summary']"),
                Has("crashed in sum_cells \\(.*extension.c:4\\), "
                    "called from total \\(solver.py:3\\): "));
}

TEST_P(python, an_embedded_interpreter_lies_between_the_programs_frames)
{
    const std::string libpython = ask(
        "s.get_config_var('LIBDIR') + '/libpython' + s.get_config_var('LDVERSION') + '.so.1.0'");

    if (run({"test", "-e", libpython}).exit_code != 0) {
        GTEST_SKIP() << libpython << " is not installed";
    }
    build("python/embedded.c", libpython + " -Wl,-rpath,$(dirname " + libpython + ")");
    const outcome result =
        run({"./case", "import ctypes\ndef peek():\n ctypes.string_at(8)\npeek()"}, {preload});

    EXPECT_THAT(result.err,
                Has("peek +<string>:3\n.*<module> +<string>:4\n.*run_script +\\S*embedded.c:7"));
}

TEST_P(python, a_program_that_links_it_statically_keeps_its_own_frames)
{
    const std::string archive =
        ask("s.get_config_var('LIBPL') + '/' + s.get_config_var('LIBRARY')");

    if (run({"test", "-e", archive}).exit_code != 0) {
        GTEST_SKIP() << archive << " is not installed";
    }
    build("python/embedded.c", "-no-pie " + archive + " -lexpat -lz -lm");
    const outcome result =
        run({"./case", "import os\ndef peek():\n os.abort()\npeek()"}, {preload});

    EXPECT_THAT(result.err, AllOf(Has("peek +<string>:3\n[^\n]*<module> +<string>:4\n"
                                      "[^\n]*run_script +\\S*embedded.c:7"),
                                  Has("main +\\S*embedded.c:13")));
}

TEST_P(python, text_in_its_buffers_is_among_the_last_words)
{
    const outcome result = run({command, "run", GetParam(), victim_path("python/stand_in/torchrun"),
                                "--no-python", GetParam(), victim_path("python/words.py"), "abort"},
                               {"PYTHONDONTWRITEBYTECODE=1"});

    EXPECT_EQ("", result.out);
    EXPECT_THAT(result.err, HasSubstr("It said: \"error: the mesh süd has no cells\""));
}

TEST_P(python, an_exit_from_its_handler_of_sigterm_is_an_interruption)
{
    REQUIRE("mpirun.mpich");
    for (const std::string handler : {"method", "lambda"}) {
        const outcome result = run(strings{command, "run", "--report-dir", handler} +
                                   as_rank({victim_path("python/words.py"), handler}));

        EXPECT_EQ(1, result.exit_code);
        EXPECT_THAT(query(handler + "/job.json", "job['verdict']['summary']"),
                    Has("interrupted by SIGTERM: rank 0 was in work \\(.*words.py:14\\)"));
    }
}

TEST_P(python, an_uncaught_exception_is_reported_with_its_arguments_and_the_users_hook_still_runs)
{
    REQUIRE("mpirun.mpich");
    const outcome result = run(strings{command, "run", "--report-dir", "out"} +
                               as_rank({victim_path("python/endings.py"), "raise"}));

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(result.out, HasSubstr("the hook saw Diverged\n"));
    EXPECT_EQ("exit python-exception",
              query("out/job.json", "job['verdict']['kind'], job['verdict']['cause']"));
    EXPECT_THAT(
        result.err,
        AllOf(Has("in solve \\(.*endings.py:13\\): uncaught Diverged: the residual grew at step 7"),
              HasSubstr("solve(mode = 'raise', step = 7, residual = 2.5, label = 'süd', "
                        "limit = -1099511627776, strict = True, mesh = None)")));
}

TEST_P(python, a_message_is_that_of_a_native_class_or_else_made_of_the_arguments)
{
    REQUIRE("mpirun.mpich");
    const auto report_of = [this](const std::string &code) {
        return run(strings{command, "run"} + as_rank({"-c", code})).err;
    };

    EXPECT_THAT(report_of("b'\\xff'.decode()"),
                HasSubstr("): uncaught UnicodeDecodeError: 'utf-8' codec can't decode byte 0xff"));
    EXPECT_THAT(report_of("import subprocess; subprocess.run(['false', 'x'], check=True)"),
                HasSubstr("): uncaught CalledProcessError: 1, ['false', 'x']"));
}

TEST_P(python, a_failing_exit_is_reported_from_a_module_too_and_values_can_be_left_out)
{
    REQUIRE("mpirun.mpich");
    const outcome result = run(strings{command, "run"} + as_rank({"-Bm", "endings", "status"}),
                               {"PYTHONPATH=" + victim_path("python"), "UCS_REPORT_VARIABLES=off"});

    EXPECT_EQ(3, result.exit_code);
    EXPECT_THAT(result.err, AllOf(Has("exited in solve \\(.*endings.py:15\\): SystemExit: 3"),
                                  Not(HasSubstr("residual = "))));
}

TEST_P(python, caught_exceptions_and_a_failing_child_are_no_failure)
{
    REQUIRE("mpirun.mpich");
    const outcome result =
        run(strings{command, "run"} + as_rank({victim_path("python/endings.py"), "healthy"}));

    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("caught Diverged\ncaught SystemExit\n3\n", result.out);
    EXPECT_THAT(result.err,
                AllOf(HasSubstr("Python only warns of this"), Not(Has("ucs-debug|rank 0"))));
}

INSTANTIATE_TEST_SUITE_P(, python, testing::ValuesIn(all_pythons()));

using unknown_python = fixture;

TEST_F(unknown_python, gets_native_frames_and_one_note)
{
    build("python/future.c", "-rdynamic -o python3.99");
    const outcome result = run({command, "run", "./python3.99"});

    EXPECT_THAT(result.err, AllOf(Has("main +\\S*future.c:12"), HasSubstr("No Python frames for"),
                                  Not(Has("No Python frames(.|\n)*No Python frames"))));
}

// Rank 1 of three fails.
class mpi4py : public fixture
{
protected:
    void SetUp() override
    {
        REQUIRE(system_python, "mpirun.openmpi");
        if (run({system_python, "-c", "import mpi4py"}).exit_code != 0) {
            GTEST_SKIP() << "python3-mpi4py is not installed";
        }
        shell("cp '" + victim_path("python/failures.py") + "' .");
    }

    static strings job(const strings &flags, const strings &arguments)
    {
        return strings{command, "run", "--report-dir", "out"} + flags +
               strings{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "3",
                       system_python} +
               arguments;
    }

    // "load_block (failures.py:12)"
    static std::string place(const std::string &label, const std::string &function = "load_block")
    {
        return function + " (" + marked("python/failures.py", label, "-").substr(2) + ")";
    }

    std::string verdict() const
    {
        return query("out/job.json", "job['verdict']['summary'], *job['verdict']['details']");
    }
};

TEST_F(mpi4py, an_exception_is_reported_without_a_time_out_while_the_others_wait)
{
    process running(in_directory(job({"--hang-timeout", "off"}, {"failures.py", "raise"})));

    running.await("\n(KeyError): 'dt'\n");
    kill(running.pid(), SIGTERM);
    running.finish();
    EXPECT_THAT(verdict(),
                AllOf(Has("^rank 1 "), HasSubstr(place("raise") + ": uncaught KeyError: 'dt'"),
                      HasSubstr("wait for it in MPI_Barrier"), HasSubstr("never finish")));
    EXPECT_EQ("0,2", query("out/job.json", "job['groups'][1]['ranks']"));
}

TEST_F(mpi4py, a_job_that_hangs_after_sys_exit_is_ended_on_request)
{
    const outcome result = run(job({"--on-hang", "abort"}, {"failures.py", "exit"}));

    EXPECT_EQ(124, result.exit_code) << result;
    EXPECT_THAT(result.err,
                AllOf(HasSubstr("the job will never finish"), HasSubstr("ending the job")));
    EXPECT_THAT(verdict(), HasSubstr(place("exit") + ": SystemExit: bad block"));
}

TEST_F(mpi4py, its_own_runner_does_not_hide_the_line)
{
    run(job({}, {"-m", "mpi4py", "failures.py", "raise"}));

    EXPECT_THAT(verdict(), HasSubstr(place("raise") + ": uncaught KeyError: 'dt'"));
}

TEST_F(mpi4py, its_runner_is_not_advised_to_a_program_with_another_binding)
{
    const outcome result = run(job({}, {"-c", "import ctypes\n"
                                              "ctypes.CDLL('libmpi.so.40', ctypes.RTLD_GLOBAL)\n"
                                              "ctypes.CDLL(None).MPI_Init(None, None)\n"
                                              "raise ValueError('No bands.')"}));

    EXPECT_THAT(result.err, AllOf(Has("^ucs-debug: .*uncaught ValueError: No bands\\.$"),
                                  Not(HasSubstr("-m mpi4py"))));
}

TEST_F(mpi4py, abort_quotes_the_exception_that_is_being_handled)
{
    run(job({}, {"failures.py", "abort"}));

    EXPECT_THAT(verdict(),
                AllOf(HasSubstr(place("abort")),
                      HasSubstr("while handling FileNotFoundError: [Errno 2] No such file "
                                "or directory: '/no/such/block', raised in " +
                                place("open"))));
}

TEST_F(mpi4py, a_crash_in_ctypes_is_put_on_the_python_line)
{
    const outcome result = run(job({}, {"failures.py", "crash"}));

    EXPECT_THAT(verdict(), HasSubstr("crashed in " + place("crash")));
    EXPECT_THAT(result.err, AllOf(Not(HasSubstr("with -g")), Not(HasSubstr("last MPI call"))));
}

TEST_F(mpi4py, a_deadlock_names_the_python_lines)
{
    run(job({"--hang-timeout", "1s", "--on-hang", "abort"}, {"failures.py", "receive"}));

    EXPECT_THAT(verdict(),
                AllOf(HasSubstr(place("receive")), HasSubstr(place("wait", "<module>"))));
}

class python_shutdown : public fixture
{
protected:
    void SetUp() override
    {
        REQUIRE(system_python);
        if (run({system_python, "-c", "import sys; exit(sys.version_info >= (3, 13))"}).exit_code) {
            GTEST_SKIP() << "this Python may park a late thread instead of ending it";
        }
    }

    std::string verdict_of(const std::string &library, const std::string &statements)
    {
        build("python/late_thread.cc", "-shared -fPIC -o " + library, "g++");
        shell("rm -rf out");
        const outcome result = run(
            {system_python, "-c",
             "import ctypes, threading; late = ctypes.CDLL('./" + library + "'); " + statements},
            {preload, "UCS_REPORT_DIR=" + path("out")});

        EXPECT_EQ(SIGABRT, result.signal) << result;
        return query("out/*.json", "f\"{job['verdict']['cause']}: {job['verdict']['summary']}\"");
    }
};

TEST_F(python_shutdown, a_thread_that_is_still_at_work_is_the_cause_of_the_abort)
{
    const auto explains_it = Has("^python-shutdown: .* crashed in serve .*when Python shut down");

    EXPECT_THAT(verdict_of("liblate.so", "threading.Thread(target=late.serve, daemon=True).start();"
                                         "late.await_start()"),
                explains_it);

    // By this name it is PyTorch's, so the thread has no frame of the user's.
    EXPECT_THAT(verdict_of("libtorch_late.so", "late.serve_in_new_thread(); late.await_start()"),
                explains_it);
    EXPECT_THAT(verdict_of("liblate.so", "late.abort()"), Has("^None: "));
}

} // namespace
