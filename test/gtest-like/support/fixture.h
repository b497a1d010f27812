// What every test gets: a fresh directory, the installed product, and victims to build in it.
#pragma once

#include "process.h"
#include "text.h"

#include <csignal>
#include <functional>

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

// `make check` installs the product under STAGE_DIR, and the tests use that copy.
constexpr const char *command = STAGE_DIR BIN_DIR "/ucs-debug";
constexpr const char *library = STAGE_DIR LIB_DIR "/libucs-debug.so";
constexpr const char *preload = "LD_PRELOAD=" STAGE_DIR LIB_DIR "/libucs-debug.so";

// For a user's machine that lacks something. In CI every skip is a failure.
#define REQUIRE(...)                                                                               \
    for (const std::string &program : strings{__VA_ARGS__})                                        \
        if (!is_installed(program))                                                                \
    GTEST_SKIP() << program << " is not installed"

bool is_installed(const std::string &program);
std::string victim_path(const std::string &name);

// "function file:line" for the line of a victim that is marked "@frame label".
std::string marked(const std::string &victim, const std::string &label,
                   const std::string &function = "");

// Poll for a state that gives no event, such as another process's. False if it never comes.
bool eventually(const std::function<bool()> &condition);

// The letter of each thread's state, as in ps.
std::string thread_states(pid_t pid);

class fixture : public testing::Test
{
protected:
    fixture();
    ~fixture() override;

    launch in_directory(const strings &argv, const strings &environment = {}) const;
    outcome run(const strings &argv, const strings &environment = {}) const;

    // Run a shell command that must succeed, and return its output.
    std::string shell(const std::string &script, const strings &environment = {}) const;

    // Compile a victim into ./case, or wherever a later -o in @a flags says.
    void build(const std::string &victim, const std::string &flags = "",
               const std::string &compiler = "gcc") const;

    // The flags for a client of an installed library, from pkg-config.
    static std::string client_of(const std::string &package);

    // Build and run a victim with the library preloaded.
    outcome crash(const std::string &victim, const strings &environment = {}) const;

    // The differential test: run @a argv without and with `ucs-debug run FLAGS`, and require the
    // same status and the same output. Returns the plain outcome, to check that it is the right
    // one.
    outcome expect_unchanged(const strings &argv, const strings &flags = {},
                             const strings &environment = {}) const;

    // The same for a program that fails, so that its stderr may gain our report.
    outcome expect_same_ending(const strings &argv, const strings &flags = {},
                               const strings &environment = {}) const;

    // Where those two run a command.
    virtual outcome run_job(const strings &argv, const strings &environment) const;

    std::string path(const std::string &name) const;
    void write(const std::string &name, const std::string &content,
               bool is_executable = false) const;

    // Evaluate a Python expression on `job`, a JSON file that must satisfy the schema.
    std::string query(const std::string &file, const std::string &expression) const;

private:
    std::pair<outcome, outcome> compare_with_run(const strings &argv, const strings &flags,
                                                 const strings &environment) const;

    std::string m_directory;
};
