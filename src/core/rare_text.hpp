#pragma once

#include <memory>
#include <string>

namespace shoal {

/// A text that is mostly empty, in a quarter of the room of a `std::string`. For members of which
/// there may be millions.
class RareText {
public:
    RareText() = default;
    RareText(std::string text)
        : text_(text.empty() ? nullptr : std::make_unique<std::string>(std::move(text))) {}
    RareText(const char* text) : RareText(std::string(text)) {}
    RareText(const RareText& other) : RareText(other.str()) {}
    RareText(RareText&&) = default;
    RareText& operator=(const RareText& other) { return *this = RareText(other); }
    RareText& operator=(RareText&&) = default;
    ~RareText() = default;

    const std::string& str() const {
        static const std::string none;
        return text_ ? *text_ : none;
    }
    operator const std::string&() const { return str(); }
    bool empty() const { return text_ == nullptr; }

    friend bool operator==(const RareText& a, const RareText& b) { return a.str() == b.str(); }

private:
    std::unique_ptr<std::string> text_;
};

}  // namespace shoal
