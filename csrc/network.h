// A network on any back end, as the core sees it: buffers that never move, and a way to run it.
#pragma once

#include <chrono>
#include <functional>

#include "levels.h"

namespace gazesdk {

// One tensor of answers, with a row for each input.
struct Output {
  const float* values;
  size_t row_size;

  const float* row(size_t slot) const { return values + slot * row_size; }
};

struct Network {
  InputFormat format;
  float* inputs;
  size_t slots;                        // the largest batch
  std::function<void(size_t)> run;     // so many of the first inputs
  std::function<void(double)> on_cut;  // if set, it is told each crop's seconds

  void fill(size_t slot, const Frame& frame, const Mat3& to_frame) const {
    using Clock = std::chrono::steady_clock;
    const auto started = on_cut ? Clock::now() : Clock::time_point();
    cut(frame, to_frame, format, inputs + slot * format.size());
    if (on_cut) on_cut(std::chrono::duration<double>(Clock::now() - started).count());
  }
};

}  // namespace gazesdk
