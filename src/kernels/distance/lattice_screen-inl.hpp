// The search for nearest centres on a `Lattice`, with a row in each lane.

#if defined(SHOAL_KERNELS_LATTICE_SCREEN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHOAL_KERNELS_LATTICE_SCREEN_INL
#undef SHOAL_KERNELS_LATTICE_SCREEN_INL
#else
#define SHOAL_KERNELS_LATTICE_SCREEN_INL
#endif

#include "kernels/distance/bounds-inl.hpp"

// Scalar code has no pairs of integers to multiply.
#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {

/// Screens a batch of rows.
class LatticeScreen {
public:
    static constexpr int vectors = 2;
    static constexpr Index rows = vectors * lanes<float>;

    LatticeScreen(const CenterPanel& panel, const Lattice& lattice)
        : panel_(panel),
          lattice_(lattice),
          stride_(padded_stride<float>(panel.centers.columns())),
          by_rows_(rows * stride_, 0),
          pairs_(rows * lattice.pairs) {}

    template <class T>
    HWY_INLINE void set_row(Index i, const T* x) {
        to_panel_units(panel_, x, &by_rows_[i * stride_]);
    }

    /// Fills the public arrays. Calls `meanwhile()` before each of `steps()` steps, to prefetch.
    template <class Meanwhile>
    HWY_INLINE void search(Meanwhile meanwhile) {
        Best best[vectors];
        Floats norms[vectors];
        for (int v = 0; v < vectors; ++v) {
            meanwhile();
            norms[v] = round_rows(v * lanes<float>);
        }
        for (Index first = 0; first < std::ssize(lattice_.norms); first += Lattice::group) {
            meanwhile();
            offer_group(first, best);
        }
        for (int v = 0; v < vectors; ++v) {
            meanwhile();
            judge(best[v], norms[v], v * lanes<float>);
        }
    }

    Index steps() const { return std::ssize(lattice_.norms) / Lattice::group + 2 * vectors; }

    // Each row's likeliest centre. It is the nearest if `uppers` is below `lowers`.
    HWY_ALIGN std::int32_t labels[rows] = {};
    HWY_ALIGN float uppers[rows] = {};  // at least the distance to it
    HWY_ALIGN float lowers[rows] = {};  // at most the distance to any other
    HWY_ALIGN float floors[rows] = {};  // at most the distance to any centre

private:
    static constexpr Full<float> df{};
    static constexpr Full<std::int32_t> di{};
    static constexpr Full<std::int16_t> halves{};
    using Floats = hn::Vec<Full<float>>;
    using Integers = hn::Vec<Full<std::int32_t>>;

    /// The two least scores |c|² - 2 x·c, each with its centre's number in its low bits.
    struct Best {
        HWY_INLINE Best() : least(hn::Set(di, hwy::LimitsMax<std::int32_t>())), second(least) {}
        Integers least, second;
    };

    /// Four neighbouring values from every fourth row.
    template <class D>
    HWY_INLINE hn::Vec<D> load_quarters(D d, const float* values) const {
        if constexpr (hn::MaxLanes(D()) == 4) {
            return hn::Load(d, values);
        } else {
            const hn::Half<D> half;
            return hn::Combine(d, load_quarters(half, values + hn::MaxLanes(half) * stride_),
                               load_quarters(half, values));
        }
    }

    /// Rounds a vector's worth of rows into `pairs_`, and returns their squared lengths. The pairs
    /// of a row that is longer than `Lattice::row_reach` are meaningless.
    HWY_INLINE Floats round_rows(Index first) {
        // A sum with this has no bits left for a fraction, and the integer in its low ones.
        const Floats rounder = hn::Set(df, 0x1.8p23F);
        const Floats steps = hn::Set(df, lattice_.steps_in_unit);
        Floats norms = hn::Zero(df);
        for (Index pair = 0; pair < lattice_.pairs; pair += 2) {
            Floats four[4];
            for (int i = 0; i < 4; ++i) {
                const float* values = &by_rows_[(first + i) * stride_ + 2 * pair];
                four[i] = hn::MulAdd(load_quarters(df, values), steps, rounder);
            }
            transpose_blocks(df, four);
            for (Index at = 0; at < 2; ++at) {
                const Floats low = hn::Sub(four[2 * at], rounder);
                const Floats high = hn::Sub(four[2 * at + 1], rounder);
                norms = hn::Add(norms, hn::MulAdd(low, low, hn::Mul(high, high)));
                hn::Store(pair_halves(di, hn::BitCast(di, four[2 * at]),
                                      hn::BitCast(di, four[2 * at + 1])),
                          di, &pairs_[(pair + at) * rows + first]);
            }
        }
        return norms;
    }

    HWY_INLINE void offer_group(Index first, Best (&best)[vectors]) const {
        constexpr int count = Lattice::group * vectors;
        Integers scores[count];
        Integers more[count];  // for CPUs that keep the two products of a pair apart
        for (Integers& sum : more) sum = hn::Zero(di);
        for (Integers& sum : scores) sum = hn::Zero(di);
        const std::uint32_t* centers = &lattice_.minus_twice[first * lattice_.pairs];
        const std::int32_t* x = pairs_.data();
#pragma GCC unroll 2
        for (const std::int32_t* end = x + lattice_.pairs * rows; x != end;
             x += rows, centers += Lattice::group) {
#pragma GCC unroll 8
            for (int at = 0; at < count; ++at) {
                const auto center = hn::Set(di, static_cast<std::int32_t>(centers[at / vectors]));
                scores[at] = hn::ReorderWidenMulAccumulate(
                    di, hn::BitCast(halves, center),
                    hn::BitCast(halves, hn::Load(di, x + at % vectors * lanes<float>)), scores[at],
                    more[at]);
            }
        }
        const Integers mask = hn::Set(di, lattice_.label_mask);
#pragma GCC unroll 8
        for (int at = 0; at < count; ++at) {
            const Integers key =
                hn::Add(hn::AndNot(mask, hn::RearrangeToOddPlusEven(scores[at], more[at])),
                        hn::Set(di, lattice_.norms[first + at / vectors]));
            Best& own = best[at % vectors];
            own.second = hn::Min(own.second, hn::Max(own.least, key));
            own.least = hn::Min(own.least, key);
        }
    }

    HWY_INLINE void judge(const Best& best, Floats norms, Index first) {
        const auto p = static_cast<float>(panel_.centers.columns());
        // A square is off by its label's bits, and by the rounding of floats of up to 2^31.
        const Floats error =
            hn::MulAdd(norms, hn::Set(df, panel_.margin),
                       hn::Set(df, static_cast<float>(2 * lattice_.label_mask + 512)));
        // The hundredth and the tenth cover the floats' rounding before and after the lattice.
        const Floats blur = hn::Set(df, 1.01F * std::sqrt(p) + 0.1F);
        const Floats step = hn::Set(df, 1 / lattice_.steps_in_unit);
        const auto root = [&](Integers key, Floats offset) HWY_ATTR {
            const Floats square = hn::Add(hn::Add(hn::ConvertTo(df, key), norms), offset);
            return hn::Sqrt(hn::Max(square, hn::Zero(df)));
        };
        const auto is_within = hn::Lt(norms, hn::Set(df, Lattice::row_reach * Lattice::row_reach));
        const auto below = [&](Integers key) HWY_ATTR {
            return hn::IfThenElseZero(is_within,
                                      hn::Mul(hn::Sub(root(key, hn::Neg(error)), blur), step));
        };
        const Floats above = hn::Mul(hn::Add(root(best.least, error), blur), step);
        hn::Store(hn::And(best.least, hn::Set(di, lattice_.label_mask)), di, labels + first);
        hn::Store(hn::IfThenElse(is_within, above, hn::Set(df, unbounded)), df, uppers + first);
        hn::Store(below(best.second), df, lowers + first);
        hn::Store(below(best.least), df, floors + first);
    }

    const CenterPanel& panel_;
    const Lattice& lattice_;
    Index stride_;
    Scratch<float> by_rows_;       // in the panel's units
    Scratch<std::int32_t> pairs_;  // as in `Lattice::minus_twice`, with all rows as one group
};

/// Calls `use(screen, rows)` for each batch of the rows `which`, until it returns false. Returns
/// how many rows it has seen.
template <class T, class Use>
HWY_INLINE Index screen_batches(const CenterPanel& panel, const Lattice& lattice, const T* x,
                                std::span<const std::int32_t> which, Use use) {
    constexpr Index batch = LatticeScreen::rows;
    const Index p = panel.centers.columns();
    const Index total = std::ssize(which);
    LatticeScreen screen(panel, lattice);
    // `which` skips rows, which defeats the hardware prefetcher.
    const Index fetched_at_once = ceil_div(batch, screen.steps());
    Index fetched = 0;
    const auto fetch_until = [&](Index end) HWY_ATTR {
        for (; fetched < std::min(end, total); ++fetched) prefetch(x + which[fetched] * p, p);
    };
    fetch_until(2 * batch);
    Index first = 0;
    for (bool goes_on = true; goes_on && first < total;) {
        const auto rows = which.subspan(first, std::min(batch, total - first));
        for (Index i = 0; i < std::ssize(rows); ++i) screen.set_row(i, x + rows[i] * p);
        screen.search([&]() HWY_ATTR {
            fetch_until(std::min(fetched + fetched_at_once, first + 3 * batch));
        });
        goes_on = use(screen, rows);
        first += std::ssize(rows);
    }
    return first;
}

}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
