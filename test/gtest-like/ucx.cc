// Standing in for the debug part of a real libucs, however that is loaded.
#include "support/fixture.h"

#include <elf.h>

namespace
{

constexpr const char *victim = "api/ucx_user.c";
constexpr const char *lost_endpoint = "3:ep 0x1: error 'Endpoint timeout' on rc_mlx5/mlx5_0:1 will "
                                      "not be handled since no error callback is installed";

struct loading {
    const char *name;
    const char *link_flags;
    const char *mode;
    const char *preloaded_first;
};

constexpr loading loadings[] = {
    {"linked", "-Wl,--no-as-needed -lucs", "linked", ""},
    {"opened_late", "", "local", ""},
    {"first_in_order", "", "linked", "libucs.so.0:"},
    {"opened_with_deepbind", "", "deep", ""},
    {"linked_symbolically", "-Wl,-rpath,$PWD/lib", "local", ""},
};

std::ostream &operator<<(std::ostream &stream, const loading &how)
{
    return stream << how.name;
}

class libucs : public fixture, public testing::WithParamInterface<loading>
{
protected:
    void SetUp() override
    {
        REQUIRE("ucx_info");
        if (GetParam().name == std::string("linked_symbolically")) {
            write_symbolic_libucs();
        }
        build(victim, std::string("-rdynamic -ldl ") + GetParam().link_flags);
    }

    // The real one, with a dynamic tag that it can do without turned into what -Bsymbolic sets.
    void write_symbolic_libucs() const
    {
        const auto bytes_of = [](uint64_t tag) {
            return std::string(reinterpret_cast<char *>(&tag), sizeof(tag));
        };
        std::string image = shell("cat $(gcc -print-file-name=libucs.so.0)");

        image.replace(image.rfind(bytes_of(DT_RELACOUNT)), sizeof(uint64_t), bytes_of(DT_SYMBOLIC));
        write("lib/libucs.so.0", image);
        ASSERT_THAT(shell("readelf -d lib/libucs.so.0"), HasSubstr("SYMBOLIC"));
    }

    outcome drive(const strings &steps, const strings &environment = {}) const
    {
        return run(strings{"./case", GetParam().mode} + steps,
                   strings{std::string("LD_PRELOAD=") + GetParam().preloaded_first + library} +
                       environment);
    }
};

TEST_P(libucs, a_crash_gets_one_report_with_the_latest_messages)
{
    const outcome result = drive(
        {"2:oldest", "2:b", "2:c", "2:d", "3:noise", "2:e", "1:shmget(size=8) failed", "segv"});

    SCOPED_TRACE(result);
    EXPECT_EQ(SIGSEGV, result.signal);
    EXPECT_EQ(1U, count_reports(result.err));
    EXPECT_THAT(frames_in(result.err), Contains(marked(victim, "main")));
    EXPECT_THAT(find_all(result.err, "\\]   [a-z]+: (.*)"),
                ElementsAre("b", "c", "d", "e", "shmget(size=8) failed"));
    EXPECT_THAT(result.err, HasSubstr("usual cause: /dev/shm"));
}

TEST_P(libucs, the_fatal_path_gives_its_message_and_then_one_backtrace)
{
    const outcome result = drive({"fatal"});

    SCOPED_TRACE(result);
    EXPECT_EQ(SIGABRT, result.signal);
    EXPECT_THAT(find_all(result.err, "^.+$").at(0), HasSubstr("ud_ep.c:301  Fatal: UD endpoint"));
    EXPECT_EQ(1U, count_reports(result.err));
    EXPECT_THAT(frames_in(result.err), Contains(marked(victim, "give_up")));
}

TEST_P(libucs, a_lost_endpoint_is_reported_once_and_the_process_goes_on)
{
    const outcome result = drive({lost_endpoint, lost_endpoint}, {"UCS_REPORT_DIR=out"});

    SCOPED_TRACE(result);
    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("", result.out);
    EXPECT_EQ(1U, count_reports(result.err));
    EXPECT_THAT(result.err,
                Has("Network error: Endpoint timeout, transport rc_mlx5, device mlx5_0:1$"));
    EXPECT_EQ(marked(victim, "log_message"), frames_in(result.err).at(0));
    EXPECT_EQ("network", query("out/*", "job['verdict']['kind']"));
}

TEST_P(libucs, the_log_is_as_without_us_and_harmless_lines_get_no_report)
{
    const strings steps = {"1:failed to register address 0x1", "2:unused variable",
                           "3:failed to open CM on component rdmacm", "4:chatter",
                           std::string("F") + (lost_endpoint + 1)};

    for (const std::string level : {"error", "warn", "diag", "info"}) {
        const outcome bare = run(strings{"./case", "local"} + steps, {"UCX_LOG_LEVEL=" + level});
        const outcome result = drive(steps, {"UCX_LOG_LEVEL=" + level});

        EXPECT_THAT(find_all(result.out, "ep.c:1 +(UCX .*)"),
                    AllOf(Not(IsEmpty()), find_all(bare.out, "ep.c:1 +(UCX .*)")));
        EXPECT_EQ("", result.err);
    }
}

TEST_P(libucs, the_trigger_makes_a_level_fatal)
{
    const outcome result = drive({"2:only a warning", "1:an error", "1:never reached"},
                                 {"UCS_LOG_LEVEL_TRIGGER=error", "UCX_LOG_LEVEL_TRIGGER=warn"});

    SCOPED_TRACE(result);
    EXPECT_EQ(SIGABRT, result.signal);
    EXPECT_THAT(result.err, AllOf(Has("ep.c:1 +an error"), Not(HasSubstr("never reached"))));
    EXPECT_EQ(1U, count_reports(result.err));
}

INSTANTIATE_TEST_SUITE_P(, libucs, testing::ValuesIn(loadings), testing::PrintToStringParamName());

using ucx = fixture;

TEST_F(ucx, a_known_fatal_message_comes_with_its_cause_and_remedy)
{
    REQUIRE("ucx_info");
    build(victim, "-ldl");

    EXPECT_THAT(
        run({"./case", "local", "0:Transport retry count exceeded on mlx5_2:1/IB"}, {preload}).err,
        AllOf(HasSubstr("] Usual cause: the peer died"), HasSubstr("] Try: look for a rank")));
}

TEST_F(ucx, the_ucx_conf_beside_a_late_libucs_is_read)
{
    REQUIRE("ucx_info");
    build(victim, "-ldl");
    shell("mkdir -p ucx/lib; cp -L $(gcc -print-file-name=libucs.so.0) ucx/lib");
    write("ucx/etc/ucx/ucx.conf", "UCS_REPORT_DETAIL=full\n");

    EXPECT_THAT(run({"./case", "local", "segv"}, {preload, "LD_LIBRARY_PATH=ucx/lib"}).err,
                HasSubstr("Registers:"));
}

TEST_F(ucx, its_own_tools_work_with_our_table_of_signal_names)
{
    REQUIRE("ucx_info");
    const outcome result = run({"ucx_info", "-c"}, {preload});

    EXPECT_THAT(result.out, AllOf(HasSubstr("UCX_ERROR_SIGNALS=ILL,SEGV,BUS,FPE\n"),
                                  HasSubstr("UCX_LOG_LEVEL=WARN\n")));
    EXPECT_EQ("", result.err);
}

} // namespace
