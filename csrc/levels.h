// What is done to a crop's levels as a whole, after it is cut.
#pragma once

#include "crop.h"

namespace gazesdk {

// A network's input: how its picture is cut, and the steps that would cost far more inside its graph.
struct InputFormat {
  TensorFormat picture;
  bool auto_exposure = false;  // brightens a dim picture
  bool halves = false;  // a grey picture becomes two planes: its left half, and its right half mirrored
  // With it, each plane goes to zero mean and unit deviation. So much noise keeps a flat one flat.
  std::optional<float> noise_floor;

  int planes() const { return halves ? 2 : picture.channels(); }
  int plane_width() const { return halves ? picture.width / 2 : picture.width; }
  size_t size() const { return static_cast<size_t>(planes()) * picture.height * plane_width(); }
};

// Turns a picture into the input, in place.
void prepare(const InputFormat& format, float* tensor);

inline void cut(const Frame& frame, const Mat3& to_frame, const InputFormat& format, float* tensor) {
  crop(frame, to_frame, format.picture, tensor);
  prepare(format, tensor);
}

}  // namespace gazesdk
