// Our recipes for call frame information, against what libunwind makes of the same tables.
#include "support/fixture.h"

#include <dlfcn.h>
#include <link.h>
#include <random>

extern "C" {
#include "unwind/cfi.h"
#include "unwind/eh_frame.h"
}

namespace
{

// On aarch64 libunwind is not to be trusted, and `cursor.*` compares with glibc instead.
#if UCSD_CFI_USES_LIBUNWIND

class cfi : public fixture
{
protected:
    struct tally {
        size_t places = 0;
        size_t compared = 0; // the others are left to libunwind, or it refuses them
        size_t indirect = 0;
    };

    cfi()
    {
        std::generate(m_stack.begin(), m_stack.end(), [this] { return anywhere(); });
    }

    // At every @a stride-th byte of code.
    tally compare(const std::string &file, uint64_t stride)
    {
        UCSD_AUTO(ucsd_vector_release) ucsd_vector_t fdes = {};
        link_map *map = nullptr;
        tally result;

        dlinfo(dlopen(file.c_str(), RTLD_NOW), RTLD_DI_LINKMAP, &map);
        ucsd_module_t *module =
            ucsd_module_at(ucsd_space_self(), reinterpret_cast<uint64_t>(map->l_ld));

        fdes.item_size = sizeof(ucsd_fde_t);
        ucsd_fde_list(module, &fdes);
        for (size_t i = 0; i < fdes.count; i++) {
            const ucsd_range_t code = static_cast<ucsd_fde_t *>(fdes.items)[i].code;

            for (uint64_t ip = code.start; ip < code.end && !HasFailure(); ip += stride) {
                SCOPED_TRACE(testing::Message() << file << "+0x" << std::hex << ip - map->l_addr);
                compare_at(module, ip, result);
            }
        }
        return result;
    }

private:
    // Each register and each word of the stack holds such an address, so any rule can be followed.
    uint64_t anywhere()
    {
        return reinterpret_cast<uint64_t>(&m_stack[m_stack.size() / 2 + m_random() % 4096]);
    }

    static uint64_t word_at(uint64_t address)
    {
        uint64_t word = 0;

        ucsd_space_read(ucsd_space_self(), address, &word, sizeof(word));
        return word;
    }

    static uint64_t follow(ucsd_reg_rule_t rule, unsigned reg, const ucsd_regs_t &regs,
                           uint64_t cfa)
    {
        switch (rule.kind) {
        case UCSD_RULE_SAME:
            return regs.value[reg];
        case UCSD_RULE_IN_REG:
            return regs.value[rule.reg];
        case UCSD_RULE_AT_CFA:
            return word_at(cfa + rule.offset);
        case UCSD_RULE_AT_REG:
            return word_at(regs.value[rule.reg] + rule.offset);
        default:
            return 0;
        }
    }

    void compare_at(ucsd_module_t *module, uint64_t ip, tally &result)
    {
        ucsd_regs_t regs = {};
        ucsd_recipe_t recipe;
        uint64_t location;

        for (unsigned reg = 0; reg < UCSD_REG_COUNT; reg++) {
            ucsd_regs_set(&regs, reg, anywhere());
        }
        ucsd_regs_t caller = regs;

        result.places++;
        if (!ucsd_arch_cfi_recipe(module, ip, &recipe) || recipe.kind != UCSD_RECIPE_FRAME ||
            !ucsd_cfi_step(module, ip, &caller, &location)) {
            return;
        }
        result.compared++;
        result.indirect += recipe.cfa_is_indirect;

        uint64_t cfa = regs.value[recipe.cfa_reg] + recipe.cfa_offset;
        cfa = recipe.cfa_is_indirect ? word_at(cfa) + recipe.cfa_addend : cfa;
        EXPECT_EQ(caller.value[UCSD_REG_SP], cfa);
        EXPECT_EQ(caller.value[UCSD_REG_IP], follow(recipe.return_address, UCSD_REG_IP, regs, cfa));
        for (size_t i = 0; i < UCSD_SAVED_COUNT; i++) {
            const unsigned reg = ucsd_saved_regs[i];

            EXPECT_EQ(caller.value[reg], follow(recipe.saved[i], reg, regs, cfa)) << reg;
        }
    }

    std::mt19937 m_random{1};
    std::vector<uint64_t> m_stack = std::vector<uint64_t>(1 << 18);
};

TEST_F(cfi, agrees_with_libunwind_on_the_systems_libraries)
{
    for (const char *name : {"libc.so.6", "libm.so.6", "libstdc++.so.6"}) {
        const tally result = compare(name, 61);

        EXPECT_GT(result.places, 1000U) << name;
        EXPECT_GT(result.compared, result.places * 995 / 1000) << name;
    }
}

TEST_F(cfi, and_on_frames_that_gcc_realigns)
{
    build("faults/realigned_without_reader.c", "-O2 -shared -fPIC -o librealigned.so");

    EXPECT_GT(compare(path("librealigned.so"), 1).indirect, 0U);
}

TEST_F(cfi, and_on_assembly_that_returns_from_an_expression_to_its_earlier_offset)
{
    write("frame.s", ".cfi_startproc\n"
                     "nop; .cfi_def_cfa_offset 48\n"
                     "nop; .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 48\n" // [rsp + 8] + 48
                     "nop; .cfi_def_cfa_register rsp\n"
                     "nop; .cfi_endproc\n");
    shell("gcc -shared -nostdlib -Wl,--eh-frame-hdr,-z,noexecstack frame.s -o libframe.so");

    EXPECT_EQ(4U, compare(path("libframe.so"), 1).compared);
}

TEST_F(cfi, the_frames_of_intels_compilers_give_their_callers_registers)
{
    build("unwind/intel_frames.c", client_of("ucs-debug-unwind"));

    EXPECT_EQ("rounded cfi 42, cfi 42\nvector cfi 42, cfi 42\n", run({"./case"}).out);
}

#endif

} // namespace
