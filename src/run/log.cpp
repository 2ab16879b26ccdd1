#include "shoal/run/log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "shoal/core/text.hpp"

namespace shoal {

void Log::note(const std::string& text) {
    if (held_ == nullptr) print_line(text);
}

void Log::print_line(const std::string& text) {
    if (stream_ == nullptr || style_ == Style::quiet) return;
    erase_bar();
    fmt::print(stream_, "{}\n", printable(text, true));
}

void Log::warn(const std::string& text) {
    std::vector<std::string>& given = held_ == nullptr ? warnings_ : *held_;
    if (std::ranges::count(given, text) > 0) return;
    given.push_back(text);
    if (stream_ == nullptr || held_ != nullptr) return;
    erase_bar();
    fmt::print(stream_, "shoal: warning: {}\n", printable(text));
}

void Log::erase_bar() {
    if (bar_drawn_) fmt::print(stream_, "\r\x1b[K");
    bar_drawn_ = false;
}

double Log::share_done() const {
    double share = 0;
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
        share = level->is_prelude ? 0 : std::min(1.0, (level->done + share) / level->total);
    }
    return share;
}

void Log::show_progress() {
    if (stream_ == nullptr || style_ == Style::quiet) return;
    // Lines thin out as a job goes on, so that a day's log stays short.
    const double elapsed = seconds_since(began_);
    const double interval = style_ == Style::bar ? 0.1 : std::clamp(elapsed / 4, 2.0, 300.0);
    if (seconds_since(shown_) < interval) return;
    shown_ = Clock::now();

    std::vector<std::string> parts;
    bool may_end_early = false;
    for (const Level& level : levels_) {
        may_end_early = may_end_early || level.may_end_early;
        if (level.label.empty()) continue;
        parts.push_back(level.total > 1
                            ? fmt::format("{} {:.0f}/{:.0f}", level.label,
                                          std::min(level.done + 1, level.total), level.total)
                            : level.label);
        if (!level.detail.empty()) parts.push_back(level.detail);
    }
    const double share = share_done();
    if (share > share_at_start_) {
        parts.push_back(
            fmt::format("ETA {}{}", may_end_early ? "within " : "",
                        format_duration(elapsed * (1 - share) / (share - share_at_start_))));
    }
    const std::string text = fmt::format("{:3.0f}% {}", 100 * share, join(parts, ", "));
    if (style_ == Style::lines) return print_line(text);

    // Wrapping is off while the bar is drawn, or a narrow terminal would fill with copies of it.
    constexpr int bar_width = 16;
    const auto filled = static_cast<int>(share * bar_width);
    fmt::print(stream_, "\r\x1b[?7l[{:#<{}}{:<{}}] {}\x1b[K\x1b[?7h", "", filled, "",
               bar_width - filled, printable(text));
    std::fflush(stream_);
    bar_drawn_ = true;
}

Progress::Progress(Log& log, std::string label, Index total, Length length, Index done)
    : log_(log), level_(log.levels_.size()) {
    log.levels_.push_back({std::move(label), static_cast<double>(std::max<Index>(total, 1)),
                           length == Length::at_most, length == Length::unknown,
                           static_cast<double>(done)});
    if (level_ == 0) log.began_ = log.shown_ = Clock::now();
    if (level_ == 0 || done > 0) log.share_at_start_ = log.share_done();
}

Progress::~Progress() {
    log_.levels_.pop_back();
    if (level_ == 0) log_.erase_bar();
}

void Progress::update(double done, std::string detail) {
    log_.levels_[level_].done = done;
    log_.levels_[level_].detail = std::move(detail);
    log_.show_progress();
}

}  // namespace shoal
