// A child process under a deadline, with its output captured.
#pragma once

#include <chrono>
#include <ostream>
#include <string>
#include <vector>

using strings = std::vector<std::string>;

struct outcome {
    int exit_code = -1; // if it exited
    int signal = 0;     // if a signal ended it
    bool timed_out = false;
    std::string out, err;
};

std::ostream &operator<<(std::ostream &stream, const outcome &result);

struct launch {
    strings argv;
    strings environment; // added to a minimal one
    std::string directory;
    bool on_terminal = false; // all three streams; its output is then all in `out`
};

class process
{
public:
    explicit process(const launch &how);
    process(const process &) = delete;
    process &operator=(const process &) = delete;
    ~process(); // kills its process group

    pid_t pid() const;
    void send(const std::string &input) const;

    // Read until stdout and stderr together match. Returns the first group, or fails the test.
    std::string await(const std::string &pattern);

    // Close its input and wait for it to end.
    outcome finish();

    const outcome &so_far() const;

private:
    bool read_some();

    pid_t m_pid = -1;
    bool m_is_reaped = false;
    int m_input = -1;
    int m_outputs[2] = {-1, -1};
    std::chrono::steady_clock::time_point m_deadline;
    outcome m_result;
};

inline strings operator+(strings left, const strings &right)
{
    left.insert(left.end(), right.begin(), right.end());
    return left;
}
