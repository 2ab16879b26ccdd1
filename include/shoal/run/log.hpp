#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shoal/core/types.hpp"

namespace shoal {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Notes, warnings and progress. Every rank may call it; give only the root's a stream or a
/// listener.
class Log {
public:
    enum class Style : std::uint8_t {
        quiet,  ///< Warnings only
        lines,  ///< For a log file: a line of progress now and then
        bar     ///< For a terminal: one line that is redrawn
    };

    /// For a host that shows the log in its own way. The text of a `progress` replaces the last
    /// one, and an empty one ends it.
    enum class Event : std::uint8_t { note, warning, progress };
    using Listener = std::function<void(Event, const std::string& text)>;

    Log() = default;
    Log(std::FILE* stream, Style style);
    Log(Listener listener, Style style) : listener_(std::move(listener)), style_(style) {}

    void note(const std::string& text);

    /// Printed once, however often it is given.
    void warn(const std::string& text);
    const std::vector<std::string>& warnings() const { return warnings_; }

    /// Shows the progress again if it is time to, so that a long step is not silent.
    void show_progress();

private:
    friend class Progress;
    friend class HeldWarnings;

    struct Level {
        std::string label;
        double total;
        bool is_exact;
        double done = 0;
        std::string detail;

        // The pace is that from `began`, when `done_before` was done, to the last update.
        double done_before = 0;
        Clock::time_point began = Clock::now();
        Clock::time_point updated = began;

        std::optional<std::string> outlook() const;
    };

    void erase_bar();

    Listener listener_;
    Style style_ = Style::quiet;
    std::vector<std::string> warnings_;
    std::vector<std::string>* held_ = nullptr;
    std::vector<Level> levels_;
    Clock::time_point began_;
    Clock::time_point shown_;
    bool bar_drawn_ = false;
};

/// While this object lives, the log drops notes and collects warnings in `warnings`, so that a
/// warning from many similar tasks can be printed once.
class HeldWarnings {
public:
    HeldWarnings(Log& log, std::vector<std::string>& warnings)
        : log_(log), outer_(std::exchange(log.held_, &warnings)) {}
    HeldWarnings(const HeldWarnings&) = delete;
    HeldWarnings& operator=(const HeldWarnings&) = delete;
    ~HeldWarnings() { log_.held_ = outer_; }

private:
    Log& log_;
    std::vector<std::string>* outer_;
};

/// One level of progress, for the length of a scope. Levels nest, as iterations do within a
/// restart. The time left is estimated for the outermost that has a label, if its length is exact.
class Progress {
public:
    enum class Length : std::uint8_t {
        exact,
        at_most,
        unknown  ///< A prelude, which says nothing about the time that the whole will take
    };

    /// A `total` of 1 shows no count. `done` is what an earlier run has finished.
    Progress(Log& log, std::string label, Index total, Length length = Length::exact,
             Index done = 0);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void update(double done, std::string detail = "");

private:
    Log& log_;
    std::size_t level_;
};

}  // namespace shoal
