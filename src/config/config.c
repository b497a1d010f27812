#include "config/config.h"

#include "base/output.h"
#include "config/conf_file.h"
#include "config/options.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/auxv.h>

#define PREFIX_LENGTH   4
#define SHOWN_VALUE_MAX 200

typedef struct {
    ucsd_config_t *config;
    const ucsd_config_sources_t *sources;
} loader_t;

static void apply(const loader_t *loader, ucsd_setting_t setting, bool is_trusted)
{
    const ucsd_option_t *option = setting.option;
    char buffer[256];
    ucsd_text_t expected = ucsd_text_init(buffer, sizeof(buffer));

    if (setting.value == NULL || (!option->type->empty_is_a_value &&
                                  setting.value[strspn(setting.value, " \t\r\n")] == '\0')) {
        return;
    }
    if (option->needs_trust && !is_trusted) {
        setting.problem = "the file belongs to another user, or anyone may write to it";
    } else if (!ucsd_option_set(option, setting.value, loader->config)) {
        ucsd_text_add(&expected, "expected ");
        ucsd_option_describe(option, &expected);
        setting.problem = expected.data;
    }
    loader->sources->observe(&setting, loader->sources->arg);
}

static void apply_entry(const ucsd_conf_entry_t *entry, void *loader)
{
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        if ((ucsd_starts_with(entry->name, "UCS_") ||
             (option->is_from_ucx && ucsd_starts_with(entry->name, "UCX_"))) &&
            strcmp(entry->name + PREFIX_LENGTH, option->name) == 0) {
            apply(loader, (ucsd_setting_t){option, entry->name, entry->value, entry->path, NULL},
                  entry->is_trusted);
        }
    }
}

static void apply_variable(const loader_t *loader, const ucsd_option_t *option, const char *prefix)
{
    char name[64];

    ucsd_format(name, sizeof(name), "%s%s", prefix, option->name);
    apply(loader, (ucsd_setting_t){option, name, getenv(name), NULL, NULL}, true);
}

/* A program may change its directory long before it fails. */
static void make_absolute(char path[UCSD_SETTING_SIZE])
{
    char absolute[UCSD_SETTING_SIZE];
    char current[UCSD_SETTING_SIZE];

    if (path[0] != '\0' && path[0] != '/' && getcwd(current, sizeof(current)) != NULL &&
        ucsd_format(absolute, sizeof(absolute), "%s/%s", current, path)) {
        memcpy(path, absolute, sizeof(absolute));
    }
}

bool ucsd_is_turned_off(const char *directory)
{
    return strcasecmp(directory, "none") == 0 || strcasecmp(directory, "off") == 0;
}

void ucsd_config_load(ucsd_config_t *config, const ucsd_config_sources_t *sources)
{
    loader_t loader = {config, sources};

    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        ucsd_option_set(option, option->dfl, config);
    }
    if (getauxval(AT_SECURE) != 0) {
        return;
    }

    ucsd_conf_files_read(sources->libucs, apply_entry, &loader);
    for (const ucsd_option_t *option = ucsd_options; option->name != NULL; option++) {
        if (option->is_from_ucx) {
            apply_variable(&loader, option, "UCX_");
        }
        apply_variable(&loader, option, "UCS_");
    }
    make_absolute(config->report_dir);
    if (!ucsd_is_turned_off(config->cache_dir)) {
        make_absolute(config->cache_dir);
    }
}

void ucsd_setting_key(const ucsd_setting_t *setting, char key[UCSD_SETTING_KEY_SIZE])
{
    uint64_t hash = ucsd_hash(UCSD_HASH_SEED, setting->name, strlen(setting->name) + 1);

    ucsd_format(key, UCSD_SETTING_KEY_SIZE, "%016lx",
                ucsd_hash(hash, setting->value, strlen(setting->value)));
}

void ucsd_setting_warn(const ucsd_setting_t *setting)
{
    ucsd_warn("ignoring %s='%.*s%s'%s%s: %s", setting->name, SHOWN_VALUE_MAX, setting->value,
              strlen(setting->value) > SHOWN_VALUE_MAX ? "..." : "",
              setting->file != NULL ? " in " : "", setting->file != NULL ? setting->file : "",
              setting->problem);
}
