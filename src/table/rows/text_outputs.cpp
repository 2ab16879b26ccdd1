#include "table/rows/text_outputs.hpp"

#include <cstring>

namespace shoal {

void store_texts(Array texts, const RowOutput& output, const RowOutputs& out, Index index) {
    if (!output.is_varying) {
        for (Index i = 0; i < texts.size(); ++i)
            store_text(texts.texts()[i], output.text_width, out.get(index), i);
        return;
    }
    const auto kept = std::make_shared<const Array>(std::move(texts));
    std::ranges::copy(kept->texts(), out.get<std::string_view>(index));
    out.keep(kept);
}

std::string_view text_entry(const RowOutput& output, const void* array, Index entry) {
    if (output.is_varying) return static_cast<const std::string_view*>(array)[entry];
    const char* text = static_cast<const char*>(array) + entry * output.text_width;
    return {text, strnlen(text, output.text_width)};
}

}  // namespace shoal
