#include "table/rows/move_rows.hpp"

namespace shoal {
namespace {

Index values_in_row(const Array& array) {
    return element_count({array.shape().begin() + 1, array.shape().end()});
}

Array with_rows(const Array& like, Index rows) {
    Shape shape = like.shape();
    shape.front() = rows;
    return {like.type(), shape};
}

}  // namespace

Array slice_rows(const Array& array, Range rows) {
    Array slice = with_rows(array, rows.size());
    const Index first = rows.begin * values_in_row(array);
    if (array.type() == Type::text) {
        std::ranges::copy(array.texts().subspan(first, slice.size()), slice.texts().begin());
    } else {
        std::ranges::copy(
            array.bytes().subspan(first * bytes_of(array.type()), slice.bytes().size()),
            slice.bytes().begin());
    }
    return slice;
}

Array move_rows(const Communicator& ranks, Range held, const std::function<Array(Range)>& rows_in,
                Range wanted) {
    const std::vector<std::array<Range, 2>> all = ranks.gather_each(std::array{held, wanted});
    Array mine = with_rows(rows_in({held.begin, held.begin}), wanted.size());
    const Index width = values_in_row(mine);
    const auto place_of = [&](int from) {
        return (common_rows(all[from][0], wanted).begin - wanted.begin) * width;
    };
    if (mine.type() == Type::text) {
        const std::vector<Bytes> received = ranks.exchange([&](int to) {
            const Range rows = common_rows(held, all[to][1]);
            return rows.empty() ? Bytes() : pack(rows_in(rows));
        });
        for (int from = 0; from < ranks.size(); ++from) {
            if (received[from].empty()) continue;
            auto texts = unpack<Array>(received[from]);
            std::ranges::move(texts.texts(), mine.texts().begin() + place_of(from));
        }
        return mine;
    }
    const Index size = bytes_of(mine.type());
    std::vector<Array> sent(ranks.size());
    std::vector<Communicator::Outgoing> outgoing;
    std::vector<Communicator::Incoming> incoming;
    for (int other = 0; other < ranks.size(); ++other) {
        if (const Range rows = common_rows(held, all[other][1]); !rows.empty())
            outgoing.push_back({other, (sent[other] = rows_in(rows)).bytes()});
        if (const Range rows = common_rows(all[other][0], wanted); !rows.empty())
            incoming.push_back(
                {other, mine.bytes().subspan(place_of(other) * size, rows.size() * width * size)});
    }
    ranks.transfer(outgoing, incoming);
    return mine;
}

}  // namespace shoal
