// sources: src/methods/bayesnet/b[ei]*.cpp src/core/text.cpp src/core/record.cpp
// sources: src/core/*array.cpp src/core/error.cpp

#include <cstdlib>

#include "methods/bayesnet/bif.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    shoal::BeliefNetwork network;
    try {
        network = shoal::bayesnet::parse_bif(std::string(data, data + size), "fuzz.bif");
    } catch (const shoal::Error&) {
        return 0;
    }
    // What it accepts is sound, and reads back as it is written.
    const std::string written = shoal::bayesnet::to_bif(network);
    if (!network.is_sound() ||
        shoal::bayesnet::to_bif(shoal::bayesnet::parse_bif(written, "again.bif")) != written)
        std::abort();
    return 0;
}
