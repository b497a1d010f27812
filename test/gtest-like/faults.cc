// One test for each file in victims/faults; victims/README.md explains their directives.
#include "support/fixture.h"

#include <filesystem>
#include <map>
#include <sys/utsname.h>

namespace
{

namespace fs = std::filesystem;

strings list_faults()
{
    strings names;

    for (const auto &file : fs::directory_iterator(victim_path("faults"))) {
        if (file.path().extension() != ".h") {
            names.push_back(file.path().filename());
        }
    }
    std::sort(names.begin(), names.end());
    return names;
}

class fault : public fixture, public testing::WithParamInterface<std::string>
{
protected:
    static std::string victim()
    {
        return "faults/" + GetParam();
    }

    static strings directives(const std::string &name)
    {
        const std::string source = read_file(victim_path(victim()));
        utsname system{};

        uname(&system);
        return find_all(source, "^ *[*!] @" + name + " (.*)") +
               find_all(source, "^ *[*!] @" + std::string(system.machine) + " " + name + " (.*)");
    }

    static std::string pattern_of(const std::string &word)
    {
        std::string label = word.substr(word[0] == '~');
        strings spelled = directives("name " + label);
        std::string name = spelled.empty() ? label : spelled[0];

        return "^" + (word[0] == '~' ? name + "( |$)" : marked(victim(), label, name) + "$");
    }

    static bool shows_in_order(const strings &frames, const std::string &expected)
    {
        auto next = frames.begin();

        for (const auto &word : find_all(expected, "[^ ]+")) {
            next = std::find_if(next, frames.end(), testing::Matches(Has(pattern_of(word))));
            if (next++ == frames.end()) {
                return false;
            }
        }
        return true;
    }
};

TEST_P(fault, ends_and_is_reported_as_its_header_says)
{
    const std::map<int, std::string> signals = {{SIGSEGV, "SIGSEGV"}, {SIGABRT, "SIGABRT"},
                                                {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
                                                {SIGILL, "SIGILL"},   {SIGHUP, "SIGHUP"}};

    for (const auto &needed : directives("needs") + directives("build (gfortran|g\\+\\+)")) {
        REQUIRE(needed);
    }
    for (const auto &step : directives("build")) {
        shell(step, {"SRC=" + victim_path(victim())});
    }

    const outcome result = run({"./case"}, strings{preload} + directives("env"));
    SCOPED_TRACE(result);
    EXPECT_THAT(find_all(directives("end").at(0), "SIG[A-Z]+|exit [0-9]+"),
                Contains(signals.count(result.signal)
                             ? signals.at(result.signal)
                             : "exit " + std::to_string(result.exit_code)));

    const strings traces = directives("frames");
    if (!traces.empty()) {
        EXPECT_EQ(1U, count_reports(result.err));
        EXPECT_EQ(1, std::count_if(traces.begin(), traces.end(), [&](const std::string &expected) {
                      return shows_in_order(frames_in(result.err), expected);
                  }));
        EXPECT_THAT(result.err,
                    Not(Has("#[0-9]+ .*(ucsd_|libucs-debug|src/(signal|preload|debug)/)")));
    }
    for (const auto &pattern : directives("stderr")) {
        EXPECT_TRUE(pattern == "empty" ? result.err.empty()
                                       : !find_all(result.err, pattern).empty())
            << pattern;
    }
    for (const auto &pattern : directives("absent")) {
        EXPECT_THAT(result.err, Not(Has(pattern)));
    }
    for (const auto &directory : directives("creates")) {
        EXPECT_FALSE(fs::is_empty(path(directory)));
    }
}

INSTANTIATE_TEST_SUITE_P(, fault, testing::ValuesIn(list_faults()),
                         [](const auto &file) { return fs::path(file.param).stem().string(); });

} // namespace
