#include "fixture.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <unistd.h>

namespace fs = std::filesystem;

namespace
{

// Ranks print in any order.
strings sorted_lines(const std::string &text)
{
    std::istringstream stream(text);
    strings lines;

    for (std::string line; std::getline(stream, line);) {
        lines.push_back(line);
    }
    std::sort(lines.begin(), lines.end());
    return lines;
}

int shell_status(const outcome &result)
{
    return result.signal != 0 ? 128 + result.signal : result.exit_code;
}

} // namespace

bool is_installed(const std::string &program)
{
    return process({{"sh", "-c", "command -v \"$0\"", program}, {}, "/"}).finish().exit_code == 0;
}

std::string victim_path(const std::string &name)
{
    return SOURCE_DIR "/test/victims/" + name;
}

std::string marked(const std::string &victim, const std::string &label, const std::string &function)
{
    std::ifstream source(victim_path(victim));
    std::string line;

    for (int number = 1; std::getline(source, line); number++) {
        if (!find_all(line, "@frame( [a-z_0-9]+)* " + label + "( |$)").empty()) {
            return (function.empty() ? label : function) + " " +
                   fs::path(victim).filename().string() + ":" + std::to_string(number);
        }
    }
    throw std::invalid_argument(victim + " has no line marked " + label);
}

bool eventually(const std::function<bool()> &condition)
{
    auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);

    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        usleep(2000);
    }
    return true;
}

std::string thread_states(pid_t pid)
{
    std::error_code ignored;
    std::string states;

    for (const auto &task :
         fs::directory_iterator("/proc/" + std::to_string(pid) + "/task", ignored)) {
        for (const auto &state : find_all(read_file(task.path() / "status"), "^State:\t(.)")) {
            states += state;
        }
    }
    return states;
}

fixture::fixture() : m_directory(fs::canonical(fs::temp_directory_path()) / "ucs-debug-test-XXXXXX")
{
    EXPECT_NE(nullptr, mkdtemp(m_directory.data()));
}

fixture::~fixture()
{
    std::error_code ignored;

    fs::remove_all(m_directory, ignored);
}

launch fixture::in_directory(const strings &argv, const strings &environment) const
{
    return {argv, environment, m_directory};
}

outcome fixture::run(const strings &argv, const strings &environment) const
{
    return process(in_directory(argv, environment)).finish();
}

std::string fixture::shell(const std::string &script, const strings &environment) const
{
    outcome result = run({"sh", "-ec", script}, environment);

    if (result.exit_code != 0) {
        ADD_FAILURE() << script << result;
        throw std::runtime_error("a step of the test failed");
    }
    return result.out;
}

void fixture::build(const std::string &victim, const std::string &flags,
                    const std::string &compiler) const
{
    shell(compiler + " -g -pthread '" + victim_path(victim) + "' " +
          (flags.find("-o ") == std::string::npos ? "-o case " : "") + flags);
}

std::string fixture::client_of(const std::string &package)
{
    return " $(PKG_CONFIG_SYSROOT_DIR=" STAGE_DIR " PKG_CONFIG_PATH=" STAGE_DIR LIB_DIR
           "/pkgconfig "
           "pkg-config --cflags --libs " +
           package + ") -Wl,-rpath," STAGE_DIR LIB_DIR " ";
}

outcome fixture::crash(const std::string &victim, const strings &environment) const
{
    build(victim);
    return run({"./case"}, strings{preload} + environment);
}

outcome fixture::run_job(const strings &argv, const strings &environment) const
{
    return run(argv, environment);
}

std::pair<outcome, outcome> fixture::compare_with_run(const strings &argv, const strings &flags,
                                                      const strings &environment) const
{
    const outcome plain = run_job(argv, environment);
    const outcome wrapped = run_job(strings{command, "run"} + flags + argv, environment);

    SCOPED_TRACE(testing::Message() << "without run:" << plain << "with run:" << wrapped);
    EXPECT_FALSE(plain.timed_out || wrapped.timed_out);
    EXPECT_EQ(shell_status(plain), shell_status(wrapped));
    EXPECT_EQ(sorted_lines(plain.out), sorted_lines(wrapped.out));
    return {plain, wrapped};
}

outcome fixture::expect_unchanged(const strings &argv, const strings &flags,
                                  const strings &environment) const
{
    const auto [plain, wrapped] = compare_with_run(argv, flags, environment);

    EXPECT_EQ(sorted_lines(plain.err), sorted_lines(wrapped.err));
    return plain;
}

outcome fixture::expect_same_ending(const strings &argv, const strings &flags,
                                    const strings &environment) const
{
    const auto [plain, wrapped] = compare_with_run(argv, flags, environment);

    EXPECT_THAT(sorted_lines(wrapped.err), IsSupersetOf(sorted_lines(plain.err))) << wrapped;
    return plain;
}

std::string fixture::path(const std::string &name) const
{
    return m_directory + "/" + name;
}

void fixture::write(const std::string &name, const std::string &content, bool is_executable) const
{
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name)) << content;
    fs::permissions(path(name), static_cast<fs::perms>(is_executable ? 0755 : 0644));
}

std::string fixture::query(const std::string &file, const std::string &expression) const
{
    std::string script = "import glob, json, jsonschema, sys\n"
                         "[name] = glob.glob(sys.argv[1])\n"
                         "job = json.load(open(name))\n"
                         "jsonschema.validate(job, json.load(open(sys.argv[2])))\n"
                         "print(" +
                         expression + ", end='')";
    outcome result =
        run({"/usr/bin/python3", "-c", script, file, SOURCE_DIR "/docs/record.schema.json"},
            {"LC_ALL=C.UTF-8"});

    EXPECT_EQ(0, result.exit_code) << result;
    return result.out;
}
