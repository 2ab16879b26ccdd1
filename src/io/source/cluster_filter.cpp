#include "io/source/cluster_filter.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "io/source/open_source.hpp"
#include "shoal/core/text.hpp"

namespace shoal {
namespace {

constexpr Index compared_labels = 4096;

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

    void fetch(const Communicator& ranks, Range rows) const override {
        source_->fetch(ranks, rows);
    }
    std::string place(Index row) const override { return source_->place(row); }
    Index cache_bytes() const override { return source_->cache_bytes(); }

private:
    std::shared_ptr<const Source> source_;
    std::unique_ptr<Source> clusters_;
    std::set<double> chosen_;
};

/// Compares the first row labels, if both have any.
void require_same_rows(const Source& source, const Source& clusters) {
    const Range first{0,
                      std::min<Index>({source.layout().readable_rows.value_or(source.layout().rows),
                                       clusters.layout().rows, compared_labels})};
    std::vector<Array> labels;
    for (const Source* side : {&source, &clusters}) {
        const std::vector<Field>& fields = side->layout().fields;
        const Index field =
            std::ranges::find(fields, Field::Role::label, &Field::role) - fields.begin();
        if (field == std::ssize(fields)) return;
        labels.push_back(side->read({.rows = first, .single_fields = {&field, 1}}).front());
    }
    for (Index i = 0; i < first.end; ++i) {
        if (labels[0].text_at(i) == labels[1].text_at(i)) continue;
        throw input_error(
            fmt::format("--within needs the rows that were clustered, in their order. Row {} is "
                        "'{}' in {}, but '{}' in {}",
                        i, labels[0].text_at(i), source.layout().name, labels[1].text_at(i),
                        clusters.layout().name));
    }
}

/// Collective. A cluster that has no row is most likely a typing error.
void require_rows_in(const std::set<double>& chosen, const Source& clusters,
                     const Communicator& ranks) {
    constexpr Index run = Index{1} << 16;
    const Index first_field = 0;
    const Range mine = ranks.share_of(clusters.layout().rows);
    std::set<double> unseen = chosen;
    ranks.agree([&] {
        Vector values;
        for (Index first = mine.begin; first < mine.end && !unseen.empty(); first += run) {
            values.resize(std::min(run, mine.end - first));
            clusters.read({{first, first + std::ssize(values)},
                           {&first_field, 1},
                           Precision::float64,
                           values.data()});
            for (const double value : values) {
                if (!std::isnan(value)) unseen.erase(value);
            }
        }
    });
    std::vector<Index> has_rows;
    has_rows.reserve(chosen.size());
    for (const double cluster : chosen) has_rows.push_back(unseen.contains(cluster) ? 0 : 1);
    ranks.combine(has_rows, Communicator::Operation::max);
    const auto empty = std::ranges::find(has_rows, 0);
    if (empty == has_rows.end()) return;
    throw input_error(
        fmt::format("--within: {} has no row in the cluster {}. Clusters count from 0",
                    clusters.layout().name, *std::next(chosen.begin(), empty - has_rows.begin())));
}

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
    std::unique_ptr<Source> clusters;
    const auto failure = failure_of([&] {
        clusters = open_source(team, {within.substr(0, colon)}, {.dataset = "/rows/cluster"});
    });
    if (failure && failure->kind() != ErrorKind::request) throw Error(*failure);
    if (failure)
        throw input_error(
            fmt::format("--within needs a clustering's result whose --outputs or --no-rows has not "
                        "left out the clusters: {}",
                        failure->what()));
    if (clusters->layout().rows != source->layout().rows && !source->layout().readable_rows) {
        throw input_error(fmt::format("--within: {} has {}, but {} has {}", clusters->layout().name,
                                      counted(clusters->layout().rows, "row"),
                                      source->layout().name, format_count(source->layout().rows)));
    }
    source->fetch_start(team.communicator(), compared_labels);
    team.communicator().on_root([&] { require_same_rows(*source, *clusters); });
    require_rows_in(chosen, *clusters, team.communicator());
    return std::make_shared<ClusterFilter>(std::move(source), std::move(clusters),
                                           std::move(chosen));
}

}  // namespace shoal
