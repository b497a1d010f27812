// Which signals are taken, who else gets them, and how the process ends.
#include "support/fixture.h"

namespace
{

using signals = fixture;

TEST_F(signals, none_installs_nothing)
{
    const strings caught = {"sed", "-n", "s/^SigCgt:\t//p", "/proc/self/status"};
    const std::string bare = run(caught).out;

    EXPECT_NE(bare, run(caught, {preload}).out);
    EXPECT_EQ(bare, run(caught, {preload, "UCS_HANDLE_ERRORS=none"}).out);
    EXPECT_EQ(bare, run(caught, {preload, "UCX_HANDLE_ERRORS="}).out);
}

TEST_F(signals, only_the_configured_ones_are_reported)
{
    const outcome segv = crash("faults/null_write.c", {"UCS_ERROR_SIGNALS=sigusr1"});
    const outcome usr1 = run({"sh", "-c", "kill -USR1 $$"}, {preload, "UCS_ERROR_SIGNALS=sigusr1"});

    EXPECT_EQ(SIGSEGV, segv.signal);
    EXPECT_EQ("", segv.err);
    EXPECT_EQ(SIGUSR1, usr1.signal);
    EXPECT_THAT(usr1.err, HasSubstr("Caught signal 10"));
}

TEST_F(signals, one_that_the_parent_ignored_stays_ignored)
{
    const outcome result =
        run({"sh", "-c", "trap '' FPE; exec env $0 sh -c 'kill -FPE $$; echo alive'", preload});

    EXPECT_EQ("alive\n", result.out);
    EXPECT_EQ("", result.err);
}

TEST_F(signals, the_fatal_one_is_delivered_again_with_its_own_siginfo)
{
    REQUIRE("strace");
    build("faults/malloc_lock_held.c");
    run({"strace", "-etrace=none", "-olog", "-E", preload, "./case"});

    const strings deliveries = find_all(read_file(path("log")), "--- SIGSEGV (.*)");
    ASSERT_EQ(2U, deliveries.size());
    EXPECT_THAT(deliveries[0], HasSubstr("SEGV_MAPERR, si_addr=0x20"));
    EXPECT_EQ(deliveries[0], deliveries[1]);
}

TEST_F(signals, the_jvm_works_whether_it_loads_before_or_after_us)
{
    REQUIRE("java");
    const strings java = {"java", "-Xshare:off", "-Xbatch", "-XX:TieredStopAtLevel=1",
                          victim_path("NullChecks.java")};

    for (const outcome &result : {run(java, {preload}), run(java + strings{library})}) {
        EXPECT_EQ(0, result.exit_code) << result;
        EXPECT_EQ("caught 200\n", result.out);
        EXPECT_EQ("", result.err);
    }
}

TEST_F(signals, a_program_under_valgrind_is_reported_too)
{
    REQUIRE("valgrind");
    build("faults/null_write.c");
    const outcome result = run({"valgrind", "-q", "./case"}, {preload});

    EXPECT_EQ(SIGSEGV, result.signal) << result;
    EXPECT_THAT(frames_in(result.err), Contains(marked("faults/null_write.c", "main"))) << result;
}

class debug_signal : public fixture, public testing::WithParamInterface<bool>
{
};

TEST_P(debug_signal, prints_every_thread_and_the_program_goes_on)
{
    build("waiter.c");
    process waiter(in_directory(GetParam() ? strings{"./case"} : strings{"./case", "no-ptrace"},
                                {preload, "UCX_DEBUG_SIGNO=SIGUSR2", "UCS_REPORT_DIR=out"}));
    waiter.await("ready");

    // Twice, to show that the threads are let go and can be stopped again.
    for (size_t round = 1; round <= 2; round++) {
        ASSERT_TRUE(eventually([&] { return thread_states(waiter.pid()) == "SSSS"; }));
        kill(waiter.pid(), SIGUSR2);
        waiter.await("((progress  (.|\n)*){" + std::to_string(round) + "})");
        waiter.send("echo" + std::to_string(round));
        waiter.await("echo" + std::to_string(round));
    }

    const outcome result = waiter.finish();
    EXPECT_EQ(3, result.exit_code) << result;
    EXPECT_THAT(frames_in(result.err),
                IsSupersetOf({marked("waiter.c", "echo_input"), marked("waiter.c", "worker"),
                              marked("waiter.c", "progress")}));
    EXPECT_EQ(2U, find_all(result.err, "\\] 2 threads").size()) << result;
    EXPECT_EQ("", shell("ls -d out 2>/dev/null || true"));
}

INSTANTIATE_TEST_SUITE_P(, debug_signal, testing::Bool(), [](const auto &allowed) {
    return allowed.param ? "with_ptrace" : "without_ptrace";
});

} // namespace
