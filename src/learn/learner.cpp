#include "shoal/learn/learner.hpp"

#include <fmt/format.h>

#include <utility>

#include "shoal/core/text.hpp"

namespace shoal {

bool is_fault_of_candidate(const Error& error) {
    return error.kind() == ErrorKind::request || error.kind() == ErrorKind::row;
}

void require_few_columns(const Traits& traits, const Schema& schema) {
    if (schema.width() <= traits.most_columns) return;
    throw input_error(fmt::format("{} takes at most {}, and gets {}: {}. Choose with --columns",
                                  traits.name, counted(traits.most_columns, "column"),
                                  schema.width(), listed(schema.names())));
}

Context agreed(Context context, const Learner& learner, const Table& table) {
    if (std::exchange(context.is_agreed, true)) return context;
    std::vector<std::string> entries = learner.options().entries();
    entries.insert(entries.begin(), fmt::format("the method {}", learner.traits().name));
    entries.push_back(fmt::format("a seed that gives {:x}", context.random.bits(0)));
    entries.push_back(fmt::format("a table of {} x {} in {} precision", table.rows(),
                                  table.columns(), name_of(table.schema().precision)));
    entries.push_back(fmt::format("spreads_model = {}", context.spreads_model));
    table.communicator().require_same(entries);
    context.spare_memory =
        table.communicator().combined(context.spare_memory, Communicator::Operation::min);
    return context;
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
