// Instruction analysis against the compiler's own CFI, as libdw reads it, at every instruction.
#include "support/fixture.h"

#include <ucs-debug/unwind.h>

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <memory>
#include <optional>
#include <unistd.h>

namespace
{

struct place {
    unsigned reg;
    int64_t offset;
};

class oracle : public fixture, public testing::WithParamInterface<const char *>
{
protected:
    const ucsd_interval_t *interval_at(uint64_t address)
    {
        if (m_intervals.empty() || address >= m_intervals.back().end) {
            size_t count = 0;

            ucsd_intervals_get(ucsd_space_self(), address, nullptr, 0, &count);
            m_intervals.resize(count);
            ucsd_intervals_get(ucsd_space_self(), address, m_intervals.data(), count, &count);
        }
        for (const auto &interval : m_intervals) {
            if (interval.start <= address && address < interval.end) {
                return &interval;
            }
        }
        return nullptr;
    }

private:
    std::vector<ucsd_interval_t> m_intervals;
};

// Nothing for an expression other than the PLT's, and that counts against us.
std::optional<place> frame_address(Dwarf_Frame *frame, uint64_t address)
{
    const size_t plt_expression_length = 9;
    Dwarf_Op *ops = nullptr;
    size_t count = 0;

    dwarf_frame_cfa(frame, &ops, &count);
    if (count == 1 && ops[0].atom == DW_OP_bregx) {
        return place{static_cast<unsigned>(ops[0].number), static_cast<int64_t>(ops[0].number2)};
    }
    if (count == plt_expression_length && ops[1].atom == DW_OP_breg16) {
        bool has_pushed = address % 16 >= static_cast<uint64_t>(ops[4].atom - DW_OP_lit0);
        return place{UCSD_X86_64_RSP, has_pushed ? 16 : 8};
    }
    return std::nullopt;
}

bool agrees_on_frame_address(const ucsd_interval_t &ours, place cfa)
{
    return ours.ra_place != UCSD_RA_UNKNOWN && ours.ra_place != UCSD_RA_IN_REGISTER &&
           ours.ra_place != UCSD_RA_INDIRECT && ours.ra_register == cfa.reg &&
           ours.ra_offset + 8 == cfa.offset;
}

bool agrees_on_frame_pointer(const ucsd_interval_t &ours, Dwarf_Frame *frame, place cfa)
{
    Dwarf_Op storage[3];
    Dwarf_Op *ops = nullptr;
    size_t count = 0;

    dwarf_frame_register(frame, UCSD_X86_64_RBP, storage, &ops, &count);
    if (count != 2 || ops[1].atom != DW_OP_plus_uconst) {
        return count == 0 && ours.bp_place == UCSD_BP_UNCHANGED;
    }

    // After a pop, gcc leaves the rule pointing at the old slot, which says the same as
    // "unchanged".
    int64_t offset = cfa.offset + static_cast<int64_t>(ops[1].number);
    if (ours.bp_place == UCSD_BP_UNCHANGED) {
        return cfa.reg == UCSD_X86_64_RSP && offset < 0;
    }
    return ours.bp_place == UCSD_BP_SAVED && ours.bp_register == cfa.reg &&
           ours.bp_offset == offset;
}

TEST_P(oracle, analysis_agrees_with_the_real_cfi)
{
    REQUIRE("objdump");
    link_map *module = nullptr;
    ASSERT_EQ(0, dlinfo(dlopen(GetParam(), RTLD_NOW), RTLD_DI_LINKMAP, &module));

    elf_version(EV_CURRENT);
    int fd = open(module->l_name, O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    std::istringstream listing(shell(std::string("objdump -d --no-show-raw-insn ") +
                                     module->l_name +
                                     " | sed -n 's/^ *\\([0-9a-f]*\\):\t.*/\\1/p'"));
    std::ostringstream misses;
    double total = 0;
    double right_frames = 0;
    double right_pointers = 0;

    for (uint64_t address = 0; listing >> std::hex >> address;) {
        Dwarf_Frame *frame = nullptr;
        if (dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
            continue;
        }

        const ucsd_interval_t *ours = interval_at(module->l_addr + address);
        std::optional<place> cfa = frame_address(frame, address);
        bool is_right = ours != nullptr && cfa && agrees_on_frame_address(*ours, *cfa);
        total++;
        right_frames += is_right;
        right_pointers += is_right && agrees_on_frame_pointer(*ours, frame, *cfa);
        if (!is_right) {
            misses << std::hex << address << ' ';
        }
        free(frame);
    }
    dwarf_cfi_end(cfi);
    elf_end(elf);
    close(fd);

    printf("%s: %.0f instructions; frame address %.3f%%, with the saved frame pointer %.3f%%\n",
           GetParam(), total, 100 * right_frames / total, 100 * right_pointers / total);
    RecordProperty("misses", misses.str());
    EXPECT_GT(total, 50000);
    EXPECT_GE(right_frames / total, 0.995) << misses.str().substr(0, 2000);
    EXPECT_GE(right_pointers / total, 0.995);
}

INSTANTIATE_TEST_SUITE_P(, oracle, testing::Values("libc.so.6", "libm.so.6", "libstdc++.so.6"),
                         [](const auto &soname) {
                             return find_all(soname.param, "^[a-z]+").at(0);
                         });

} // namespace
