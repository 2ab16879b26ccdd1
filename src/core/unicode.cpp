#include "core/unicode.hpp"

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

std::string case_folded(std::string_view text) {
    return composed_with(UTF8PROC_CASEFOLD, text);
}

std::string compatibly_composed(std::string_view text) {
    return composed_with(UTF8PROC_COMPAT | UTF8PROC_IGNORE, text);
}

}  // namespace shoal
