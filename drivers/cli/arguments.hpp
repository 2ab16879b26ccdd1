#pragma once

#include "shoal/workflow/call.hpp"

namespace shoal::cli {

using Words = std::vector<std::string>;

struct Setting {
    std::string key;
    std::string value;
    std::string place;  ///< In a job file, for errors. Empty for the command line.
    bool from_list = false;

    void serialize(Archive& archive) {
        archive("from_list", from_list);
        archive("key", key);
        archive("value", value);
        archive("place", place);
    }
};

/// What the user asked for, still as text, whether by a command line or a job file.
struct Request {
    std::string command;
    std::string method;
    /// A job file's model, which stays if the command line names other data
    Words leading_operands;
    Words operands;
    std::vector<Setting> settings;
    std::string job_file;

    void serialize(Archive& archive) {
        archive("command", command);
        archive("method", method);
        archive("leading_operands", leading_operands);
        archive("operands", operands);
        archive("settings", settings);
        archive("job_file", job_file);
    }
};

/// Sorts the words into settings and operands. They replace what the request had of the same kind.
void add_arguments(const Words& words, const Call& call, Request& request);

}  // namespace shoal::cli
