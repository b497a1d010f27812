#include "cluster.h"

namespace
{
constexpr const char *script = SOURCE_DIR "/test/cluster.sh";
}

std::string mpi::tool(const std::string &tool_name) const
{
    return prefix + tool_name + suffix;
}

bool mpi::is_hydra() const
{
    return name == "mpich";
}

std::ostream &operator<<(std::ostream &stream, const mpi &implementation)
{
    return stream << implementation.name;
}

std::vector<mpi> all_mpis()
{
    const strings over_ucx = {"--mca",       "pml",       "ucx",   "--mca",
                              "pml_ucx_tls", "any",       "--mca", "pml_ucx_devices",
                              "any",         "--bind-to", "none"};
    std::vector<mpi> mpis = {{"open_mpi", "", ".openmpi", over_ucx, "-H"},
                             {"mpich", "", ".mpich", {}, "-hosts"}};

    if (const char *prefix = getenv("UCSD_TEST_OPEN_MPI")) {
        mpis.push_back({"other_open_mpi", std::string(prefix) + "/bin/", "", over_ucx, "-H"});
    }
    return mpis;
}

void cluster::SetUp()
{
    REQUIRE(GetParam().tool("mpirun"), GetParam().tool("mpicc"), "ip", "nft", "nsenter");
    if (run({"unshare", "--map-root-user", "--net", "true"}).exit_code != 0 &&
        run({"unshare", "--net", "true"}).exit_code != 0) {
        GTEST_SKIP() << "this user may not create namespaces";
    }
    shell(std::string(script) + " up 3", {"CLUSTER_STATE=" + path("cluster")});
    m_is_up = true;
}

void cluster::TearDown()
{
    if (m_is_up) {
        shell(std::string(script) + " down", {"CLUSTER_STATE=" + path("cluster")});
    }
}

void cluster::build_mpi(const std::string &victim, const std::string &flags) const
{
    std::string extension = victim.substr(victim.rfind('.'));
    std::string wrapper = extension == ".c" ? "mpicc" : extension == ".cc" ? "mpicxx" : "mpif90";

    build(victim, flags, "OMPI_CC=gcc OMPI_CXX=g++ OMPI_FC=gfortran " + GetParam().tool(wrapper));
}

void cluster::build_finalizing(const std::string &victim, const std::string &flags) const
{
    build_mpi(victim, GetParam().is_hydra() ? victim_path("mpi/no_flush.c") + " " + flags : flags);
}

strings cluster::mpirun(int ranks, const std::string &hosts)
{
    return strings{GetParam().tool("mpirun")} + GetParam().options +
           strings{GetParam().hosts_flag, hosts, "-n", std::to_string(ranks)};
}

strings cluster::six_ranks()
{
    return mpirun(6, "n1:2,n2:2,n3:2");
}

strings cluster::under_run(const strings &argv)
{
    return strings{command, "run", "--report-dir", "out"} + argv;
}

void cluster::await_ranks(process &job, const std::string &word, int count)
{
    for (int rank = 0; rank < count; rank++) {
        job.await(word + " " + std::to_string(rank));
    }
}

std::string cluster::verdict_in(const std::string &file) const
{
    return query(file, "*(job['verdict'][key] for key in ('kind', 'ranks', 'cause'))");
}

std::string cluster::groups_in(const std::string &file) const
{
    return query(file, "'\\n'.join(' '.join([g['ranks'], *['%s %s:%d' % (f['function'], "
                       "f['file'].split('/')[-1], f['line'])"
                       " for f in g['frames'] if 'victims' in (f['file'] or '')][:1], "
                       "str(g['frames'][0]['function'])]) for g in job['groups'])");
}

void cluster::expect_crash_of_rank_4(const outcome &result) const
{
    SCOPED_TRACE(result);
    EXPECT_NE(0, result.exit_code);
    EXPECT_THAT(result.err, Has("^ucs-debug: rank 4 on n3 crashed in store_halo .*null pointer"));
    EXPECT_THAT(result.err, Not(HasSubstr("UCS_HOLD_TIMEOUT")));
    EXPECT_EQ("crash 4 null-pointer", verdict_in("out/job.json"));
    EXPECT_EQ("4 " + marked("mpi/crash.c", "store_halo") + " store_halo\n0-3,5 " +
                  marked("mpi/crash.c", "reduce", "main") + " MPI_Allreduce",
              groups_in("out/job.json"));
}

launch cluster::on_head(const strings &argv, const strings &environment) const
{
    return in_directory(strings{script, "run", "env"} + environment + argv,
                        {"CLUSTER_STATE=" + path("cluster")});
}

outcome cluster::run_on_head(const strings &argv, const strings &environment) const
{
    return process(on_head(argv, environment)).finish();
}

outcome cluster::run_job(const strings &argv, const strings &environment) const
{
    return run_on_head(argv, environment);
}

outcome cluster::run_on_node(const std::string &node, const std::string &text) const
{
    return run_on_head({script, "agent", node, text});
}
