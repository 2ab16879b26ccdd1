// sources: src/io/hdf5/storage/lzf.cpp

#include <cstdlib>
#include <vector>

#include "io/hdf5/storage/lzf.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const auto length = shoal::h5::lzf_length({data, size});
    if (!length) return 0;
    // The two agree only if every byte is written, and none is read before that.
    std::vector<std::uint8_t> over_zeros(*length, 0);
    std::vector<std::uint8_t> over_ones(*length, 255);
    shoal::h5::lzf_decode({data, size}, over_zeros.data());
    shoal::h5::lzf_decode({data, size}, over_ones.data());
    if (over_zeros != over_ones) std::abort();
    return 0;
}
