#include "process.h"

#include "text.h"

#include <gtest/gtest.h>

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace
{

// No test is near this on a loaded machine; it only turns a hang into a failure.
constexpr std::chrono::seconds time_limit{120};

[[noreturn]] void become(const launch &how, const int (&streams)[3])
{
    const rlim_t stack_size = 8 << 20;
    std::string path = std::string(getenv("PATH")) + ":/usr/sbin:/sbin";
    std::vector<char *> argv;
    rlimit limit{};
    sigset_t none;

    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = 0; fd < 3; fd++) {
        dup2(streams[fd], fd);
    }
    if (how.on_terminal) {
        ioctl(0, TIOCSCTTY, 0);
    }
    for (int signo = 1; signo < NSIG; signo++) {
        signal(signo, SIG_DFL);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    for (auto [resource, soft] : {std::pair{RLIMIT_CORE, rlim_t{0}}, {RLIMIT_STACK, stack_size}}) {
        getrlimit(resource, &limit);
        limit.rlim_cur = soft;
        setrlimit(resource, &limit);
    }

    clearenv();
    for (const auto &setting : strings{"PATH=" + path, "LC_ALL=C", "HOME=" + how.directory,
                                       "UCS_CACHE_DIR=" BUILD_DIR "/test-cache"} +
                                   how.environment) {
        putenv(strdup(setting.c_str()));
    }
    argv.reserve(how.argv.size() + 1);
    for (const auto &argument : how.argv) {
        argv.push_back(const_cast<char *>(argument.c_str()));
    }
    argv.push_back(nullptr);
    if (chdir(how.directory.c_str()) == 0) {
        execvp(argv[0], argv.data());
    }
    perror(argv[0]);
    _exit(127);
}

// Open MPI now and then loses a harmless race: with the agent that it has just forked, or with a
// rank that has ended before it is told that its stdin has.
void drop_launcher_noise(std::string &text)
{
    for (const char *pattern : {"^.*plm:.sh: Warning: setpgid.*\n",
                                "^.*PRTE ERROR: .* is unknown in file iof_hnp\\.c .*\n"}) {
        for (const auto &noise : find_all(text, pattern)) {
            text.erase(text.find(noise), noise.size());
        }
    }
}

} // namespace

std::ostream &operator<<(std::ostream &stream, const outcome &result)
{
    return stream << "\nexit code " << result.exit_code << ", signal " << result.signal
                  << (result.timed_out ? ", timed out" : "") << "\n--- stdout\n"
                  << result.out.substr(0, 8000) << "--- stderr\n"
                  << result.err.substr(0, 8000);
}

process::process(const launch &how) : m_deadline(std::chrono::steady_clock::now() + time_limit)
{
    int theirs[3];
    int ends[2];

    if (how.on_terminal) {
        EXPECT_EQ(0, openpty(&m_outputs[0], &ends[0], nullptr, nullptr, nullptr));
        fcntl(m_outputs[0], F_SETFD, FD_CLOEXEC);
        m_input = fcntl(m_outputs[0], F_DUPFD_CLOEXEC, 0);
        for (int &stream : theirs) {
            stream = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
        }
        close(ends[0]);
    } else {
        for (int fd = 0; fd < 3; fd++) {
            EXPECT_EQ(0, pipe2(ends, O_CLOEXEC));
            theirs[fd] = ends[fd != 0];
            (fd == 0 ? m_input : m_outputs[fd - 1]) = ends[fd == 0];
        }
    }

    m_pid = fork();
    if (m_pid == 0) {
        become(how, theirs);
    }
    for (int stream : theirs) {
        close(stream);
    }
}

process::~process()
{
    if (!m_is_reaped) {
        kill(-m_pid, SIGKILL);
        kill(m_pid, SIGKILL);
        waitpid(m_pid, nullptr, 0);
    }
    for (int fd : {m_input, m_outputs[0], m_outputs[1]}) {
        close(fd);
    }
}

pid_t process::pid() const
{
    return m_pid;
}

const outcome &process::so_far() const
{
    return m_result;
}

void process::send(const std::string &input) const
{
    EXPECT_EQ(static_cast<ssize_t>(input.size()), write(m_input, input.data(), input.size()));
}

// False once both streams have ended, or the time is up.
bool process::read_some()
{
    pollfd streams[] = {{m_outputs[0], POLLIN, 0}, {m_outputs[1], POLLIN, 0}};
    char buffer[65536];

    m_result.timed_out = std::chrono::steady_clock::now() > m_deadline;
    if (m_result.timed_out || (m_outputs[0] < 0 && m_outputs[1] < 0)) {
        return false;
    }
    poll(streams, 2, 1000);
    for (int i = 0; i < 2; i++) {
        if (streams[i].revents == 0) {
            continue;
        }
        ssize_t count = read(m_outputs[i], buffer, sizeof(buffer));
        if (count > 0) {
            (i == 0 ? m_result.out : m_result.err).append(buffer, static_cast<size_t>(count));
        } else {
            close(m_outputs[i]);
            m_outputs[i] = -1;
        }
    }
    return true;
}

std::string process::await(const std::string &pattern)
{
    do {
        strings found = find_all(m_result.out + m_result.err, pattern);
        if (!found.empty()) {
            return found[0];
        }
    } while (read_some());

    ADD_FAILURE() << "never saw: " << pattern << m_result;
    throw std::runtime_error("a child did not get where the test needs it");
}

outcome process::finish()
{
    siginfo_t ended{};
    int status = 0;

    close(m_input);
    m_input = -1;
    while (read_some()) {
    }

    // It may have closed its streams long before it ends.
    while (!m_result.timed_out && waitid(P_PID, m_pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0) {
        usleep(1000);
        read_some();
    }
    kill(-m_pid, SIGKILL);
    waitpid(m_pid, &status, 0);
    m_is_reaped = true;

    drop_launcher_noise(m_result.err);
    EXPECT_FALSE(m_result.timed_out) << m_result;
    m_result.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    m_result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return m_result;
}
