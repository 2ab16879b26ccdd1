#include "kernels/network/network.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network/network.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/multiply-inl.hpp"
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

/// One step of Adam for one row of a layer's weights. Clears `gradient`.
template <class T>
HWY_INLINE void adam_step(T rate, T decay, Index count, T* gradient, T* means, T* squares,
                          T* weights) {
    const Full<T> d;
    const auto blend = [=](T* average, auto value, double memory) HWY_ATTR {
        const auto blended = hn::MulAdd(hn::Set(d, static_cast<T>(memory)),
                                        hn::Sub(hn::Load(d, average), value), value);
        hn::Store(blended, d, average);
        return blended;
    };
    for (Index j = 0; j < count; j += lanes<T>) {
        const auto old = hn::Load(d, weights + j);
        const auto slope =
            hn::IfThenElseZero(hn::FirstN(d, count - j),
                               hn::MulAdd(hn::Set(d, decay), old, hn::Load(d, gradient + j)));
        hn::Store(hn::Zero(d), d, gradient + j);
        const auto mean = blend(means + j, slope, AdamState::mean_memory);
        // Adding 1e-12 prevents division by 0, and slow subnormal numbers.
        const auto square =
            blend(squares + j, hn::MulAdd(slope, slope, hn::Set(d, static_cast<T>(1e-12))),
                  AdamState::square_memory);
        hn::Store(hn::NegMulAdd(hn::Set(d, rate), hn::Div(mean, hn::Sqrt(square)), old), d,
                  weights + j);
    }
}

template <class T>
class NetworkPass {
public:
    NetworkPass(const Network& network, const NetworkLayers<T>& layers, bool learns)
        : network_(network),
          layers_(layers),
          learns_(learns),
          p_(network.shape.inputs),
          h_(network.shape.hidden),
          m_(network.shape.outputs),
          inputs_(network_rows, p_ + 1),
          hidden_(network_rows, h_ + 1),
          outputs_(network_rows, m_),
          slopes_(network_rows, h_),
          first_sums_(learns ? p_ + 1 : 0, h_),
          second_sums_(learns ? h_ + 1 : 0, m_) {}

    void forward(const T* x, Index first, Index count, const TakeOutputs& take) {
        const double* center = network_.center.data();
        const double* factor = network_.factor.data();
        for (Index i = 0; i < count; ++i) {
            T* z = inputs_.row(i);
            const T* own = x + (first + i) * p_;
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
            // Flush tiny derivatives to 0, or back-propagation would make slow subnormal numbers.
            for (Index c = 0; c < m_; ++c)
                outputs_.row(i)[c] = std::abs(exact[c]) < 1e-20 ? 0 : static_cast<T>(exact[c]);
        }
    }

    /// The forward pass, and back-propagation if `learns_` is set.
    void run(const Rows& rows, const TakeOutputs& take) {
        for (Index first = 0; first < rows.rows(); first += network_rows) {
            const Index count = std::min(network_rows, rows.rows() - first);
            forward(reinterpret_cast<const T*>(rows.bytes().data()), first, count, take);
            if (learns_) backward(count);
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

    /// Takes a step of Adam with the accumulated gradient, and clears the gradient.
    void step(const Batch& batch, NetworkLayers<T>& weights, NetworkLayers<T>& means,
              NetworkLayers<T>& squares) const {
        const auto update = [&](Padded<T> NetworkLayers<T>::*layer, const Activations<T>& sums,
                                double rate) HWY_ATTR {
            const Index rows = (weights.*layer).rows();
            for (Index i = 0; i < rows; ++i)
                adam_step(static_cast<T>(rate), static_cast<T>(i + 1 < rows ? batch.decay : 0),
                          (weights.*layer).columns(), sums.row(i), &(means.*layer)(i, 0),
                          &(squares.*layer)(i, 0), &(weights.*layer)(i, 0));
        };
        update(&NetworkLayers<T>::to_hidden, first_sums_, batch.first_rate);
        update(&NetworkLayers<T>::to_outputs, second_sums_, batch.second_rate);
        weights.transpose_outputs();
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
    bool learns_;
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
    const auto run = [&](const auto& layers) HWY_ATTR {
        NetworkPass pass(network, layers, gradient != nullptr);
        pass.run(rows, take);
        if (gradient != nullptr) pass.add_to(gradient);
    };
    rows.precision() == Precision::float32 ? run(network.narrow.value())
                                           : run(network.wide.value());
}

void take_adam_steps_kernel(const Network& network, Index count,
                            const std::function<Batch(Index)>& batch_of, const TakeOutputs& take,
                            AdamState& state) {
    const auto run = [&]<class T>(T /*precision*/) HWY_ATTR {
        NetworkLayers<T> weights(network.shape, state.weights);
        NetworkLayers<T> means(network.shape, state.means);
        NetworkLayers<T> squares(network.shape, state.squares);
        NetworkPass pass(network, weights, true);
        for (Index number = 0; number < count; ++number) {
            const Batch batch = batch_of(number);
            pass.run(batch.rows, take);
            pass.step(batch, weights, means, squares);
        }
        weights.copy_to(state.weights);
        means.copy_to(state.means);
        squares.copy_to(state.squares);
    };
    network.narrow ? run(float{}) : run(double{});
}

}  // namespace
}  // namespace shoal::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shoal::kernels {

HWY_EXPORT(run_network_kernel);
HWY_EXPORT(take_adam_steps_kernel);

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
    transpose_outputs();
}

template <class T>
void NetworkLayers<T>::copy_to(std::span<double> weights) {
    auto next = weights.begin();
    for (Padded<T>* layer : {&to_hidden, &to_outputs}) {
        for (Index i = 0; i < layer->rows(); ++i)
            next = std::copy_n(&(*layer)(i, 0), layer->columns(), next);
    }
}

template <class T>
void NetworkLayers<T>::transpose_outputs() {
    for (Index unit = 0; unit < from_outputs.columns(); ++unit) {
        for (Index c = 0; c < from_outputs.rows(); ++c) from_outputs(c, unit) = to_outputs(unit, c);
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

void take_adam_steps(const Network& network, Index count,
                     const std::function<Batch(Index)>& batch_of, const TakeOutputs& take,
                     AdamState& state) {
    HWY_DYNAMIC_DISPATCH(take_adam_steps_kernel)(network, count, batch_of, take, state);
}

}  // namespace shoal::kernels
#endif
