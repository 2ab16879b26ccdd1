#include "shoal/core/record.hpp"

#include "support/world.hpp"

namespace shoal::test {
namespace {

struct Inner {
    std::string name;
    bool flag = false;

    void serialize(Archive& archive) {
        archive("name", name);
        archive("flag", flag);
    }
    bool operator==(const Inner&) const = default;
};

struct Outer {
    Matrix matrix;
    std::uint64_t big = 0;
    std::vector<Inner> list;
    std::optional<Inner> maybe;
    Precision precision = Precision::float64;

    void serialize(Archive& archive) {
        archive("matrix", matrix);
        archive("big", big);
        archive("list", list);
        archive("maybe", maybe);
        archive("precision", precision);
    }
    bool operator==(const Outer&) const = default;
};

}  // namespace

TEST(Record, NestedFieldsSurvivePacking) {
    const Outer full{Matrix(2, 1, {0.1, -1e300}),
                     ~std::uint64_t{0},
                     {{"é", true}, {"", false}},
                     Inner{"x"},
                     Precision::float32};
    EXPECT_EQ(unpack<Outer>(pack(full)), full);
    EXPECT_EQ(unpack<Outer>(pack(Outer{})), Outer{});
}

TEST(Record, AWrongOrMissingFieldIsNamed) {
    Record record;
    record.set("model/centers", 1.5);
    EXPECT_THAT(refusal_of([&] { record.get<Matrix>("model/centers"); }),
                HasSubstr("model/centers"));
    EXPECT_THAT(refusal_of([&] { record.group("model").get<double>("sse"); }),
                HasSubstr("'sse' is missing"));
}

}  // namespace shoal::test
