#include "io/source/grid_match.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "shoal/core/text.hpp"
#include "shoal/table/grid.hpp"

namespace shoal {
namespace {

constexpr Index no_match = -1;

/// One file may have a coordinate in single precision, and another in double.
double tolerance_of(const Vector& coordinates) {
    double largest = 0;
    for (const double value : coordinates) largest = std::fmax(largest, std::abs(value));
    return 0x1p-23 * largest;
}

/// For each entry of `fitted`, the place along `given` that has the same coordinate.
std::vector<Index> matching_places(const GridAxis& fitted, const GridAxis& given) {
    std::vector<Index> places(fitted.length, no_match);
    const bool has_both = fitted.values.size() > 0 && given.values.size() > 0;
    if (fitted.length == given.length && (!has_both || fitted.values == given.values)) {
        for (Index i = 0; i < fitted.length; ++i) places[i] = i;
        return places;
    }
    if (!has_both) return places;
    if (!fitted.has_numbers() || !given.has_numbers()) {
        std::map<std::string, Index> by_text;
        for (Index i = 0; i < given.length; ++i) by_text.emplace(given.values.text_at(i), i);
        for (Index i = 0; i < fitted.length; ++i) {
            const auto found = by_text.find(fitted.values.text_at(i));
            if (found != by_text.end()) places[i] = found->second;
        }
        return places;
    }
    std::map<double, Index> by_value;
    const Vector offered = given.places();
    for (Index i = 0; i < given.length; ++i) {
        if (std::isfinite(offered[i])) by_value.emplace(offered[i], i);
    }
    const Vector wanted = fitted.places();
    const double tolerance = std::max(tolerance_of(wanted), tolerance_of(offered));
    const Vector turns = fitted.is_longitude() ? Vector{0, -360, 360} : Vector{0};
    for (Index i = 0; i < fitted.length; ++i) {
        for (const double turn : turns) {
            const auto found = by_value.lower_bound(wanted[i] + turn - tolerance);
            if (found == by_value.end() || !(found->first <= wanted[i] + turn + tolerance))
                continue;
            places[i] = found->second;
            break;
        }
    }
    return places;
}

/// Finds the cells of one of the model's variables in the grid of new rows.
class VariableMatch {
public:
    VariableMatch(const Grid& fitted, Index variable, const SourceLayout& layout)
        : fitted_(fitted), own_(fitted.variables[variable]), layout_(layout), given_(*layout.grid) {
        const bool is_alone = fitted.variables.size() == 1 && given_.variables.size() == 1;
        const auto found =
            is_alone ? given_.variables.begin()
                     : std::ranges::find(given_.variables, own_.name, &GridVariable::name);
        if (found == given_.variables.end()) throw mismatch("it has no variable " + own_.name);
        other_ = &*found;
        first_cell_ = given_.cells_of(found - given_.variables.begin()).begin;
        const Shape shape = given_.shape_of(*other_);
        std::vector<bool> is_matched(shape.size());
        for (std::size_t a = 0; a < own_.axes.size(); ++a) {
            const GridAxis& axis = fitted.axes[own_.axes[a]];
            const std::optional<std::size_t> b = counterpart(a);
            if (!b && axis.length > 1) throw mismatch("it has no axis " + axis.name);
            if (b) is_matched[*b] = true;
            places_.push_back(b ? matching_places(axis, given_.axes[other_->axes[*b]])
                                : std::vector<Index>{0});
            strides_.push_back(
                b ? element_count({shape.begin() + static_cast<Index>(*b) + 1, shape.end()}) : 0);
        }
        for (std::size_t b = 0; b < shape.size(); ++b) {
            if (!is_matched[b] && shape[b] > 1)
                throw mismatch("it has the further axis " + given_.axes[other_->axes[b]].name);
        }
    }

    /// The new rows' cell at these places along the model's axes.
    Index cell_at(const std::vector<Index>& places) const {
        Index cell = first_cell_;
        for (std::size_t a = 0; a < places.size(); ++a) {
            const Index place = places_[a][places[a]];
            if (place == no_match)
                throw mismatch("it has no cell at " + fitted_.axes[own_.axes[a]].entry(places[a]));
            cell += place * strides_[a];
        }
        return cell;
    }

    /// Empty unless both state their units, and differ in them.
    std::string warning_of_units() const {
        if (own_.units == other_->units || own_.units.empty() || other_->units.empty()) return "";
        return fmt::format("{} has the units '{}', and the model was fitted on '{}'", other_->name,
                           other_->units, own_.units);
    }

    Error mismatch(const std::string& why) const {
        return input_error(fmt::format(
            "{} does not lie on the grid that the model was fitted on: {}", layout_.name, why));
    }

private:
    /// The other variable's axis with the same name, or else the same meaning.
    std::optional<std::size_t> counterpart(std::size_t a) const {
        const GridAxis& axis = fitted_.axes[own_.axes[a]];
        std::optional<std::size_t> alike;
        for (std::size_t b = 0; b < other_->axes.size(); ++b) {
            const GridAxis& other = given_.axes[other_->axes[b]];
            if (other.name == axis.name) return b;
            const bool is_only_renamed =
                a == b && axis.length == other.length && axis.values == other.values &&
                std::ranges::count(fitted_.axes, other.name, &GridAxis::name) == 0;
            if (is_only_renamed || (axis.is_latitude() && other.is_latitude()) ||
                (axis.is_longitude() && other.is_longitude()))
                alike = b;
        }
        return alike;
    }

    const Grid& fitted_;
    const GridVariable& own_;
    const SourceLayout& layout_;
    const Grid& given_;
    const GridVariable* other_ = nullptr;
    Index first_cell_ = 0;
    std::vector<std::vector<Index>> places_;  // for each of the model's axes
    std::vector<Index> strides_;              // between the new rows' cells along each of those
};

/// The axes of a curved grid only count, and its other coordinates say where the cells are.
void require_same_auxiliaries(const Grid& fitted, const Grid& given, const VariableMatch& match) {
    for (const GridVariable& own : fitted.auxiliaries) {
        const auto other = std::ranges::find(given.auxiliaries, own.name, &GridVariable::name);
        const bool is_placed = std::ranges::all_of(
            own.axes, [&](Index axis) { return fitted.axes[axis].values.size() > 0; });
        if (is_placed || other == given.auxiliaries.end() || own.values == other->values) continue;
        const Vector a = own.values.to_vector<double>();
        const double tolerance = tolerance_of(a);
        const auto is_close = [&](double x, double y) { return !(std::abs(x - y) > tolerance); };
        if (a.empty() || !std::ranges::equal(a, other->values.to_vector<double>(), is_close))
            throw match.mismatch(fmt::format("its coordinate {} has other values", own.name));
    }
}

}  // namespace

GridMatch match_grid(const Grid& fitted, const SourceLayout& layout) {
    const Grid& given = *layout.grid;
    std::vector<Index> field_of(given.cells_of(std::ssize(given.variables) - 1).end, no_match);
    for (Index field = 0; field < std::ssize(given.cells); ++field) {
        if (given.cells[field] != Grid::no_cell) field_of[given.cells[field]] = field;
    }
    std::map<Index, VariableMatch> matches;
    GridMatch found{std::vector<Index>(fitted.cells.size(), no_match)};
    for (Index j = 0; j < std::ssize(fitted.cells); ++j) {
        if (fitted.cell_of(j) == Grid::no_cell) continue;
        const auto [variable, places] = fitted.locate(fitted.cells[j]);
        const VariableMatch& match =
            matches.try_emplace(variable, fitted, variable, layout).first->second;
        const Index field = field_of[match.cell_at(places)];
        if (field == no_match)
            throw match.mismatch("it has no column for " + fitted.name_of(fitted.cells[j]));
        found.fields[j] = field;
    }
    if (!matches.empty()) require_same_auxiliaries(fitted, given, matches.begin()->second);
    for (const auto& [variable, match] : matches) {
        if (std::string warning = match.warning_of_units(); !warning.empty())
            found.warnings.push_back(std::move(warning));
    }
    return found;
}

}  // namespace shoal
