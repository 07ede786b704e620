// The 12 sectors of viewing direction in the image plane.
#pragma once

#include <optional>

#include "geometry.h"

namespace gazesdk {

constexpr int kSectors = 12;
constexpr double kFacing = 10;  // degrees from the line of sight, within which a bearing means nothing

// Sector k is centred 30 k degrees counter-clockwise from the image's right. Empty along the line of sight.
inline std::optional<int> sector_of(double yaw, double pitch) {
  const auto [right, up, toward] = direction_of(yaw, pitch);
  if (!(std::abs(toward) <= std::cos(kFacing * kDegree))) return std::nullopt;
  return (std::lrint(std::atan2(up, right) / kDegree * kSectors / 360) + kSectors) % kSectors;
}

}  // namespace gazesdk
