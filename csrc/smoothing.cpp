#include "smoothing.h"

namespace gazesdk {
namespace {

// The exact step response of a first-order low-pass, so that any frame rate gives the same curve.
double share_of_new(double hz, double elapsed) { return -std::expm1(-360 * kDegree * hz * elapsed); }

double wrapped(double degrees) { return std::remainder(degrees, 360); }

}  // namespace

const std::vector<double>& OneEuroFilter::update(const std::vector<double>& value, double seconds) {
  const double elapsed = seconds - seconds_;
  seconds_ = seconds;
  if (value.size() == value_.size() && elapsed > 0) {
    const double velocity_share = share_of_new(speed_hz_, elapsed);
    double speed_squared = 0;
    for (size_t i = 0; i < value.size(); ++i) {
      velocity_[i] += velocity_share * (wrapped(value[i] - value_[i]) / elapsed - velocity_[i]);
      speed_squared += velocity_[i] * velocity_[i];
    }
    // One value that is not finite must not spoil all that follow it.
    if (std::isfinite(speed_squared)) {
      const double share = share_of_new(rest_hz_ + hz_per_speed_ * std::sqrt(speed_squared), elapsed);
      for (size_t i = 0; i < value.size(); ++i) {
        value_[i] = wrapped(value_[i] + share * wrapped(value[i] - value_[i]));
      }
      return value_;
    }
  }
  velocity_.assign(value.size(), 0);
  return value_ = value;
}

Vec2 DirectionFilter::update(const Vec2& angles, double sigma, double seconds) {
  const double turn = speed_ * (seconds - seconds_), before = variance_ + turn * turn;
  const double share = before / (before + sigma * sigma);
  // One value that is not finite must not spoil all that follow it.
  const bool goes_on = turn > 0 && share < 1 && std::isfinite(angles_[0] + angles_[1]);
  seconds_ = seconds;
  variance_ = sigma * sigma * (goes_on ? share : 1);
  if (!goes_on) return angles_ = angles;
  return angles_ = angles_of((1 - share) * direction_of(angles_[0], angles_[1]) +
                             share * direction_of(angles[0], angles[1]));
}

}  // namespace gazesdk
