// Short passes of the checks that can also run for long: the soak, the fuzzers, and the comparison.
#include "support/fixture.h"

namespace
{

class soak : public fixture
{
};

TEST_F(soak, crashes_at_random_moments_are_all_reported)
{
    REQUIRE("setsid", "pgrep");
    EXPECT_EQ("100 reported, 0 hung, 0 wrong-signal, 0 lost-report, 0 left behind\n",
              shell(std::string(SOURCE_DIR "/test/soak.sh ") + library + " 100"));
}

using signal_safety = fixture;

TEST_F(signal_safety, the_check_follows_calls_from_a_handler_and_no_others)
{
    write("bad.c", "#include <stdlib.h>\n"
                   "void *ucsd_startup_load(const char *name, const char *symbol);\n"
                   "static void helper(void) { ucsd_startup_load(0, 0); }\n"
                   "static void handler(int signo) { helper(); }\n"
                   "static void (*table[])(int) = {handler};\n"
                   "static void never_called(void) { system(0); }\n");
    const outcome result =
        run({SOURCE_DIR "/test/check-signal-safety.sh", BUILD_DIR, path("bad.c")});

    EXPECT_EQ(1, result.exit_code) << result;
    EXPECT_THAT(result.out,
                Has("bad.c:handler -> .*bad.c:helper -> ucsd_startup_load -> .*realpath$"));
    EXPECT_THAT(result.out, Not(HasSubstr("system")));
}

class fuzzing : public fixture, public testing::WithParamInterface<const char *>
{
};

TEST_P(fuzzing, a_seeded_pass_finds_nothing)
{
    const char *fuzzer = getenv("UCSD_TEST_FUZZER");

    REQUIRE("gdb", "objcopy", "gfortran");
    if (fuzzer == nullptr) {
        GTEST_SKIP() << "UCSD_TEST_FUZZER does not name a bin/fuzzer that clang has built";
    }

    const outcome result =
        run({SOURCE_DIR "/test/fuzz/run.sh", fuzzer, GetParam(), ".", "-seed=1", "-runs=500"});
    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_THAT(result.err, Has("^Done 500 runs"));
}

INSTANTIATE_TEST_SUITE_P(, fuzzing,
                         testing::Values("options", "conf", "logs", "collector", "records", "cores",
                                         "values", "cache", "instructions", "words"),
                         [](const auto &name) { return name.param; });

class differential : public fixture
{
protected:
    void compare(const std::string &library_path) const
    {
        REQUIRE("llvm-symbolizer", "c++filt");
        if (run({command, "lookup", "-e", library_path, "0"}).err != "") {
            GTEST_SKIP() << "the debug information of " << library_path << " is not installed";
        }

        const outcome result =
            run({"/usr/bin/python3", SOURCE_DIR "/test/differential.py", command, library_path});
        ASSERT_EQ(0, result.exit_code) << result;
        EXPECT_GE(std::stoi(find_all(result.out, "^agree: ([0-9]+)").at(0)), 9990) << result;
    }
};

TEST_F(differential, libc_agrees_with_llvm_symbolizer)
{
    compare("/lib/x86_64-linux-gnu/libc.so.6");
}

TEST_F(differential, libstdcxx_agrees_with_llvm_symbolizer)
{
    compare("/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6");
}

} // namespace
