#include "kernels/simd/targets.hpp"

#include <hwy/targets.h>

namespace shoal::kernels {
namespace {

std::string name_of_target(std::int64_t target) {
    if (target == HWY_AVX3) return "AVX-512";
    if (target == HWY_SCALAR || target == HWY_EMU128) return "no vector instructions";
    return hwy::TargetName(target);
}

const std::vector<std::int64_t>& usable_targets() {
    static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
    return targets;
}

}  // namespace

std::string instruction_set() {
    return name_of_target(hwy::SupportedAndGeneratedTargets().front());
}

std::vector<std::string> instruction_sets() {
    std::vector<std::string> names;
    for (const std::int64_t target : usable_targets()) names.push_back(name_of_target(target));
    return names;
}

void use_instruction_set(std::size_t choice) {
    hwy::SetSupportedTargetsForTest(usable_targets().at(choice));
}

}  // namespace shoal::kernels
