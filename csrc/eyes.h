// Reads the eyes: where the pupils are, how open they are, and where they look.
#pragma once

#include <vector>

#include "following.h"

namespace gazesdk {

constexpr double kMinVisibility = 0.5, kClearVisibility = 0.7;
constexpr double kShut = 0.25;  // openness below which the lid hides the pupil

using Gaze = Vec3;                   // yaw, pitch and sigma in degrees
using Pupils = std::array<Vec2, 2>;  // frame pixels, the image's left first

struct EyeReading {
  std::optional<double> left, right;  // the person's own; openness, unless it is not visible
  bool closed = false;
  std::optional<Pupils> pupils;
  std::optional<Gaze> gaze;  // in the upright view, if an eye is open and visible
  bool is_clear = false;     // an eye is visible beyond doubt
};

// One angle in a network's output: `count` logits from `first`, where bin i stands for `offset + i * width`.
// A count of one is the angle itself, in units of `width`.
struct Axis {
  Output output;
  size_t first, count;
  double width, offset;
};

struct EyeReader {
  Network network;
  Axis yaw, pitch;
  Output eyes, sigma;  // for each eye, the image's left first: x, y, openness and visibility
  double span;         // of the crop, in eye distances

  // A null face is not in view.
  // Eyes that are fewer pixels apart than the first limit are not read, and than the second give no gaze.
  std::vector<EyeReading> read(const Frame& frame, const std::vector<const Landmarks*>& faces,
                               double least_for_state, double least_for_gaze) const;
};

}  // namespace gazesdk
