#include "shoal/learn/learner.hpp"

namespace shoal {

Record Model::save() const {
    Record record;
    record.set("method", std::string(method_));
    Archive archive = Archive::saving_to(record);
    Schema(schema_).serialize(archive);
    save_fields(archive);
    return record;
}

}  // namespace shoal
