#include "text.h"

#include <fstream>
#include <regex.h>
#include <sstream>

std::vector<std::string> find_all(const std::string &text, const std::string &pattern)
{
    std::vector<std::string> found;
    regmatch_t groups[2];
    regex_t compiled;

    if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NEWLINE) != 0) {
        throw std::invalid_argument("bad pattern: " + pattern);
    }
    for (regoff_t at = 0; at <= static_cast<regoff_t>(text.size());
         at = std::max(groups[0].rm_eo, groups[0].rm_so + 1)) {
        groups[0] = {at, static_cast<regoff_t>(text.size())};
        if (regexec(&compiled, text.c_str(), 2, groups, REG_STARTEND) != 0) {
            break;
        }
        const regmatch_t &wanted = groups[groups[1].rm_so >= 0];
        found.push_back(text.substr(wanted.rm_so, wanted.rm_eo - wanted.rm_so));
    }
    regfree(&compiled);
    return found;
}

std::string read_file(const std::string &path)
{
    std::ostringstream content;

    content << std::ifstream(path).rdbuf();
    return content.str();
}

std::vector<std::string> frames_in(const std::string &report)
{
    std::vector<std::string> frames;

    for (const auto &line : find_all(report, "  #[0-9]+ +([^\r\n]*)")) {
        size_t gap = line.find("  ");
        auto place = find_all(gap != std::string::npos ? line.substr(gap) : "", "([^ /]+:[0-9]+)");
        frames.push_back(line.substr(0, gap) + (place.empty() ? "" : " " + place[0]));
    }
    return frames;
}

size_t count_reports(const std::string &text)
{
    return find_all(text, "Caught signal|\\] Fatal error|Network error:|==== backtrace|"
                          "Process received signal|Backtrace for this error")
        .size();
}
