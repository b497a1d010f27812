// The values of variables, and the causes that use them.
#include "support/fixture.h"

namespace
{

class values : public fixture
{
protected:
    std::string report_of(const std::string &fault, const strings &environment = {}) const
    {
        return run({"./case", fault}, strings{preload} + environment).err;
    }

    std::string cause_of(const std::string &fault) const
    {
        const std::string report = report_of(fault);
        const strings causes = find_all(report, "Probable cause: (.*)");

        return causes.empty() ? report : causes[0];
    }

    static strings variables_in(const std::string &report)
    {
        return find_all(report, "\\] {8}([^ |]+ = .*)");
    }
};

TEST_F(values, each_kind_of_c_variable_is_shown_and_none_before_its_declaration)
{
    build("values/kinds.c");
    const strings shown = variables_in(report_of("null", {"UCS_REPORT_DETAIL=full"}));

    EXPECT_THAT(shown, IsSupersetOf(
                           {"index = 2", "flux = 0.25", "label = \"north\\x0a\"", "weather = STORM",
                            "is_wet = true", "ratio = 0.1", "broken = NaN (!)", "letter = 120 'x'",
                            "corners = array of 2 by 2 {1, 2, 3, -4}", "cell_count = 12"}));
    EXPECT_THAT(shown, Contains(Has("^patch = 0x[0-9a-f]+ -> \\{size = 0, level = 5, shift = -2, "
                                    "density = 0x0 \\(null\\)")));
    EXPECT_THAT(shown, Not(Contains(Has("^later"))));
    EXPECT_THAT(variables_in(report_of("null")),
                AllOf(Contains("flux = 0.25"), Not(Contains(Has("^weather")))));
}

TEST_F(values, optimized_code_has_them_in_every_form_of_debug_information)
{
    REQUIRE("clang");
    for (const char *compiler : {"gcc", "clang"}) {
        for (const char *flags : {"-O2 -gdwarf-4", "-O3 -gdwarf-5 -gz", "-O2 -gsplit-dwarf"}) {
            shell(std::string(compiler) + " -g " + flags + " -c '" + victim_path("values/kinds.c") +
                  "' && " + compiler + " " + flags + " kinds.o -o case");
            const std::string report = report_of("null");

            EXPECT_THAT(variables_in(report), IsSupersetOf({"index = 2", "flux = 0.25"}))
                << compiler << flags << report;
            EXPECT_THAT(report, HasSubstr("`patch->density` is null")) << compiler << flags;
        }
    }
}

TEST_F(values, a_fault_names_its_pointer_its_index_or_its_divisor)
{
    for (const char *flags : {"-O0", "-O2"}) {
        build("values/kinds.c", flags);
        EXPECT_THAT(cause_of("index"), Has("`patch->density\\[index\\]` the index is 100000, 773 "
                                           "KiB past the end of a block of 8 KiB"));
        EXPECT_THAT(cause_of("wild"), HasSubstr("`patch->density` points to 0xdeadbeefdeadbee0"));
        EXPECT_THAT(cause_of("wrap"), HasSubstr("the index is -65536, having wrapped"));
        EXPECT_THAT(cause_of("overrun"), Has("^write just past the end of a block of 8 KiB"));
        EXPECT_EQ("integer division by zero: `patch->size` is 0", cause_of("divide"));
    }
}

TEST_F(values, cxx_has_its_containers_and_the_message_of_its_exception)
{
    build("values/kinds.cc", "-O2", "g++");
    const std::string report = report_of("at");

    EXPECT_THAT(report,
                HasSubstr("in `m_spin[site]` the index is 1099511627776, and `m_spin` has size 2"));
    EXPECT_THAT(variables_in(report),
                IsSupersetOf({"name = \"at\"", "m_spin = vector of size 2 {0.5, 1.5}"}));
    EXPECT_THAT(cause_of("throw"), Has("type bad_mesh .*says \"cell 7 is inverted\"$"));
}

TEST_F(values, fortran_arrays_have_their_bounds_and_their_state)
{
    REQUIRE("gfortran");
    build("values/kinds.f90", "", "gfortran");
    const std::string report = report_of("null");

    EXPECT_THAT(report, HasSubstr("null pointer: `edge%flux` is not associated"));
    EXPECT_THAT(
        variables_in(report),
        IsSupersetOf({"depth = array(0:2, 1:2) {2.5, 2.5, 2.5, 2.5, 2.5, 2.5}", "name = \"north\"",
                      "edge = {width = 8, flux = <not associated>}", "is_wet = .true."}));
    EXPECT_THAT(cause_of("index"),
                HasSubstr("the index is 2000000000, and `melt` has bounds (-1:10)"));
}

TEST_F(values, the_verdict_and_the_record_have_them_unless_they_are_turned_off)
{
    build("values/kinds.c", "-O2");
    EXPECT_THAT(run({command, "run", "--report-dir", "on", "./case", "null"}).err,
                Has("^ +fill\\(patch = .*index = 2, flux = 0.25, label = \"north"));
    EXPECT_EQ("True", query("on/job.json",
                            "{'name': 'flux', 'value': '0.25', 'argument': True, 'on_line': True} "
                            "in job['processes'][0]['stacks'][0]['frames'][0]['variables']"));

    const outcome off = run({command, "run", "--report-dir", "off", "--report-variables", "off",
                             "--report-detail", "full", "./case", "null"});
    EXPECT_THAT(off.err + shell("cat off/*.json off/job.txt"),
                AllOf(HasSubstr("null pointer"), Not(Has("flux = |\"variables\"|is null"))));
}

class values_beside_gdb : public fixture, public testing::WithParamInterface<strings>
{
};

TEST_P(values_beside_gdb, none_differs_and_few_are_missing)
{
    REQUIRE("gdb", GetParam()[1]);
    const outcome result =
        run(strings{"/usr/bin/python3", SOURCE_DIR "/test/value_differential.py", library} +
            GetParam());
    const auto count = [&](const std::string &name) {
        return std::stoi(find_all(result.out, "^" + name + ": ([0-9]+)").at(0));
    };

    ASSERT_EQ(0, result.exit_code) << result;
    EXPECT_GE(count("variables"), 400) << result;
    EXPECT_EQ(0, count("different")) << result;
    EXPECT_GE(count("equal"), 19 * count("only gdb's")) << result;
}

INSTANTIATE_TEST_SUITE_P(, values_beside_gdb,
                         testing::Values(strings{"c", "gcc"}, strings{"c", "clang"},
                                         strings{"cc", "g++"}, strings{"cc", "clang++"},
                                         strings{"f90", "gfortran"}),
                         [](const auto &each) {
                             return each.param[0] + "_" + find_all(each.param[1], "[a-z]+")[0];
                         });

} // namespace
