#include "io/cluster_filter.hpp"

#include <fmt/format.h>

#include <set>

#include "core/text.hpp"
#include "io/open_source.hpp"

namespace shoal {
namespace {

SourceLayout with_filter_field(SourceLayout layout) {
    layout.fields.push_back({.name = cluster_filter_field, .role = Field::Role::side});
    return layout;
}

class ClusterFilter final : public Source {
public:
    ClusterFilter(std::shared_ptr<const Source> source, std::unique_ptr<Source> clusters,
                  std::set<double> chosen)
        : Source(with_filter_field(source->layout())),
          source_(std::move(source)),
          clusters_(std::move(clusters)),
          chosen_(std::move(chosen)) {}

    std::vector<Array> read(const ReadRequest& request) const override {
        std::vector<Index> others(request.single_fields.begin(), request.single_fields.end());
        const auto own = std::ranges::find(others, std::ssize(layout().fields) - 1);
        if (own == others.end()) return source_->read(request);
        const Index place = own - others.begin();
        others.erase(own);
        ReadRequest inner = request;
        inner.single_fields = others;
        std::vector<Array> columns = source_->read(inner);

        Vector flags(request.rows.size());
        const Index first_field = 0;
        clusters_->read({request.rows, {&first_field, 1}, Precision::float64, flags.data()});
        for (double& value : flags) value = chosen_.contains(value) ? 1 : 0;
        columns.insert(columns.begin() + place,
                       Array(std::span<const double>(flags), {request.rows.size()}));
        return columns;
    }

    std::string place(Index row) const override { return source_->place(row); }
    Index cache_bytes() const override { return source_->cache_bytes(); }

private:
    std::shared_ptr<const Source> source_;
    std::unique_ptr<Source> clusters_;
    std::set<double> chosen_;
};

}  // namespace

std::shared_ptr<const Source> with_cluster_filter(Team& team, std::shared_ptr<const Source> source,
                                                  const std::string& within) {
    const std::size_t colon = within.rfind(':');
    std::set<double> chosen;
    for (const std::string& text :
         split(colon == std::string::npos ? "?" : within.substr(colon + 1), ',')) {
        const Index cluster = parse_integer(text).value_or(-1);
        if (cluster < 0)
            throw input_error(
                fmt::format("--within is '{}', and must be a result and some of its clusters, as "
                            "in clusters.h5:2,5",
                            within));
        chosen.insert(static_cast<double>(cluster));
    }
    std::unique_ptr<Source> clusters =
        open_source(team, {within.substr(0, colon)}, {.dataset = "/rows/cluster"});
    if (clusters->layout().rows != source->layout().rows && !source->layout().readable_rows) {
        throw input_error(fmt::format("--within: {} has {}, but {} has {}", clusters->layout().name,
                                      counted(clusters->layout().rows, "row"),
                                      source->layout().name, format_count(source->layout().rows)));
    }
    return std::make_shared<ClusterFilter>(std::move(source), std::move(clusters),
                                           std::move(chosen));
}

}  // namespace shoal
