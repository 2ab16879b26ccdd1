#include "shoal/learn/learner.hpp"

#include <fmt/format.h>

#include "shoal/core/text.hpp"

namespace shoal {

bool is_fault_of_candidate(const Error& error) {
    return error.status() == Status::bad_input &&
           std::string_view(error.what()).find("checkpoint") == std::string_view::npos;
}

void require_few_columns(const Traits& traits, const Schema& schema) {
    if (schema.width() <= traits.most_columns) return;
    throw input_error(fmt::format("{} takes at most {}, and gets {}: {}. Choose with --columns",
                                  traits.name, counted(traits.most_columns, "column"),
                                  schema.width(), listed(schema.names())));
}

Record Model::save() const {
    Record record;
    record.set("method", std::string(method()));

    Archive archive = Archive::saving_to(record);
    Schema(schema_).serialize(archive);
    save_fields(archive);
    return record;
}

Schema saved_schema(const Record& saved) {
    Schema schema;
    Archive archive = Archive::loading_from(saved);
    schema.serialize(archive);
    return schema;
}

}  // namespace shoal
