// Seeded property tests of the parts that no real job exercises in full.
#include <gmock/gmock.h>

extern "C" {
#include "analyze/graph.h"
#include "base/text.h"
#include "job/pieces.h"
}

#include <numeric>
#include <random>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

namespace
{

template <typename... types> void expect_as_printf(const std::string &format, types... values)
{
    char ours[128];
    char expected[128];

    ucsd_format(ours, sizeof(ours), format.c_str(), values..., "next");
    snprintf(expected, sizeof(expected), format.c_str(), values..., "next");
    EXPECT_STREQ(expected, ours) << format;
}

TEST(safe_text, formats_integers_and_strings_as_printf_does)
{
    for (const std::string start : {"%", "%-7", "%07", "%+", "% 5", "%#", "%#09", "%8.4", "%.0"}) {
        for (const long value : {0L, 7L, -42L, 70000L, LONG_MIN, LONG_MAX}) {
            for (const std::string letter : {"d|%s", "i|%s", "u|%s", "o|%s", "x|%s", "X|%s"}) {
                for (const char *narrow : {"", "h", "hh"}) {
                    expect_as_printf(std::string(start).append(narrow).append(letter),
                                     static_cast<int>(value));
                }
                for (const char *wide : {"l", "ll", "z", "j", "t"}) {
                    expect_as_printf(std::string(start).append(wide).append(letter), value);
                }
            }
        }
    }
    expect_as_printf("%5s|%-5s|%.2s|%*s|%.*s|%c|%p|100%%|%s", "a", "b", "cde", -3, "f", -1, "gh",
                     'i', &expect_as_printf<>);
}

TEST(safe_text, copies_the_format_from_an_unknown_conversion_on)
{
    char text[64];

    ucsd_format(text, sizeof(text), "%d of %g in %s", 1, 2.5, "x");
    EXPECT_STREQ("1 of %g in %s", text);
    ucsd_format(text, sizeof(text), std::string("%d%").c_str(), 50);
    EXPECT_STREQ("50%", text);
}

std::string in_pieces(const std::string &message)
{
    const int fd = memfd_create("pieces", 0);

    EXPECT_TRUE(ucsd_pieces_write(fd, message.data(), message.size()));
    std::string bytes(lseek(fd, 0, SEEK_END), '\0');
    EXPECT_EQ(static_cast<ssize_t>(bytes.size()), pread(fd, bytes.data(), bytes.size(), 0));
    close(fd);
    return bytes;
}

std::multiset<std::string> assemble(const std::string &stream, std::mt19937 &random)
{
    std::multiset<std::string> messages;
    ucsd_assembler_t assembler{};

    assembler.arg = &messages;
    assembler.on_message = [](const char *message, size_t size, void *arg) {
        static_cast<std::multiset<std::string> *>(arg)->emplace(message, size);
    };
    for (size_t at = 0, size; at < stream.size(); at += size) {
        size = std::min<size_t>(1 + random() % 3000, stream.size() - at);
        ucsd_assembler_feed(&assembler, stream.data() + at, size);
    }
    ucsd_assembler_release(&assembler);
    return messages;
}

TEST(pieces, a_message_arrives_once_and_whole_or_not_at_all)
{
    std::mt19937 random(1);

    for (int round = 0; round < 200; round++) {
        std::multiset<std::string> intact;
        std::vector<std::string> lines;

        for (int node = 0; node < 4; node++) {
            std::string message(1 + random() % 3000, '\0');
            std::generate(message.begin(), message.end(), std::ref(random));
            const std::string bytes = in_pieces(message);
            const size_t first = lines.size();

            for (size_t at = 0; at < bytes.size(); at += UCSD_PIECE_SIZE) {
                lines.push_back(bytes.substr(at, UCSD_PIECE_SIZE));
            }
            std::string &victim = lines[first + random() % (lines.size() - first)];
            switch (random() % 6) {
            case 0:
                victim.resize(random() % 500); // torn, so the next piece follows on its line
                continue;
            case 1:
                victim[random() % 500] ^= 1;
                continue;
            case 2:
                victim = "[1,2]<stderr>:" + victim + std::string(2000, 'x') + victim;
                break;
            default:
                break;
            }
            intact.insert(message);
        }
        std::shuffle(lines.begin(), lines.end(), random);
        ASSERT_EQ(intact,
                  assemble(std::accumulate(lines.begin(), lines.end(), std::string()), random))
            << round;
    }
}

// The same questions, answered by brute force.
struct model {
    std::vector<uint8_t> flags;
    std::vector<std::vector<size_t>> successors;

    std::vector<bool> dead() const
    {
        std::vector<bool> is_dead(flags.size(), true);

        for (size_t round = 0; round < flags.size(); round++) {
            for (size_t node = 0; node < flags.size(); node++) {
                const auto &next = successors[node];
                const size_t stuck = std::count_if(next.begin(), next.end(),
                                                   [&](size_t other) { return is_dead[other]; });

                is_dead[node] = (flags[node] & UCSD_NODE_FREE) == 0 && stuck > 0 &&
                                ((flags[node] & UCSD_NODE_NEEDS_ANY) == 0 || stuck == next.size());
            }
        }
        return is_dead;
    }

    std::set<size_t> reach(size_t from, const std::vector<bool> &among) const
    {
        std::set<size_t> reached;

        for (std::vector<size_t> left = {from}; !left.empty();) {
            const size_t node = left.back();

            left.pop_back();
            for (size_t next : successors[node]) {
                if (among[next] && reached.insert(next).second) {
                    left.push_back(next);
                }
            }
        }
        return reached;
    }
};

TEST(wait_graph, the_dead_and_the_knots_are_those_of_a_brute_force_search)
{
    std::mt19937 random(2);
    size_t knots = 0;

    for (int round = 0; round < 3000; round++) {
        const size_t size = 1 + random() % 9;
        ucsd_graph_t graph = ucsd_graph_create();
        model plain{{}, std::vector<std::vector<size_t>>(size)};

        for (size_t node = 0; node < size; node++) {
            plain.flags.push_back((random() % 6 == 0 ? UCSD_NODE_FREE : 0) |
                                  (random() % 2 == 0 ? UCSD_NODE_NEEDS_ANY : 0));
            ucsd_graph_add_node(&graph, plain.flags.back());
            for (size_t count = random() % 3; count > 0; count--) {
                plain.successors[node].push_back(random() % size);
                ucsd_graph_add_edge(&graph, node, plain.successors[node].back());
            }
        }
        ucsd_graph_seal(&graph);
        ucsd_graph_find_dead(&graph);
        ucsd_graph_find_knots(&graph, UCSD_NODE_DEAD);

        const std::vector<bool> dead = plain.dead();
        for (size_t node = 0; node < size; node++) {
            const std::set<size_t> reached = plain.reach(node, dead);
            const bool is_in_knot =
                dead[node] && std::all_of(reached.begin(), reached.end(), [&](size_t other) {
                    return plain.reach(other, dead).count(node) > 0;
                });

            ASSERT_EQ(dead[node], (*ucsd_graph_flags(&graph, node) & UCSD_NODE_DEAD) != 0) << round;
            ASSERT_EQ(is_in_knot, (*ucsd_graph_flags(&graph, node) & UCSD_NODE_IN_KNOT) != 0)
                << round;
            knots += is_in_knot;
        }
        ucsd_graph_release(&graph);
    }
    EXPECT_GT(knots, 1000U);
}

} // namespace
