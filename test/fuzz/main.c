#include "analyze/conclude.h"
#include "config/options.h"
#include "model/json.h"
#include "render/render.h"
#include "targets.h"

ucsd_config_t fuzz_config;

static void (*target)(input_t input);

void write_file(const char *path, input_t input)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    /* Cutting it to nothing first would make some file systems write it to the disk. */
    EXPECT(ucsd_write_all(fd, input.bytes, input.size) && ftruncate(fd, (off_t)input.size) == 0);
}

void render_job(ucsd_job_t *job)
{
    static const char *const formats[] = {"text", "dot", "html", "json"};

    ucsd_job_conclude(job);
    for (size_t i = 0; i < UCSD_COUNT(formats); i++) {
        char *text = NULL;
        size_t size = 0;
        FILE *stream = ucsd_checked(open_memstream(&text, &size));

        ucsd_find_format(formats[i])->render(job, stream);
        fclose(stream);
        EXPECT(memchr(text, '\033', size) == NULL);
        if (strcmp(formats[i], "json") == 0) {
            UCSD_AUTO(ucsd_job_release) ucsd_job_t again;

            ucsd_job_init(&again, &fuzz_config);
            EXPECT(ucsd_job_add_text(&again, text, size) == NULL);
        }
        free(text);
    }
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    static const struct {
        const char *name;
        void (*run)(input_t input);
    } targets[] = {{"options", fuzz_options}, {"conf", fuzz_conf},
                   {"logs", fuzz_logs},       {"collector", fuzz_collector},
                   {"records", fuzz_records}, {"cores", fuzz_cores},
                   {"cache", fuzz_cache},     {"instructions", fuzz_instructions},
                   {"words", fuzz_words},     {"values", fuzz_values}};

    (void)argc, (void)argv;
    for (size_t i = 0; i < UCSD_COUNT(targets); i++) {
        if (strcmp(targets[i].name, getenv("UCSD_FUZZ_TARGET") ?: "") == 0) {
            target = targets[i].run;
        }
    }
    EXPECT(target != NULL);
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        ucsd_option_set(option, option->dfl, &fuzz_config);
    }
    ucsd_format(fuzz_config.cache_dir, sizeof(fuzz_config.cache_dir), "none");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = ucsd_checked(calloc(1, size + 1));

    target((input_t){memcpy(bytes, data, size), size});
    free(bytes);
    return 0;
}
