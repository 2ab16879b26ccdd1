#include "io/hdf5/storage/filters.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <map>

#include "io/hdf5/storage/lzf.hpp"

namespace shoal::h5 {
namespace {

constexpr H5Z_filter_t lzf_number = 32000;

/// Replaces `*buffer` by what it decodes to, and returns that length, or 0 for a failure.
std::size_t lzf_filter(unsigned flags, std::size_t /*parameter_count*/,
                       const unsigned* /*parameters*/, std::size_t bytes, std::size_t* capacity,
                       void** buffer) {
    if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
    const std::span stream(static_cast<const std::uint8_t*>(*buffer), bytes);
    const std::size_t length = lzf_length(stream).value_or(0);
    void* decoded = length == 0 ? nullptr : H5allocate_memory(length, false);
    if (decoded == nullptr) return 0;
    lzf_decode(stream, static_cast<std::uint8_t*>(decoded));
    H5free_memory(std::exchange(*buffer, decoded));
    *capacity = length;
    return length;
}

/// A file need not record the names of its filters.
std::string usual_filter_name(H5Z_filter_t number) {
    const std::map<H5Z_filter_t, std::string> names{
        {1, "gzip"},           {4, "szip"},    {307, "bzip2"},  {32001, "blosc"}, {32004, "lz4"},
        {32008, "bitshuffle"}, {32013, "zfp"}, {32015, "zstd"}, {32026, "blosc2"}};
    return names.contains(number) ? names.at(number) : "without a name";
}

}  // namespace

void provide_lzf(hid_t dataset) {
    unsigned flags = 0;
    const Id creation(H5Dget_create_plist(dataset));
    if (H5Pget_filter_by_id2(creation, lzf_number, &flags, nullptr, nullptr, 0, nullptr, nullptr) <
            0 ||
        H5Zfilter_avail(lzf_number) > 0)
        return;
    H5Z_class2_t filter{};
    filter.version = H5Z_CLASS_T_VERS;
    filter.id = lzf_number;
    filter.decoder_present = 1;
    filter.name = "lzf";
    filter.filter = lzf_filter;
    H5Zregister(&filter);
}

std::optional<std::vector<H5Z_filter_t>> own_filters(hid_t creation, Index value_bytes) {
    std::vector<H5Z_filter_t> filters;
    for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
        std::size_t count = 1;
        unsigned parameter = 0;
        const H5Z_filter_t number =
            H5Pget_filter2(creation, i, nullptr, &count, &parameter, 0, nullptr, nullptr);
        const bool is_known =
            number == H5Z_FILTER_DEFLATE || number == lzf_number ||
            (number == H5Z_FILTER_FLETCHER32 && i + 1 == H5Pget_nfilters(creation)) ||
            (number == H5Z_FILTER_SHUFFLE && parameter == value_bytes);
        if (!is_known) return std::nullopt;
        filters.push_back(number);
    }
    return filters;
}

std::span<std::byte> without_checksum(std::span<std::byte> stored) {
    constexpr std::uint64_t modulus = 65'535;
    constexpr std::size_t run = std::size_t{1} << 20;  // short enough that the sums do not overflow
    if (stored.size() < 4) return {};
    const std::span<std::byte> values = stored.first(stored.size() - 4);
    const auto byte = [&](std::size_t i) { return std::to_integer<std::uint64_t>(stored[i]); };
    // Fletcher's two sums, over words with the high byte first. A last odd byte is a high one.
    std::uint64_t sum = 0;
    std::uint64_t sum_of_sums = 0;
    for (std::size_t i = 0; i < values.size(); sum %= modulus, sum_of_sums %= modulus) {
        for (const std::size_t end = std::min(i + run, values.size()); i < end; i += 2) {
            sum += byte(i) << 8 | (i + 1 < end ? byte(i + 1) : 0);
            sum_of_sums += sum;
        }
    }
    const auto word = [&](std::size_t i) { return (byte(i) | byte(i + 1) << 8) % modulus; };
    const bool is_right = word(values.size()) == sum && word(values.size() + 2) == sum_of_sums;
    return is_right ? values : std::span<std::byte>();
}

bool undo_filter(H5Z_filter_t filter, Index value_bytes, std::span<const std::byte> stored,
                 std::span<std::byte> out) {
    const std::span in(reinterpret_cast<const std::uint8_t*>(stored.data()), stored.size());
    auto* const first = reinterpret_cast<std::uint8_t*>(out.data());
    if (filter == H5Z_FILTER_DEFLATE) {
        uLongf length = out.size();
        return uncompress(first, &length, in.data(), in.size()) == Z_OK && length == out.size();
    }
    if (filter == lzf_number) {
        if (lzf_length(in) != out.size()) return false;
        lzf_decode(in, first);
        return true;
    }
    // Shuffling has put the first bytes of all values together, then the second, and so on.
    if (in.size() != out.size()) return false;
    const Index count = std::ssize(in) / value_bytes;
    const auto unshuffle = [&](auto size) {
        for (Index i = 0; i < count; ++i) {
            for (Index byte = 0; byte < size; ++byte) first[i * size + byte] = in[byte * count + i];
        }
        return true;
    };
    // With a constant size, the compiler uses vector instructions.
    if (value_bytes == 4) return unshuffle(std::integral_constant<Index, 4>());
    if (value_bytes == 8) return unshuffle(std::integral_constant<Index, 8>());
    return unshuffle(value_bytes);
}

std::optional<std::string> missing_filter(hid_t dataset) {
    const Id creation(H5Dget_create_plist(dataset));
    for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
        std::array<char, 64> name{};
        const H5Z_filter_t number = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr,
                                                   name.size() - 1, name.data(), nullptr);
        if (H5Zfilter_avail(number) > 0) continue;
        return fmt::format("{} ({})", name[0] != '\0' ? name.data() : usual_filter_name(number),
                           number);
    }
    return std::nullopt;
}

}  // namespace shoal::h5
