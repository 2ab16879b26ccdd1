#include "shoal/run/log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "shoal/core/text.hpp"

namespace shoal {
namespace {

std::string as_printed(Log::Event event, Log::Style style, const std::string& text) {
    if (event == Log::Event::warning) return fmt::format("shoal: warning: {}\n", text);
    if (event == Log::Event::note || style != Log::Style::bar) return text + '\n';
    // Wrapping is off while the bar is drawn, or a narrow terminal would fill with copies of it.
    return text.empty() ? "\r\x1b[K" : fmt::format("\r\x1b[?7l{}\x1b[K\x1b[?7h", text);
}

}  // namespace

Log::Log(std::FILE* stream, Style style) : style_(style) {
    if (stream == nullptr) return;
    listener_ = [=](Event event, const std::string& text) {
        print_to(stream, as_printed(event, style, text));  // a full or closed log ends no job
    };
}

void Log::note(const std::string& text) {
    if (!listener_ || style_ == Style::quiet || held_ != nullptr) return;
    erase_bar();
    listener_(Event::note, printable(text, true));
}

void Log::warn(const std::string& text) {
    std::vector<std::string>& given = held_ == nullptr ? warnings_ : *held_;
    if (std::ranges::count(given, text) > 0) return;
    given.push_back(text);
    if (!listener_ || held_ != nullptr) return;
    erase_bar();
    listener_(Event::warning, printable(text));
}

void Log::erase_bar() {
    if (bar_drawn_) listener_(Event::progress, "");
    bar_drawn_ = false;
}

std::optional<std::string> Log::Level::outlook() const {
    if (done <= done_before || done >= total) return std::nullopt;
    const double pace =
        std::chrono::duration<double>(updated - began).count() / (done - done_before);
    // Most loops that may end early do so long before their limit, which so says nothing of the
    // time.
    if (!is_exact) return format_duration(pace) + " each";
    const double left = pace * (total - done) - seconds_since(updated);
    return left > 0 ? std::optional("ETA " + format_duration(left)) : std::nullopt;
}

void Log::show_progress() {
    if (!listener_ || style_ == Style::quiet || levels_.empty()) return;
    // Lines thin out as a job goes on, so that a day's log stays short.
    const double elapsed = seconds_since(began_);
    const double interval = style_ == Style::bar ? 0.1 : std::clamp(elapsed / 4, 2.0, 300.0);
    if (seconds_since(shown_) < interval) return;
    shown_ = Clock::now();

    std::vector<std::string> parts;
    const Level* outermost = nullptr;
    for (const Level& level : levels_) {
        if (level.label.empty()) continue;
        if (outermost == nullptr) outermost = &level;
        parts.push_back(level.total > 1
                            ? fmt::format("{} {:.0f}/{:.0f}", level.label,
                                          std::min(level.done + 1, level.total), level.total)
                            : level.label);
        if (!level.detail.empty()) parts.push_back(level.detail);
    }
    if (outermost == nullptr) {
        parts.push_back(format_duration(elapsed) + " so far");
    } else if (const auto outlook = outermost->outlook()) {
        parts.push_back(*outlook);
    }
    const bool is_known = outermost != nullptr && outermost->is_exact;
    const double share = is_known ? std::min(1.0, outermost->done / outermost->total) : 0;
    const std::string text = fmt::format(
        "{:>4} {}", is_known ? fmt::format("{:.0f}%", 100 * share) : "...", join(parts, ", "));
    if (style_ == Style::lines) return listener_(Event::progress, printable(text));

    constexpr int bar_width = 16;
    const auto filled = static_cast<int>(share * bar_width);
    listener_(Event::progress, fmt::format("[{:#<{}}{:<{}}] {}", "", filled, "", bar_width - filled,
                                           printable(text)));
    bar_drawn_ = true;
}

Progress::Progress(Log& log, std::string label, Index total, Length length, Index done)
    : log_(log), level_(log.levels_.size()) {
    log.levels_.push_back({.label = std::move(label),
                           .total = static_cast<double>(std::max<Index>(total, 1)),
                           .is_exact = length == Length::exact,
                           .done = static_cast<double>(done),
                           .done_before = static_cast<double>(done)});
    if (level_ == 0) log.began_ = log.shown_ = Clock::now();
}

Progress::~Progress() {
    log_.levels_.pop_back();
    if (level_ == 0) log_.erase_bar();
}

void Progress::update(double done, std::string detail) {
    if (!log_.listener_) return;
    Log::Level& level = log_.levels_[level_];
    level.updated = Clock::now();
    if (done < level.done) {  // another pass has begun
        level.began = level.updated;
        level.done_before = done;
    }
    level.done = done;
    level.detail = std::move(detail);
    log_.show_progress();
}

}  // namespace shoal
