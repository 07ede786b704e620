// One kernel, in the compiler's portable vectors. Only their width differs between instruction sets.
#include "convnet.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "bins.h"

namespace gazesdk {
namespace {

using Layer = ConvNet::Layer;

constexpr double kPrefetchLead = 1.4;  // the last weights are fetched well before the last sums
constexpr int kMaxSide = 1 << 14;
constexpr size_t kMaxValues = 1 << 24;

// Maps with a border of zeros, which the next layer's padding reads.
struct Bordered {
  float* values;
  Maps maps;
  int border;

  size_t row_step() const { return static_cast<size_t>(maps.width + 2 * border) * maps.channels; }
  size_t size() const { return maps.count * (maps.height + 2 * border) * row_step(); }
  // Rows and columns count from the border's corner.
  float* at(int picture, int row, int column) const {
    return values + (picture * (maps.height + 2 * border) + row) * row_step() + column * maps.channels;
  }
  void clear() const {
    if (border) std::fill_n(values, size(), 0.0f);
  }
};

// Moves through the weights at the pace of the whole network's sums. The early layers have few weights and
// many sums, so the late layers' weights are in the cache by their turn.
struct Prefetch {
  uintptr_t address;
  size_t bytes_per_step;
};

struct Job {
  const Layer& layer;
  const uint32_t* words;
  Bordered from, to;
};

// The pixels whose sums stay in registers. With more, GCC spills one for NEON too.
constexpr int tile_of(int lanes) { return lanes == 16 ? 8 : 6; }

template <int kLanes>
struct Kernel {
  typedef float Floats __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));
  typedef uint32_t Words __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));
  static constexpr int kBlock = 2 * kLanes;  // outputs; a word holds the weights of two
  static constexpr int kTile = tile_of(kLanes);

  // One block of outputs at a few pixels.
  template <int kPixels>
  static inline void tile(const Job& job, const uint32_t* words, float* const* from, float* const* to,
                          int outputs, Prefetch& prefetch) {
    const Floats* bias = reinterpret_cast<const Floats*>(words);
    const Words* weights = reinterpret_cast<const Words*>(words + kBlock);
    const size_t run = job.layer.columns * job.from.maps.channels, step = job.from.row_step();
    Floats sums[kPixels][2];
    for (auto& pair : sums) pair[0] = bias[0], pair[1] = bias[1];
    auto [ahead, pace] = prefetch;
    for (size_t start = 0; start < job.layer.rows * step; start += step) {
      for (size_t i = start; i < start + run; ++i, ++weights) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead += pace), 0, 2);
        const Floats first = (Floats)(*weights << 16), second = (Floats)(*weights & 0xffff0000);
#pragma GCC unroll 8
        for (int p = 0; p < kPixels; ++p) {
          sums[p][0] += first * from[p][i];
          sums[p][1] += second * from[p][i];
        }
      }
    }
    prefetch.address = ahead;
    const Floats floor = Floats{} + (job.layer.activation == Activation::kRelu ? 0 : -INFINITY);
#pragma GCC unroll 8
    for (int p = 0; p < kPixels; ++p) {
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        const Floats value = sums[p][half] < floor ? floor : sums[p][half];
        const int left = outputs - half * kLanes;
        if (left >= kLanes) *reinterpret_cast<Floats*>(to[p] + half * kLanes) = value;
        if (left > 0 && left < kLanes)
          std::copy_n(reinterpret_cast<const float*>(&value), left, to[p] + half * kLanes);
      }
    }
  }

  static inline void convolve(const Job& job, Prefetch& prefetch) {
    const auto [count, height, width, channels] = job.to.maps;
    const int stride = job.layer.stride, border = job.to.border;
    const size_t block_words = kBlock + job.layer.rows * job.layer.columns * job.from.maps.channels * kLanes;
    const uint32_t* words = job.words;
    for (int first = 0; first < channels; first += kBlock, words += block_words) {
      float *from[kTile], *to[kTile];
      int held = 0;
      for (int picture = 0; picture < count; ++picture) {
        for (int row = 0; row < height; ++row) {
          for (int column = 0; column < width; ++column) {
            from[held] = job.from.at(picture, row * stride, column * stride);
            to[held] = job.to.at(picture, row + border, column + border) + first;
            if (++held == kTile) tile<kTile>(job, words, from, to, channels - first, prefetch), held = 0;
          }
        }
      }
      if (held % 2) from[held] = from[0], to[held] = to[0];
      for (int p = 0; p < held; p += 2) tile<2>(job, words, from + p, to + p, channels - first, prefetch);
    }
  }
};

#ifdef __x86_64__
__attribute__((target("avx512f"), flatten)) void convolve_16(const Job& job, Prefetch& prefetch) {
  Kernel<16>::convolve(job, prefetch);
}

__attribute__((target("avx2,fma"), flatten)) void convolve_8(const Job& job, Prefetch& prefetch) {
  Kernel<8>::convolve(job, prefetch);
}
#endif

int widest_lanes([[maybe_unused]] int limit) {
#ifdef __x86_64__
  if (limit >= 16 && __builtin_cpu_supports("avx512f")) return 16;
  if (limit >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
  return 4;
}

__attribute__((flatten)) void convolve([[maybe_unused]] int lanes, const Job& job, Prefetch& prefetch) {
#ifdef __x86_64__
  if (lanes == 16) return convolve_16(job, prefetch);
  if (lanes == 8) return convolve_8(job, prefetch);
#endif
  Kernel<4>::convolve(job, prefetch);
}

// Writes a head's answers, and returns their end.
float* finish(const Layer& head, const float* sums, float* answers) {
  const size_t size = head.to.size(), half = size / 2;
  if (head.activation == Activation::kGated) {
    return std::transform(sums, sums + half, sums + half, answers, [](float value, float gate) {
      return std::clamp(value, 0.0f, 1.0f) / (1 + std::exp(-gate));
    });
  }
  if (head.activation == Activation::kBinned) {
    *answers = decode_bins(sums, size - 2, sums[size - 2], sums[size - 1]).first;
    return answers + 1;
  }
  if (head.activation != Activation::kExp) return std::copy_n(sums, size, answers);
  return std::transform(sums, sums + size, answers, [](float value) { return std::exp(value); });
}

void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

bool are_sides(std::initializer_list<int> sides) {
  return std::min(sides) >= 1 && std::max(sides) <= kMaxSide;
}

}  // namespace

ConvNet::ConvNet(Maps maps, const std::vector<Convolution>& trunk, const std::vector<Convolution>& heads,
                 int max_lanes)
    : lanes_(widest_lanes(max_lanes)), trunk_size_(trunk.size()) {
  require(!trunk.empty() && !heads.empty(), "a network needs a trunk and a head");
  require(are_sides({maps.count, maps.height, maps.width, maps.channels}),
          "the input's shape is out of range");
  for (const Convolution& layer : trunk) {
    require(layer.activation <= Activation::kRelu, "a trunk's layer is linear, or ends in a ReLU");
    maps = append(layer, maps);
  }
  for (const Convolution& head : heads) {
    const bool is_gated = head.activation == Activation::kGated,
               is_binned = head.activation == Activation::kBinned;
    require(append(head, maps).size() == static_cast<size_t>(head.outputs) && !head.padding,
            "a head must be a dense layer");
    require(!is_gated || head.outputs % 2 == 0, "a gated head needs a gate for each value");
    require(!is_binned || head.outputs > 2, "a binned head needs a bin");
    output_size_ += is_binned ? 1 : head.outputs / (is_gated ? 2 : 1);
  }
}

Maps ConvNet::append(const Convolution& layer, Maps from) {
  const auto [weights, bias, outputs, rows, columns, inputs, stride, padding, activation] = layer;
  require(are_sides({outputs, rows, columns, inputs, stride}) && padding >= 0 && padding < rows,
          "a layer's shape is out of range");
  if (rows * columns == 1 && from.size() == static_cast<size_t>(inputs)) from = {1, 1, 1, inputs};
  const int down = from.height + 2 * padding - rows, across = from.width + 2 * padding - columns;
  require(inputs == from.channels && down >= 0 && across >= 0, "a layer does not fit the one before");
  const Maps to{from.count, down / stride + 1, across / stride + 1, outputs};
  scratch_size_ = std::max({scratch_size_, Bordered{nullptr, from, padding}.size(), to.size()});
  require(scratch_size_ <= kMaxValues, "the network is too large");
  layers_.push_back({from, to, rows, columns, stride, padding, activation, words_.size()});

  const size_t taps = static_cast<size_t>(rows) * columns * inputs;
  for (int first = 0; first < outputs; first += 2 * lanes_) {
    const size_t start = words_.size();
    words_.resize(start + (2 + taps) * lanes_);
    for (int i = 0; i < std::min(2 * lanes_, outputs - first); ++i) {
      std::memcpy(&words_[start + i], bias + first + i, sizeof(float));
      for (size_t tap = 0; tap < taps; ++tap) {
        const uint32_t weight = weights[(first + i) * taps + tap];
        words_[start + (2 + tap) * lanes_ + i % lanes_] |= weight << (i < lanes_ ? 0 : 16);
      }
    }
    steps_ += taps * (to.size() / outputs / tile_of(lanes_) + 1);
  }
  return to;
}

void ConvNet::run(const float* input, float* outputs) const {
  // All networks in a thread share it, so that the second finds it in the cache.
  static thread_local std::vector<float> scratch;
  scratch.resize(std::max(scratch.size(), 2 * scratch_size_));
  const auto input_of = [&](size_t index) {
    const Layer& layer = layers_[index];
    return Bordered{scratch.data() + std::min(index, trunk_size_) % 2 * (scratch.size() / 2), layer.from,
                    layer.padding};
  };

  const Bordered first = input_of(0);
  const size_t row_size = first.maps.width * first.maps.channels;
  first.clear();
  for (int picture = 0; picture < first.maps.count; ++picture) {
    for (int row = 0; row < first.maps.height; ++row, input += row_size) {
      std::copy_n(input, row_size, first.at(picture, row + first.border, first.border));
    }
  }

  const size_t pace = kPrefetchLead * words_.size() * sizeof(uint32_t) / steps_;
  Prefetch prefetch{reinterpret_cast<uintptr_t>(words_.data()), pace};
  for (size_t index = 0; index < layers_.size(); ++index) {
    const Layer& layer = layers_[index];
    const bool is_head = index >= trunk_size_;
    Bordered to = input_of(is_head ? trunk_size_ - 1 : index + 1);
    to = {to.values, layer.to, is_head ? 0 : to.border};
    to.clear();
    convolve(lanes_, {layer, words_.data() + layer.first_word, input_of(index), to}, prefetch);
    if (is_head) outputs = finish(layer, to.values, outputs);
  }
}

}  // namespace gazesdk
