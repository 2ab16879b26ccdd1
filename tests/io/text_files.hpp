#pragma once

#include <fmt/format.h>

#include "io/source/source.hpp"
#include "shoal/core/text.hpp"
#include "support/folder.hpp"

namespace shoal::test {

using Texts = std::vector<std::string>;

class ParallelText : public InFolder {
protected:
    std::unique_ptr<Source> open(const std::string& text, const SourceOptions& options = {}) {
        save_text("d.csv", text);
        return open_text_source(team, {"d.csv"}, options);
    }

    std::unique_ptr<Source> open_shards(const Texts& texts) {
        Texts paths;
        for (const std::string& text : texts) {
            paths.push_back(fmt::format("part-{}.csv", paths.size()));
            save_text(paths.back(), text);
        }
        return open_text_source(team, paths, {});
    }

    std::string error_in(const std::string& text, const SourceOptions& options = {}) {
        return refusal_of([&] { open(text, options); });
    }

    Field last_field(const std::string& text, const SourceOptions& options = {}) {
        return open(text, options)->layout().fields.back();
    }

    static Array column(const Source& source, Index field, Range rows) {
        return source.read({.rows = rows, .single_fields = {&field, 1}})[0];
    }

    /// "a=1|2 b=x|y".
    static std::string contents(const Source& source) {
        Texts columns;
        for (const Field& field : source.layout().fields) {
            const Array values = column(source, std::ssize(columns), {0, source.layout().rows});
            Texts cells;
            for (Index i = 0; i < values.size(); ++i) cells.push_back(values.text_at(i));
            columns.push_back(field.name + "=" + join(cells, "|"));
        }
        return join(columns, " ");
    }

    std::string table_in(const std::string& text, const SourceOptions& options = {}) {
        std::string table;
        const auto failure = failure_of([&] { table = contents(*open(text, options)); });
        return failure ? failure->what() : table;
    }

    Team team{world(), 2};
};

}  // namespace shoal::test
