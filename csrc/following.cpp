#include "following.h"

#include <algorithm>
#include <cstring>

namespace gazesdk {
namespace {

// Lips part by this much of a full yawn with the jaw still shut. By half a yawn, all of the gap is the jaw's.
constexpr double kPartedLips = 0.1, kHalfOpen = 0.5;

double jaw_drop(double gap) {
  return std::min(gap, kHalfOpen * (gap - kPartedLips) / (kHalfOpen - kPartedLips));
}

}  // namespace

std::optional<Landmarks> landmarks_of(const Keypoints& keypoints, const Keypoints& axes, const Lens& lens,
                                      double presence, double mouth) {
  const std::optional<Pose> pose = head_pose(keypoints, axes, lens);
  if (!pose) return std::nullopt;
  return Landmarks{keypoints, *pose, presence, mouth > 0 ? std::min(mouth, 1.0) : 0};
}

Estimate Follower::estimate(const Frame& frame, const Landmarks& near) const {
  const Mat3 to_frame = face_crop(near.keypoints, network.format.picture.width, span, 0);
  network.fill(0, frame, to_frame);
  network.run(1);
  Estimate found{to_frame, {}, *presence.values, jaw_drop(*mouth.values)};
  std::memcpy(&found.keypoints, keypoints.values, sizeof found.keypoints);
  return found;
}

Followed Follower::follow(const Frame& frame, const Lens& lens, const Landmarks& near,
                          const Thumbnail& before, const Keypoints& offset) const {
  auto [to_frame, points, logit, openness] = estimate(frame, near);
  for (int k = 0; k < kKeypoints; ++k) {
    for (int axis = 0; axis < 3; ++axis) points[k][axis] += offset[k][axis];
  }
  points = place_keypoints(points, to_frame);
  return {landmarks_of(points, axes, lens, near.presence, openness), logit,
          correlation(face_thumbnail(frame, near.keypoints), before), face_thumbnail(frame, points)};
}

}  // namespace gazesdk
