#include "levels.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "dispatch.h"

namespace gazesdk {
namespace {

constexpr size_t kLanes = 16;  // separate sums, which the compiler may keep in vectors
// A picture is brightened until its mean plus two deviations reaches this level, but by no more than this.
constexpr float kWellLit = 120, kMaxGain = 8;
// And only while no more than this share of it turns white: a small lit face in the dark must not.
constexpr float kMaxClipped = 0.003;
constexpr size_t kSampleStep = 5;

template <typename Term>
inline float mean_of(const float* values, size_t count, Term term) {
  float sums[kLanes]{};
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += term(values[i + lane]);
  }
  for (; i < count; ++i) sums[0] += term(values[i]);
  return std::accumulate(sums, sums + kLanes, 0.0f) / count;
}

struct Moments {
  float mean, variance;
};

inline Moments moments_of(const float* values, size_t count) {
  const float mean = mean_of(values, count, [](float value) { return value; });
  return {mean, mean_of(values, count, [=](float value) { return (value - mean) * (value - mean); })};
}

// The level that all but `kMaxClipped` of a sample stays under.
inline float highlight(const TensorFormat& format, const float* tensor) {
  const size_t area = static_cast<size_t>(format.width) * format.height;
  int counts[256]{}, total = 0;
  for (int c = 0; c < format.channels(); ++c) {
    for (size_t i = 0; i < area; i += kSampleStep, ++total) {
      const float level = tensor[c * area + i] * format.deviation[c] + format.mean[c];
      ++counts[level > 0 ? static_cast<int>(std::min(level + 0.5f, 255.0f)) : 0];
    }
  }
  int level = 255;
  for (int above = counts[level]; above <= kMaxClipped * total;) above += counts[--level];
  return level;
}

inline void expose(const TensorFormat& format, float* tensor) {
  const size_t area = static_cast<size_t>(format.width) * format.height;
  float mean = 0, power = 0;
  for (int c = 0; c < format.channels(); ++c) {
    const Moments own = moments_of(tensor + c * area, area);
    const float deviation = format.deviation[c], level = own.mean * deviation + format.mean[c];
    mean += level / format.channels();
    power += (own.variance * deviation * deviation + level * level) / format.channels();
  }
  const float top = mean + 2 * std::sqrt(std::max(power - mean * mean, 0.0f));
  if (!(top < kWellLit)) return;
  const float gain = 1 / std::max({top / kWellLit, highlight(format, tensor) / 255, 1 / kMaxGain});
  for (int c = 0; c < format.channels(); ++c, tensor += area) {
    const float black = -format.mean[c] / format.deviation[c], white = black + 255 / format.deviation[c];
    for (size_t i = 0; i < area; ++i) tensor[i] = std::min(black + gain * (tensor[i] - black), white);
  }
}

inline void fold(int half, int height, float* tensor) {
  const std::vector<float> picture(tensor, tensor + 2 * static_cast<size_t>(half) * height);
  float* mirrored = tensor + picture.size() / 2;
  for (auto row = picture.begin(); row != picture.end(); row += 2 * half) {
    tensor = std::copy(row, row + half, tensor);
    mirrored = std::reverse_copy(row + half, row + 2 * half, mirrored);
  }
}

inline void standardise(float noise_floor, size_t count, float* plane) {
  const auto [mean, variance] = moments_of(plane, count);
  const float scale = 1 / std::sqrt(variance + noise_floor * noise_floor);
  for (size_t i = 0; i < count; ++i) plane[i] = (plane[i] - mean) * scale;
}

}  // namespace

GAZESDK_FOR_EACH_CPU
void prepare(const InputFormat& format, float* tensor) {
  if (format.auto_exposure) expose(format.picture, tensor);
  if (format.halves) fold(format.plane_width(), format.picture.height, tensor);
  const size_t area = format.size() / format.planes();
  for (int plane = 0; format.noise_floor && plane < format.planes(); ++plane) {
    standardise(*format.noise_floor, area, tensor + plane * area);
  }
}

}  // namespace gazesdk
