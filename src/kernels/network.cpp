#include "kernels/network.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network.cpp"
#include <hwy/foreach_target.h>

#include "kernels/multiply-inl.hpp"
// After the file above, which brings Highway itself.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shoal::kernels::HWY_NAMESPACE {
namespace {

constexpr Index network_rows = 16 * tile_rows;

/// Values for a batch of rows, with zeros up to whole tiles either way.
template <class T>
struct Activations {
    Activations(Index rows, Index columns)
        : stride(padded_stride<T>(round_up(columns, tile_rows))),
          values(round_up(rows, tile_rows) * stride, T{0}) {}

    T* row(Index i) const { return &values[i * stride]; }

    Index stride;
    Scratch<T> values;
};

template <class T>
class NetworkPass {
public:
    NetworkPass(const Network& network, const NetworkLayers<T>& layers, bool learns)
        : network_(network),
          layers_(layers),
          p_(network.shape.inputs),
          h_(network.shape.hidden),
          m_(network.shape.outputs),
          inputs_(network_rows, p_ + 1),
          hidden_(network_rows, h_ + 1),
          outputs_(network_rows, m_),
          slopes_(network_rows, h_),
          first_sums_(learns ? p_ + 1 : 0, h_),
          second_sums_(learns ? h_ + 1 : 0, m_) {}

    template <class In>
    void forward(const In* x, Index first, Index count, const TakeOutputs& take) {
        const double* center = network_.center.data();
        const double* factor = network_.factor.data();
        for (Index i = 0; i < count; ++i) {
            T* z = inputs_.row(i);
            const In* own = x + (first + i) * p_;
            for_each_vector<double>(p_, [=](auto d, Index j) HWY_ATTR {
                store(hn::Mul(hn::Sub(load(d, own + j), load(d, center + j)), load(d, factor + j)),
                      d, z + j);
            });
            z[p_] = 1;
        }
        times(inputs_, layers_.to_hidden, hidden_, count);
        const Full<T> d;
        for (Index i = 0; i < count; ++i) {
            T* units = hidden_.row(i);
            for (Index j = 0; j < h_; j += lanes<T>) {
                const auto sum = hn::Min(hn::Max(hn::LoadU(d, units + j), hn::Set(d, T{-40})),
                                         hn::Set(d, T{40}));
                const auto sigmoid =
                    hn::Div(hn::Set(d, T{1}), hn::Add(hn::Set(d, T{1}), hn::Exp(d, hn::Neg(sum))));
                hn::StoreU(hn::Sub(sigmoid, hn::Set(d, T{0.5})), d, units + j);
            }
            units[h_] = 1;
        }
        times(hidden_, layers_.to_outputs, outputs_, count);
        const Scratch<double> exact(m_);
        for (Index i = 0; i < count; ++i) {
            std::copy_n(outputs_.row(i), m_, exact.data());
            take(first + i, exact.data());
            // Slopes that are all but 0 would go on as slow subnormal numbers.
            for (Index c = 0; c < m_; ++c)
                outputs_.row(i)[c] = std::abs(exact[c]) < 1e-20 ? 0 : static_cast<T>(exact[c]);
        }
    }

    void backward(Index count) {
        add_transposed_times(hidden_, outputs_, second_sums_, count, h_ + 1, m_);
        times(outputs_, layers_.from_outputs, slopes_, count);
        for (Index i = 0; i < count; ++i) {
            T* slope = slopes_.row(i);
            const T* units = hidden_.row(i);
            for_each_vector<T>(h_, [=](auto d, Index j) HWY_ATTR {  // σ' = ¼ - (σ - ½)²
                store(hn::Mul(load(d, slope + j),
                              hn::NegMulAdd(load(d, units + j), load(d, units + j),
                                            hn::Set(d, T{0.25}))),
                      d, slope + j);
            });
        }
        add_transposed_times(inputs_, slopes_, first_sums_, count, p_ + 1, h_);
    }

    void add_to(double* gradient) const {
        const auto add = [&](const T* sums, Index count) HWY_ATTR {
            for_each_vector<double>(count, [=](auto d, Index j) HWY_ATTR {
                store(hn::Add(load(d, gradient + j), load(d, sums + j)), d, gradient + j);
            });
            gradient += count;
        };
        for (Index j = 0; j <= p_; ++j) add(first_sums_.row(j), h_);
        for (Index j = 0; j <= h_; ++j) add(second_sums_.row(j), m_);
    }

private:
    static void times(const Activations<T>& left, const Padded<T>& right, const Activations<T>& out,
                      Index count) {
        multiply<T>({left.row(0), left.stride, 1, right.data(), right.stride(), out.row(0),
                     out.stride, right.rows(), false},
                    count, right.columns());
    }

    static void add_transposed_times(const Activations<T>& left, const Activations<T>& right,
                                     const Activations<T>& sums, Index count, Index rows,
                                     Index columns) {
        multiply<T>({left.row(0), 1, left.stride, right.row(0), right.stride, sums.row(0),
                     sums.stride, count, true},
                    rows, columns);
    }

    const Network& network_;
    const NetworkLayers<T>& layers_;
    Index p_;
    Index h_;
    Index m_;
    Activations<T> inputs_;
    Activations<T> hidden_;
    Activations<T> outputs_;
    Activations<T> slopes_;
    Activations<T> first_sums_;
    Activations<T> second_sums_;
};

void run_network_kernel(const Network& network, const Rows& rows, const TakeOutputs& take,
                        double* gradient) {
    const auto run = [&](const auto* x, const auto& layers) HWY_ATTR {
        NetworkPass pass(network, layers, gradient != nullptr);
        for (Index first = 0; first < rows.rows(); first += network_rows) {
            const Index count = std::min(network_rows, rows.rows() - first);
            pass.forward(x, first, count, take);
            if (gradient != nullptr) pass.backward(count);
        }
        if (gradient != nullptr) pass.add_to(gradient);
    };
    rows.visit([&](const auto* x) HWY_ATTR {
        if constexpr (std::is_same_v<decltype(x), const float*>) {
            run(x, network.narrow.value());
        } else {
            run(x, network.wide.value());
        }
    });
}

}  // namespace
}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(run_network_kernel);

template <class T>
NetworkLayers<T>::NetworkLayers(const NetworkShape& shape, std::span<const double> weights)
    : to_hidden(shape.inputs + 1, shape.hidden),
      to_outputs(shape.hidden + 1, shape.outputs),
      from_outputs(shape.outputs, shape.hidden) {
    const double* next = weights.data();
    for (Padded<T>* layer : {&to_hidden, &to_outputs}) {
        for (Index i = 0; i < layer->rows(); ++i) {
            for (Index j = 0; j < layer->columns(); ++j) (*layer)(i, j) = static_cast<T>(*next++);
        }
    }
    for (Index unit = 0; unit < shape.hidden; ++unit) {
        for (Index c = 0; c < shape.outputs; ++c) from_outputs(c, unit) = to_outputs(unit, c);
    }
}

Network::Network(const NetworkShape& sizes, std::span<const double> weights, Vector input_center,
                 const Vector& input_scale, Precision precision)
    : shape(sizes), center(std::move(input_center)) {
    for (const double scale : input_scale) factor.push_back(1 / scale);
    if (precision == Precision::float32) {
        narrow.emplace(shape, weights);
    } else {
        wide.emplace(shape, weights);
    }
}

void run_network(const Network& network, const Rows& rows, const TakeOutputs& take,
                 double* gradient) {
    HWY_DYNAMIC_DISPATCH(run_network_kernel)(network, rows, take, gradient);
}

}  // namespace shoal::kernels
#endif
