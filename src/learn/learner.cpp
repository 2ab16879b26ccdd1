#include "shoal/learn/learner.hpp"

namespace shoal {

bool is_fault_of_candidate(const Error& error) {
    return error.status() == Status::bad_input &&
           std::string_view(error.what()).find("checkpoint") == std::string_view::npos;
}

Record Model::save() const {
    Record record;
    record.set("method", std::string(method()));

    Archive archive = Archive::saving_to(record);
    Schema(schema_).serialize(archive);
    save_fields(archive);
    return record;
}

}  // namespace shoal
