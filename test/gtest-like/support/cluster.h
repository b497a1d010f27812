// Three nodes in namespaces, and the MPIs to run on them.
#pragma once

#include "fixture.h"

struct mpi {
    std::string name;
    std::string prefix, suffix; // around "mpicc" and "mpirun"
    strings options;            // that make it use UCX over TCP
    std::string hosts_flag;

    std::string tool(const std::string &tool_name) const;
    bool is_hydra() const;
};

std::ostream &operator<<(std::ostream &stream, const mpi &implementation);

// Debian's two, and the Open MPI whose prefix is in UCSD_TEST_OPEN_MPI, if that is set.
std::vector<mpi> all_mpis();

class cluster : public fixture, public testing::WithParamInterface<mpi>
{
protected:
    void SetUp() override;
    void TearDown() override;

    void build_mpi(const std::string &victim, const std::string &flags = "") const;

    // The launcher, set to spread @a ranks over @a hosts, a list such as "n1:2,n2:2".
    static strings mpirun(int ranks, const std::string &hosts);

    launch on_head(const strings &argv, const strings &environment = {}) const;
    outcome run_on_head(const strings &argv, const strings &environment = {}) const;
    outcome run_on_node(const std::string &node, const std::string &script) const;

private:
    bool m_is_up = false;
};

#define FOR_EACH_MPI(suite)                                                                        \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(all_mpis()),                               \
                             testing::PrintToStringParamName())
