// Joins one frame's readings of a face into its head, gaze and viewing directions, and smooths them.
#pragma once

#include "eyes.h"
#include "perceptron.h"
#include "smoothing.h"

namespace gazesdk {

constexpr double kBlindSigma = 111;  // degrees; 68% of all directions lie within this of any one

// A head's direction, where the face does not give it.
struct WholeHead {
  Vec3 angles;  // yaw, pitch and roll
  double sigma;
  bool has_face;  // whose keypoints are its own
};

struct Readings {
  const Landmarks& landmarks;
  std::optional<Pupils> pupils;
  std::optional<Gaze> gaze;                 // an engine's
  bool from_eyes;                           // and not from the whole head
  std::optional<Gaze> low_resolution_gaze;  // of eyes too small to be reported
  std::optional<WholeHead> head;
};

struct Directions {
  std::array<std::array<float, 2>, kKeypoints> keypoints;  // with the pupils
  Vec3 head;
  Gaze gaze;  // the head's, without an engine's
  std::optional<Vec2> viewing;
  bool is_square;  // the face is turned little enough for its angles to be trusted
};

class FaceFilter {
 public:
  // `viewing` takes a `head_shape` to a direction. With no timestamp, nothing is smoothed.
  Directions update(const Readings& readings, const Perceptron& viewing, std::optional<double> seconds);

 private:
  // A 30 degree glance lifts the cut-off enough for four fifths of it to pass within a thirtieth of a second.
  static constexpr double kRestHz = 0.5, kHzPerSpeed = 0.031, kSpeedHz = 2;
  static constexpr double kHeadSpeed = 400;  // degrees a second, in a quick turn

  std::optional<Vec2> viewing_of(const Gaze& head, const std::optional<Gaze>& gaze, const Readings& readings,
                                 std::optional<double> seconds);

  OneEuroFilter head_{kRestHz, kHzPerSpeed, kSpeedHz}, gaze_ = head_, viewing_ = head_;
  DirectionFilter facing_{kHeadSpeed};
  Vec2 last_viewing_{NAN, NAN};
};

}  // namespace gazesdk
