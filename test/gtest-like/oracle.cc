// Instruction analysis against the compiler's own CFI, as libdw reads it, at every instruction.
#include "support/fixture.h"

#include <ucs-debug/unwind.h>

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <optional>
#include <sys/mman.h>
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
    struct agreement {
        double frame_address;
        double frame_pointer; // and the frame address
        std::string misses;
    };

    agreement compare(const std::string &file, uint64_t bias);

private:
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

oracle::agreement oracle::compare(const std::string &file, uint64_t bias)
{
    elf_version(EV_CURRENT);
    int fd = open(file.c_str(), O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    std::istringstream listing(shell("objdump -d --no-show-raw-insn " + file +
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

        const ucsd_interval_t *ours = interval_at(bias + address);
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
    return {right_frames / total, right_pointers / total, misses.str().substr(0, 2000)};
}

const link_map *load(const char *soname)
{
    link_map *module = nullptr;

    dlinfo(dlopen(soname, RTLD_NOW), RTLD_DI_LINKMAP, &module);
    return module;
}

TEST_P(oracle, analysis_agrees_with_the_real_cfi)
{
    REQUIRE("objdump");
    const link_map *module = load(GetParam());
    const agreement result = compare(module->l_name, module->l_addr);

    EXPECT_GE(result.frame_address, 0.995) << result.misses;
    EXPECT_GE(result.frame_pointer, 0.995);
}

// A copy of the library in memory, with nothing left to say where its functions are.
TEST_P(oracle, and_nearly_so_without_symbols_or_tables)
{
    REQUIRE("objdump");
    const link_map *module = load(GetParam());
    const std::string file = read_file(module->l_name);
    const auto *header = reinterpret_cast<const Elf64_Ehdr *>(file.data());
    const auto *segments = reinterpret_cast<const Elf64_Phdr *>(file.data() + header->e_phoff);
    const size_t size = 2 * file.size();
    char *image = static_cast<char *>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const auto start = reinterpret_cast<uint64_t>(image);
    uint32_t id = 0;

    for (size_t i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD) {
            file.copy(image + segments[i].p_vaddr, segments[i].p_filesz, segments[i].p_offset);
        } else {
            reinterpret_cast<Elf64_Phdr *>(image + header->e_phoff)[i].p_type = PT_NULL;
        }
    }
    ASSERT_EQ(UCS_OK,
              ucsd_module_register(ucsd_space_self(), "stripped", start, start + size, &id));
    const agreement result = compare(module->l_name, start);

    // Most misses are the cold parts of landing pads, which no real binary without tables has.
    EXPECT_GE(result.frame_address, 0.97) << result.misses;
    ucsd_module_unregister(ucsd_space_self(), id);
    munmap(image, size);
}

INSTANTIATE_TEST_SUITE_P(, oracle, testing::Values("libc.so.6", "libm.so.6", "libstdc++.so.6"),
                         [](const auto &soname) {
                             return find_all(soname.param, "^[a-z]+").at(0);
                         });

} // namespace
