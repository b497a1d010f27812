// Reading what the product printed.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

// Each match of an extended regular expression, in which ^ and $ are a line's; its first group if
// it has one.
std::vector<std::string> find_all(const std::string &text, const std::string &pattern);

MATCHER_P(Has, pattern, std::string(negation ? "lacks " : "has ") + std::string(pattern))
{
    return !find_all(arg, pattern).empty();
}

std::string read_file(const std::string &path);

// "function file:line" for each frame line of a report, with the file's base name; or "function".
std::vector<std::string> frames_in(const std::string &report);

// The number of first lines of our reports, and of the traces that other runtimes print.
size_t count_reports(const std::string &text);
