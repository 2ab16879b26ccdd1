#include "io/hdf5/forms/pickle.hpp"

#include <utf8proc.h>

#include <array>
#include <charconv>
#include <map>

namespace shoal::h5 {
namespace {

using Value = std::shared_ptr<PickledValue>;

/// Python's raw-unicode-escape: Latin-1, with \u and \U for the other characters.
std::string unescaped_unicode(std::string_view line) {
    std::string text;
    while (!line.empty()) {
        utf8proc_int32_t code = line[0] & 0xff;
        std::size_t used = line.starts_with("\\u") ? 6 : line.starts_with("\\U") ? 10 : 1;
        used = std::min(used, line.size());
        if (used > 1) std::from_chars(line.data() + 2, line.data() + used, code, 16);
        std::array<utf8proc_uint8_t, 4> bytes{};
        text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
        line.remove_prefix(used);
    }
    return text;
}

/// The stack machine that a pickle is a program for. A null entry is a mark.
class Unpickler {
public:
    explicit Unpickler(std::string_view bytes) : rest_(bytes) {}

    Value run() {
        while (!rest_.empty()) {
            const char operation = rest_.front();
            rest_.remove_prefix(1);
            if (operation == '.') return stack_.size() == 1 ? stack_[0] : nullptr;
            if (!push_value(operation) && !rearrange(operation)) break;
        }
        return nullptr;
    }

private:
    std::string_view take_line() {
        const std::string_view line = rest_.substr(0, rest_.find('\n'));
        rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
        return line;
    }

    bool push_value(char operation) {
        if (std::string_view("VSILF").find(operation) == std::string_view::npos) return false;
        std::string_view line = take_line();
        if (operation == 'L' && line.ends_with('L')) line.remove_suffix(1);
        if (operation == 'S' && line.size() >= 2) line = line.substr(1, line.size() - 2);
        stack_.push_back(std::make_shared<PickledValue>());
        stack_.back()->text = operation == 'V' ? unescaped_unicode(line) : std::string(line);
        return true;
    }

    bool rearrange(char operation) {
        if (operation == '(') {
            stack_.emplace_back();
        } else if (operation == 'l' || operation == 't') {
            const auto mark = std::find(stack_.rbegin(), stack_.rend(), nullptr);
            if (mark == stack_.rend()) return false;
            *mark = std::make_shared<PickledValue>();
            (*mark)->items.assign(mark.base(), stack_.end());
            stack_.erase(mark.base(), stack_.end());
        } else if (operation == 'a' && stack_.size() >= 2 && stack_.back() && stack_.end()[-2]) {
            stack_.end()[-2]->items.push_back(stack_.back());
            stack_.pop_back();
        } else if (operation == 'p' && !stack_.empty()) {
            memo_[take_line()] = stack_.back();
        } else if (operation == 'g') {
            // Only a scalar may be fetched from the memo, so that no list can contain itself.
            stack_.push_back(memo_[take_line()]);
            return stack_.back() && stack_.back()->text && stack_.back()->items.empty();
        } else {
            return false;
        }
        return true;
    }

    std::string_view rest_;
    std::vector<Value> stack_;
    std::map<std::string_view, Value> memo_;
};

}  // namespace

std::shared_ptr<const PickledValue> unpickle(std::string_view bytes) {
    return Unpickler(bytes).run();
}

}  // namespace shoal::h5
