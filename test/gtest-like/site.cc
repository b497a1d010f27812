// What a site installs around the command: help, manual pages, completion and the module file.
#include "support/fixture.h"

namespace
{

class site : public fixture
{
protected:
    std::string installed(const std::string &name) const
    {
        return find_all(shell("find " STAGE_DIR " -path '*/" + name + "'"), "^.+$").at(0);
    }

    // What Tab offers at the end of a line that has these words.
    strings complete(const strings &words) const
    {
        return find_all(run(strings{"bash", "-c",
                                    "source " + installed("completions/ucs-debug") +
                                        "; COMP_WORDS=(\"$0\" \"$@\"); COMP_CWORD=$#; _ucs_debug; "
                                        "printf '%s\\n' \"${COMPREPLY[@]}\"",
                                    command} +
                            words)
                            .out,
                        "^.+$");
    }
};

TEST_F(site, every_subcommand_has_help_and_a_manual_page_with_examples)
{
    REQUIRE("groff");
    const strings names = find_all(run({command, "--help"}).out, "^  ([a-z]+) ");

    EXPECT_EQ(7U, names.size());
    for (const auto &name : names) {
        const std::string help = run({command, name, "--help"}).out;
        const outcome page = run({"groff", "-man", "-Tascii", "-P-cbou", "-rLL=999n", "-ww",
                                  installed("ucs-debug-" + name + ".1")});

        EXPECT_THAT(help, Has("^Examples:\n.*ucs-debug " + name));
        EXPECT_THAT(page.out, Has("^EXAMPLES\n.*ucs-debug " + name));
        EXPECT_EQ("", page.err);
        for (const auto &flag : find_all(help, "--[a-z-]+")) {
            EXPECT_THAT(page.out, HasSubstr(flag));
        }
    }
}

TEST_F(site, bash_completes_subcommands_flags_values_and_the_command_to_run)
{
    EXPECT_THAT(complete({"s"}), ElementsAre("stacks", "symbolize"));
    EXPECT_THAT(complete({"run", "--h"}),
                ElementsAre("--help", "--handle-errors", "--hold-timeout", "--hang-timeout"));
    EXPECT_THAT(complete({"lookup", "--e"}), ElementsAre("--exe"));
    EXPECT_THAT(complete({"report", "--format", ""}), ElementsAre("text", "json", "dot", "html"));
    EXPECT_THAT(complete({"run", "--on-hang", "=", "a"}), ElementsAre("abort"));
    EXPECT_THAT(complete({"run", "--on-hang", "abort", "printen"}), Contains("printenv"));
    EXPECT_THAT(complete({"run", "mpirun", "--h"}), IsEmpty());
    EXPECT_THAT(complete({"report", "--format", "json", ""}), IsEmpty())
        << "bash then offers files";
}

TEST_F(site, the_module_file_finds_a_moved_installation_through_a_link)
{
    const std::string modulecmd = "/usr/lib/x86_64-linux-gnu/modulecmd.tcl";

    REQUIRE(modulecmd);
    build("faults/null_write.c");
    shell("cp -a " STAGE_DIR " moved; mkdir -p modules/ucs-debug; "
          "ln -s $(find $PWD/moved -path '*/modulefiles/*') modules/ucs-debug/1.0");
    const outcome result =
        run({"sh", "-c",
             "eval \"$(" + modulecmd +
                 " sh load ucs-debug)\"; command -v "
                 "ucs-debug; pkg-config --modversion ucs-debug; ucs-debug run ./case"},
            {"MODULEPATH=" + path("modules")});

    EXPECT_THAT(result.out, Has("^" + path("moved") + BIN_DIR "/ucs-debug\n[0-9.]+$")) << result;
    EXPECT_THAT(frames_in(result.err), Contains(marked("faults/null_write.c", "main")));
}

} // namespace
