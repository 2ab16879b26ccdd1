#include "core/unicode.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <cstdlib>
#include <memory>

namespace shoal {
namespace {

std::string composed_with(int options, std::string_view text) {
    utf8proc_uint8_t* bytes = nullptr;
    const utf8proc_ssize_t length = utf8proc_map(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
        static_cast<utf8proc_option_t>(options | UTF8PROC_COMPOSE | UTF8PROC_STABLE));
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, &std::free);
    return length < 0 ? std::string(text) : std::string(bytes, bytes + length);
}

}  // namespace

bool is_ascii(std::string_view text) {
    unsigned char bits = 0;
    for (const char letter : text) bits |= static_cast<unsigned char>(letter);
    return bits < 0x80;
}

std::string composed(std::string_view text) {
    return is_ascii(text) ? std::string(text) : composed_with(0, text);
}

std::string with_escapes(std::string_view text, const std::function<bool(char32_t)>& is_escaped) {
    std::string shown;
    while (!text.empty()) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate(
            reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
        if (length > 0 && !is_escaped(static_cast<char32_t>(code))) {
            shown += text.substr(0, length);
        } else if (length > 1) {
            shown += fmt::format("\\u{:04x}", code);
        } else {
            const auto byte = static_cast<unsigned char>(text.front());
            shown += byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", byte);
        }
        text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
    }
    return shown;
}

std::string case_folded(std::string_view text) {
    return composed_with(UTF8PROC_CASEFOLD, text);
}

std::string compatibly_composed(std::string_view text) {
    return composed_with(UTF8PROC_COMPAT | UTF8PROC_IGNORE, text);
}

}  // namespace shoal
