// A program that looks at its signals sees what it would see without us.
#include "support/fixture.h"

#include <cstring>
#include <gnu/libc-version.h>
#include <pwd.h>
#include <unistd.h>

namespace
{

class invisible_signals : public fixture
{
protected:
    void build_pager(const std::string &library_flags = "") const
    {
        build("signals/pager.c", "-DLIBRARY -shared -fPIC -o libpager.so -ldl " + library_flags);
        build("signals/pager.c", "./libpager.so -ldl");
    }
};

TEST_F(invisible_signals, every_way_to_set_and_ask_gives_the_same_answers)
{
    build("signals/queries.c");
    const outcome plain = run({"./case"});
    const outcome preloaded = run({"./case"}, {preload});

    EXPECT_THAT(plain.out, AllOf(Has("^second exec 8: ignore"), Not(HasSubstr("stranger"))));
    EXPECT_EQ(plain.out, preloaded.out);
    EXPECT_EQ(0, preloaded.exit_code);
    EXPECT_EQ("", preloaded.err);
}

TEST_F(invisible_signals, an_earlier_handler_is_restored_and_chained_on_a_small_stack)
{
    build_pager();
    for (const char *mode : {"untouched", "restore", "chain", "chain_behind_our_back"}) {
        EXPECT_EQ("ok\n", expect_unchanged({"./case", mode}).out) << mode;
    }
}

TEST_F(invisible_signals, a_deeply_bound_libucs_takes_neither_handler_nor_stack)
{
    REQUIRE("ucx_info");
    shell(
        "mkdir own; echo 'int own;' | gcc -xc - -shared -o own/libown.so -Wl,--no-as-needed -lucs");

    for (const std::string tag : {"--enable-new-dtags", "--disable-new-dtags"}) {
        build_pager("-Wl," + tag + ",-rpath,$PWD/own");
        for (const char *name : {"libucs.so.0", "libown.so", "own/libown.so"}) {
            const outcome result = run({"./case", "open", name}, {preload});

            EXPECT_EQ("ok\n", result.out) << tag << " " << name << result;
            EXPECT_EQ("", result.err);
        }
    }
}

TEST_F(invisible_signals, errno_and_dlerror_survive_our_start_and_our_calls)
{
    if (strverscmp(gnu_get_libc_version(), "2.34") < 0) {
        GTEST_SKIP() << "this glibc gives no way to keep the message of dlerror()";
    }
    build("signals/pending_error.c", "-DLIBRARY -shared -fPIC -o libearly.so -ldl");
    build("signals/pending_error.c", "-Wl,--no-as-needed ./libearly.so -ldl");

    EXPECT_EQ(6U, find_all(expect_unchanged({"./case"}).out, "absent.so").size());
}

TEST_F(invisible_signals, python_saves_and_restores_a_handler)
{
    REQUIRE("/usr/bin/python3");
    const outcome plain = expect_unchanged(
        {"/usr/bin/python3", "-c",
         "import signal as s; s.signal(6, s.signal(6, s.SIG_IGN)); print(repr(s.getsignal(11)))"});

    EXPECT_THAT(plain.out, HasSubstr("SIG_DFL"));
}

TEST_F(invisible_signals, rust_reports_its_own_stack_overflow)
{
    REQUIRE("rustc");

    // rustup keeps its compilers in the real home directory.
    shell("rustc -g -o case " + victim_path("signals/overflow.rs"),
          {std::string("HOME=") + getpwuid(getuid())->pw_dir});
    const outcome result = run({"./case"}, {preload});

    SCOPED_TRACE(result);
    EXPECT_EQ(SIGABRT, result.signal);
    EXPECT_THAT(result.err,
                AllOf(HasSubstr("has overflowed its stack"), HasSubstr("Caught signal 11")));
}

TEST_F(invisible_signals, go_reports_a_fault_in_c_itself)
{
    REQUIRE("go");
    shell("GOCACHE=$PWD/cache CGO_ENABLED=1 CC=gcc go build -o case " +
          victim_path("signals/fault_in_c.go"));
    const outcome result = run({"./case"}, {preload});

    EXPECT_EQ(2, result.exit_code) << result;
    EXPECT_THAT(result.err, AllOf(HasSubstr("[signal SIGSEGV"), Has("^goroutine 1 ")));
}

TEST_F(invisible_signals, alternate_stacks_are_not_resident_under_mlockall)
{
    build("signals/locked.c");
    for (const char *when : {"before", "after"}) {
        const outcome plain = run({"./case", when});
        if (plain.exit_code == 99) {
            GTEST_SKIP() << "this user may not lock that much memory";
        }

        // In KiB a thread. That includes a share of the libraries themselves, which is about 10.
        const outcome result = run({"./case", when}, {preload});
        ASSERT_EQ(0, result.exit_code) << result;
        EXPECT_LT(std::stoi(result.out) - std::stoi(plain.out), 32) << when;
    }
}

TEST_F(invisible_signals, a_program_linked_with_libucs_signal_gets_a_report)
{
    REQUIRE("ucx_info");
    if (shell("gcc -print-file-name=libucs_signal.so")[0] != '/') {
        GTEST_SKIP() << "this UCX has no libucs_signal";
    }

    // That library keeps the program's handler of SIGSEGV out, with or without us.
    build("signals/caught.c", "-Wl,--no-as-needed -lucs_signal");
    const outcome result = run({"./case", "exit", "plain"}, {preload});
    EXPECT_EQ(SIGSEGV, result.signal) << result;
    EXPECT_THAT(frames_in(result.err), Contains(marked("signals/caught.c", "store"))) << result;

    write("own.c", "#include <signal.h>\n#include <unistd.h>\n"
                   "int main(void) { signal(SIGABRT, _exit); raise(SIGABRT); }\n");
    shell("gcc own.c -o own -Wl,--no-as-needed -lucs_signal");
    EXPECT_EQ(SIGABRT, expect_same_ending({"./own"}).exit_code);
}

} // namespace
