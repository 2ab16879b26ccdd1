#include "workflow/commands/first_release.hpp"

#include "io/source/source.hpp"

namespace shoal::workflow {
namespace {

constexpr const char* release_key = "the release of the defaults";

std::string entry_of(const Record& identity, const std::string& key) {
    return identity.contains(key) ? identity.get<std::string>(key) : "";
}

}  // namespace

FirstReleaseJob::FirstReleaseJob(const Job& job)
    : stored_(stored_identity(job.world(), job.checkpoint_path())) {
    if (stored_ && !entry_of(*stored_, release_key).empty() &&
        entry_of(*stored_, release_key) != "1")
        stored_.reset();
}

Words FirstReleaseJob::former_categories(const Input& input) const {
    Words names;
    if (!stored_) return names;
    const std::vector<Field>& fields = input.source->layout().fields;
    for (const Column& column : input.table->schema().features) {
        if (column.kind == Column::Kind::plain) continue;
        if (std::ranges::find(fields, column.name, &Field::name)->type == Type::text)
            names.push_back(column.name);
    }
    return names;
}

void FirstReleaseJob::adopt_defaults(const Learner& learner, const Schema& schema,
                                     std::map<std::string, std::string>& identity) const {
    identity[release_key] = stored_ ? "1" : "2";
    if (!stored_) return;
    for (const Option& option : learner.options().all()) {
        const std::string key = "--" + option.key();
        const std::string entry = entry_of(*stored_, key);
        const std::optional<std::string> former = option.former_default(schema.classes() == 0);
        if (!former || !(entry.empty() || entry == *former)) continue;
        option.set(*former);
        identity[key] = entry;
    }
}

}  // namespace shoal::workflow
