// Options: their sources, their order, and values as people type them.
#include "support/fixture.h"

#include <unistd.h>

namespace
{

class config : public fixture
{
protected:
    std::string value_of(const std::string &name, const strings &environment = {})
    {
        outcome result = run({command, "config"}, environment);

        EXPECT_EQ(0, result.exit_code);
        m_warnings = find_all(result.err, "^.+$");
        return find_all(result.out, "^UCS_" + name + "=(.*[^ ]|) +\\((default|from)").at(0);
    }

    strings m_warnings;
};

TEST_F(config, values_work_in_any_case_and_with_stray_spaces)
{
    const char *const cases[][3] = {{"HANDLE_ERRORS", " Freeze , BT\r", "bt,freeze"},
                                    {"HANDLE_ERRORS", "", "none"},
                                    {"ERROR_SIGNALS", "sigsegv, 6,Bus,", "ABRT,BUS,SEGV"},
                                    {"DEBUG_SIGNO", " usr2 ", "USR2"},
                                    {"DEBUG_SIGNO", "SIGRTMIN+1", "35"},
                                    {"DEBUG_SIGNO", "SIGNAL0", "0"},
                                    {"FREEZE_TIMEOUT", "1.5 H", "90m"},
                                    {"FREEZE_TIMEOUT", "INF", "inf"},
                                    {"REPORT_TIMEOUT", "45", "45s"},
                                    {"REPORT_TIMEOUT", ".25s", "250ms"},
                                    {"HANG_TIMEOUT", "", "auto"},
                                    {"HANG_TIMEOUT", " Auto\r", "auto"},
                                    {"HANG_TIMEOUT", "OFF", "off"},
                                    {"HANG_TIMEOUT", "600", "10m"},
                                    {"REPORT_DETAIL", "FULL ", "full"},
                                    {"REPORT_DETAIL", "", "normal"},
                                    {"FREEZE_RANKS", "0-3, 8", "0-3, 8"},
                                    {"LOG_LEVEL_TRIGGER", "Error", "error"}};

    for (const auto &[name, typed, meant] : cases) {
        EXPECT_EQ(meant, value_of(name, {std::string("UCS_") + name + "=" + typed})) << name;
        EXPECT_THAT(m_warnings, IsEmpty());
    }
}

TEST_F(config, a_bad_value_gets_one_warning_and_the_default)
{
    const std::string cases[][4] = {{"HANDLE_ERRORS", "bt,frieze", "bt", "freeze"},
                                    {"ERROR_SIGNALS", "KILL", "ILL,ABRT,BUS,FPE,SEGV", "SEGV"},
                                    {"DEBUG_SIGNO", "99", "0", "USR2"},
                                    {"REPORT_TIMEOUT", "-3s", "30s", "5m"},
                                    {"REPORT_TIMEOUT", "99999999999999999999d", "30s", "5m"},
                                    {"REPORT_TIMEOUT", "auto", "30s", "5m"},
                                    {"HANG_TIMEOUT", "soon", "auto", "auto or off"},
                                    {"FREEZE_RANKS", "3-1", "all", "0-3,8"},
                                    {"SYMBOLIZER", "llvm", "auto", "auto, dw or bfd"},
                                    {"GDB_COMMAND", std::string(2000, 'g'), "gdb -quiet", "1022"}};

    for (const auto &[name, typed, kept, accepted] : cases) {
        EXPECT_EQ(kept,
                  value_of(name, {std::string("UCS_").append(name).append("=").append(typed)}));
        EXPECT_THAT(m_warnings,
                    ElementsAre(AllOf(HasSubstr("UCS_" + name), HasSubstr(typed.substr(0, 20)),
                                      HasSubstr(accepted))));
    }
}

TEST_F(config, a_bad_value_never_stops_a_job_and_is_told_once)
{
    for (const outcome &result : {run({"/bin/echo", "ran"}, {preload, "UCS_REPORT_DETAIL=loud"}),
                                  run({command, "run", "sh", "-c", "/bin/true; /bin/echo ran"},
                                      {"UCS_REPORT_DETAIL=loud"})}) {
        EXPECT_EQ("ran\n", result.out);
        EXPECT_EQ(1U, find_all(result.err, "loud").size()) << result;
    }
}

TEST_F(config, wrong_usage_exits_with_2)
{
    for (const strings &arguments : {strings{},
                                     {"frobnicate"},
                                     {"run"},
                                     {"run", "--report-timeout", "soon", "true"},
                                     {"run", "--nonsense", "true"},
                                     {"run", "--report-dir"},
                                     {"config", "extra"},
                                     {"lookup", "0x10"},
                                     {"lookup", "-e", "/bin/true", "zz"},
                                     {"stacks"},
                                     {"stacks", "abc"},
                                     {"stacks", "--format", "xml", "1"}}) {
        const outcome result = run(strings{command} + arguments);
        EXPECT_EQ(2, result.exit_code) << testing::PrintToString(arguments);
        EXPECT_NE("", result.err);
        EXPECT_EQ("", result.out);
    }
}

TEST_F(config, later_sources_win)
{
    strings environment = {"HOME=" + path("home"), "UCX_CONFIG_DIR=" + path("custom")};

    for (const std::string place : {"home", "custom", "."}) {
        write(place + "/ucx.conf", "UCX_GDB_COMMAND=from " + place + "\n");
        EXPECT_EQ("from " + place, value_of("GDB_COMMAND", environment));
    }
    for (const std::string prefix : {"UCX", "UCS"}) {
        environment.push_back(std::string(prefix).append("_GDB_COMMAND=").append(prefix));
        EXPECT_EQ(prefix, value_of("GDB_COMMAND", environment));
        EXPECT_THAT(run({command, "config"}, environment).out,
                    HasSubstr("(from " + prefix + "_GDB_COMMAND in the environment)"));
    }
    EXPECT_EQ("30s", value_of("REPORT_TIMEOUT", {"UCX_REPORT_TIMEOUT=1s"}))
        << "UCX has no such option";
}

TEST_F(config, ucx_conf_works_as_editors_save_it)
{
    write("ucx.conf", "\xef\xbb\xbfUCX_HANDLE_ERRORS = bt,freeze ; why\r\n"
                      "# UCX_DEBUG_SIGNO=HUP\r\n\r\n"
                      "[Fast CPUs]\r\nCPU model=Other*\r\nUCX_DEBUG_SIGNO=USR1\r\n"
                      "[all]\r\nUCX_TLS=tcp\r\nnonsense\r\n"
                      "  ucs_report_detail=\"Full\"\r\n"
                      "# an old Mac's line\rUCX_GDB_COMMAND=gdb -ex 'echo ; #'");

    EXPECT_EQ("bt,freeze", value_of("HANDLE_ERRORS"));
    EXPECT_EQ("0", value_of("DEBUG_SIGNO"));
    EXPECT_EQ("full", value_of("REPORT_DETAIL"));
    EXPECT_EQ("gdb -ex 'echo ; #'", value_of("GDB_COMMAND"));
    EXPECT_THAT(m_warnings, IsEmpty());
}

TEST_F(config, the_library_reads_ucx_conf_too)
{
    write("ucx.conf", "UCX_HANDLE_ERRORS=none\n");
    EXPECT_EQ("", crash("faults/null_write.c").err);
}

TEST_F(config, another_users_file_gives_no_command_and_no_address)
{
    write("ucx.conf",
          "UCX_GDB_COMMAND=evil\nUCX_ERROR_MAIL_TO=evil@example.org\nUCX_DEBUG_SIGNO=USR1\n");
    shell(geteuid() == 0 ? "chown 65534 ucx.conf" : "chmod o+w ucx.conf");

    EXPECT_EQ("gdb -quiet", value_of("GDB_COMMAND"));
    EXPECT_EQ("", value_of("ERROR_MAIL_TO"));
    EXPECT_EQ("USR1", value_of("DEBUG_SIGNO"));
    EXPECT_THAT(m_warnings, ElementsAre(HasSubstr("another user"), HasSubstr("another user")));
}

TEST_F(config, a_ucx_conf_that_is_a_fifo_does_not_hang_the_program)
{
    shell("mkfifo ucx.conf");
    EXPECT_EQ("ran\n", run({"/bin/echo", "ran"}, {preload}).out);
}

TEST_F(config, every_option_is_documented)
{
    const strings names = find_all(run({command, "config"}).out, "^(UCS_[A-Z_]+)=");
    const std::string manual = shell("cat $(find " STAGE_DIR " -name ucs-debug.1)");

    EXPECT_GE(names.size(), 17U);
    for (const auto &name : names) {
        EXPECT_THAT(manual, HasSubstr(name));
        EXPECT_THAT(read_file(SOURCE_DIR "/docs/options.md"), HasSubstr("`" + name + "`"));
    }
}

} // namespace
