// A fault that the program catches before it gives up.
#include "support/cluster.h"

namespace
{

constexpr const char *victim = "signals/caught.c";

class caught_fault : public fixture
{
protected:
    outcome run_with_same_status(const strings &arguments) const
    {
        const outcome plain = run(strings{"./case"} + arguments);
        outcome result = run(strings{"./case"} + arguments, {preload});

        EXPECT_EQ(plain.signal, result.signal) << result;
        EXPECT_EQ(plain.exit_code, result.exit_code) << result;
        return result;
    }

    void expect_the_fault(const strings &arguments) const
    {
        SCOPED_TRACE(testing::PrintToString(arguments));
        const outcome result = run_with_same_status(arguments);

        SCOPED_TRACE(result);
        EXPECT_EQ(1U, count_reports(result.err));
        EXPECT_THAT(result.err, Has("Caught signal 11 .*not mapped to object at address 0x28\\)"));
        EXPECT_THAT(result.err, Has("Probable cause: .*null pointer"));
        EXPECT_THAT(frames_in(result.err),
                    ElementsAre(marked(victim, "store"), marked(victim, "main")));
    }
};

TEST_F(caught_fault, is_reported_however_the_handler_ends_the_process)
{
    build(victim);
    for (const char *deed :
         {"exit", "_exit", "_Exit", "quick_exit", "errx", "abort", "term", "trap",
          "abort_into_handler", "raise", "kill", "pthread_kill", "restore"}) {
        for (const char *manner : {"plain", "nodefer", "thread"}) {
            expect_the_fault({deed, manner});
        }
    }
    expect_the_fault({"nothing", "once"});
    expect_the_fault({"crash", "nodefer"});
    expect_the_fault({"raise", "many"});
}

TEST_F(caught_fault, is_reported_when_the_handler_has_been_unloaded)
{
    write("plugin.c",
          "#include <signal.h>\nstatic void handle(int signo) {}\n"
          "__attribute__((constructor)) void start(void) { signal(SIGSEGV, handle); }\n");
    write("case.c", "#include <dlfcn.h>\nint *volatile table;\n"
                    "int main(void) { dlclose(dlopen(\"./plugin.so\", RTLD_NOW)); *table = 1; }\n");
    shell("gcc -shared -fPIC plugin.c -o plugin.so && gcc -g case.c -o case");
    const outcome result = run_with_same_status({});

    EXPECT_THAT(result.err, AllOf(HasSubstr("`table` is null"), Has("#0 main .*case.c:3")));
}

TEST_F(caught_fault, needs_no_room_for_a_second_signal_on_a_small_stack)
{
    build(victim, "-Wl,-z,now");
    for (const char *deed : {"_exit", "abort", "raise"}) {
        expect_the_fault({deed, "small,nodefer"});
    }
}

TEST_F(caught_fault, is_never_reported_once_the_handler_has_recovered)
{
    build(victim);
    for (const char *deed : {"return", "longjmp", "longjmp_then_term", "fork"}) {
        const outcome result = run_with_same_status({deed, "recovers"});

        EXPECT_GE(result.exit_code, 4) << deed;
        EXPECT_EQ("", result.err) << deed;
    }
    EXPECT_EQ("", run_with_same_status({"exit_0", "plain"}).err);
    EXPECT_EQ("", run_with_same_status({"_exit", "child"}).err);

    const outcome aborted = run_with_same_status({"return_then_abort", "recovers"});
    EXPECT_THAT(aborted.err, AllOf(HasSubstr("Caught signal 6"), Not(HasSubstr("signal 11"))));
    EXPECT_THAT(frames_in(aborted.err), Contains(marked(victim, "later", "main")));
}

TEST_F(caught_fault, is_found_behind_the_faulthandler_of_python)
{
    REQUIRE("/usr/bin/python3");
    const outcome result =
        run({"/usr/bin/python3", "-Xfaulthandler", "-c", "import ctypes; ctypes.string_at(40)"},
            {preload});

    SCOPED_TRACE(result);
    EXPECT_EQ(SIGSEGV, result.signal);
    EXPECT_THAT(result.err, AllOf(HasSubstr("Fatal Python error: Segmentation fault"),
                                  Has("Caught signal 11 .* at address 0x")));
}

class caught_in_job : public cluster
{
};

TEST_P(caught_in_job, the_verdict_is_about_the_fault)
{
    build_mpi(victim, "-DWITH_MPI");
    for (const std::string deed : {"MPI_Abort", "_exit", "exit_0"}) {
        const outcome result =
            run_on_head(under_run(mpirun(2, "n1:2") + strings{"./case", deed, "plain"}));

        SCOPED_TRACE(testing::Message() << deed << result);
        EXPECT_EQ("crash 1 null-pointer", verdict_in("out/job.json"));
        EXPECT_THAT(query("out/job.json", "job['verdict']['summary']"),
                    HasSubstr(marked(victim, "store").substr(strlen("store "))));
        if (deed == "MPI_Abort") {
            EXPECT_EQ(59, result.exit_code);
        }
        shell("rm -r out");
    }
}

FOR_EACH_MPI(caught_in_job);

} // namespace
