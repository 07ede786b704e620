// Filters for angles over time.
#pragma once

#include <vector>

#include "geometry.h"

namespace gazesdk {

// The One Euro filter (Casiez, Roussel and Vogel 2012): steady at rest, and quick when the value moves.
// It filters angles in degrees together, so that all of them follow when any of them moves. Each goes the
// short way round: from behind, yaw jumps between 180 and -180, and smoothing must not take it through zero.
class OneEuroFilter {
 public:
  // The cut-off is `rest_hz`, plus `hz_per_speed` for each degree per second of their joint speed.
  OneEuroFilter(double rest_hz, double hz_per_speed, double speed_hz)
      : rest_hz_(rest_hz), hz_per_speed_(hz_per_speed), speed_hz_(speed_hz) {}

  // Starts afresh on the first call, and when the length changes or time does not advance.
  const std::vector<double>& update(const std::vector<double>& value, double seconds);

 private:
  double rest_hz_, hz_per_speed_, speed_hz_, seconds_ = 0;
  std::vector<double> value_, velocity_;
};

// A Kalman filter for a direction, as yaw and pitch in degrees. The One Euro filter takes every leap for a
// quick move. This one follows a reading only as far as its sigma warrants, and an exact one at once.
class DirectionFilter {
 public:
  explicit DirectionFilter(double degrees_per_second) : speed_(degrees_per_second) {}

  // Starts afresh on the first call, and when time does not advance.
  Vec2 update(const Vec2& angles, double sigma, double seconds);

 private:
  double speed_, variance_ = 0, seconds_ = NAN;
  Vec2 angles_{};
};

}  // namespace gazesdk
