// Faults deep inside Eigen's templates. The argument chooses one.
#include <Eigen/Core>
#include <map>
#include <string>

template <class Policy, class Body>
__attribute__((noinline)) void repeat(Policy, int count, Body body)
{
    for (int i = 0; i < count; i++) {
        body(i);
    }
}

double *volatile halo;

__attribute__((noinline)) double relax(const std::string &way)
{
    Eigen::VectorXd x = Eigen::VectorXd::Ones(way == "assert" ? 49 : 50),
                    b = Eigen::VectorXd::Ones(50);
    std::map<std::string, std::string> settings;

    if (way == "throw") {
        b[0] = (double)settings.at("dt").size(); // @frame throw
    }
    repeat(settings, 2, [&](int) {
        Eigen::Map<Eigen::VectorXd> h(halo, 50);
        b = (b.array() * x.array() + 2.0 * b.array().square()).matrix(); // @frame assert
        b += 0.5 * (h.cwiseProduct(b) - x).cwiseAbs();                   // @frame segv
    });
    return b.sum();
}

int main(int, char **argv)
{
    return (int)relax(argv[1]);
}
