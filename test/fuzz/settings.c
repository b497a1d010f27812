/* Options, and ucx.conf. */
#include "base/ranks.h"
#include "config/options.h"
#include "targets.h"

/* A value that is taken prints as one that means the same; one that is refused changes nothing. */
void fuzz_options(input_t input)
{
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        ucsd_config_t config = fuzz_config;
        char printed[3][2 * UCSD_SETTING_SIZE];
        ucsd_text_t texts[3];

        for (size_t i = 0; i < UCSD_COUNT(texts); i++) {
            texts[i] = ucsd_text_init(printed[i], sizeof(printed[i]));
        }
        ucsd_option_print(option, &config, &texts[0]);

        bool is_taken = ucsd_option_set(option, input.bytes, &config);
        ucsd_option_print(option, &config, &texts[1]);
        EXPECT(is_taken || strcmp(printed[0], printed[1]) == 0);
        ucsd_ranks_contain(config.freeze_ranks, input.size);

        EXPECT(ucsd_option_set(option, printed[1], &config));
        ucsd_option_print(option, &config, &texts[2]);
        EXPECT(strcmp(printed[1], printed[2]) == 0);
    }
}

static void observe(const ucsd_setting_t *setting, void *arg)
{
    (void)arg;
    if (setting->problem != NULL) {
        ucsd_setting_warn(setting);
    }
}

void fuzz_conf(input_t input)
{
    ucsd_config_t config = {0};

    write_file("ucx.conf", input);
    ucsd_config_load(&config, &(ucsd_config_sources_t){.observe = observe});
}
