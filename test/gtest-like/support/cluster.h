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

    // The same for a victim that is to get through MPI_Finalize on three nodes.
    void build_finalizing(const std::string &victim, const std::string &flags = "") const;

    // The launcher, set to spread @a ranks over @a hosts, a list such as "n1:2,n2:2".
    static strings mpirun(int ranks, const std::string &hosts);

    static strings six_ranks();

    // With its reports in ./out.
    static strings under_run(const strings &argv);

    // Until each of them has printed "WORD RANK".
    static void await_ranks(process &job, const std::string &word, int count);

    // "kind ranks cause"
    std::string verdict_in(const std::string &file) const;

    // A line for each: its ranks, its innermost "function file:line" in a victim, and its top.
    std::string groups_in(const std::string &file) const;

    // Of mpi/crash.c on six ranks, with the line of each of the others.
    void expect_crash_of_rank_4(const outcome &result) const;

    launch on_head(const strings &argv, const strings &environment = {}) const;
    outcome run_on_head(const strings &argv, const strings &environment = {}) const;
    outcome run_job(const strings &argv, const strings &environment) const override;
    outcome run_on_node(const std::string &node, const std::string &script) const;

private:
    bool m_is_up = false;
};

#define FOR_EACH_MPI(suite)                                                                        \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(all_mpis()),                               \
                             testing::PrintToStringParamName())
