#include "face_filter.h"

#include <algorithm>

namespace gazesdk {
namespace {

// All in degrees.
constexpr double kHeadSigma = 20;  // in FairFace, 68% of the teacher's gazes lie within 18 of the head
constexpr double kMaxTurn = 60;    // from the camera, past which half of the face is out of sight
constexpr double kMisread = 35;   // from the head network, past which a profile's keypoints give no direction
constexpr double kMaxSigma = 50;  // a head that is read no better than this has no known direction
constexpr double kBacklash = 4;   // by which a reading may stray before `viewing` follows, so sectors hold
// The keypoints show only the head. Their doubt about the gaze is this much, and grows by this share of their
// distance from what the eyes say. Each axis is weighed alone, so that a glance aside keeps no false pitch.
constexpr double kHeadDoubt = 6, kDoubtPerDegree = 0.5;
constexpr double kLowResolutionWeight = 0.3;

template <size_t N>
std::array<double, N> smoothed(OneEuroFilter& filter, std::array<double, N> angles,
                               std::optional<double> seconds) {
  if (seconds)
    std::copy_n(filter.update({angles.begin(), angles.end()}, *seconds).begin(), N, angles.begin());
  return angles;
}

double apart(const Vec3& a, const Vec3& b) { return std::hypot(a[0] - b[0], a[1] - b[1]); }

Vec2 between(const Vec3& start, const Vec3& end, double share) {
  return {start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])};
}

bool is_square(const Vec3& angles) {
  return direction_of(angles[0], angles[1])[2] >= std::cos(kMaxTurn * kDegree);
}

}  // namespace

Directions FaceFilter::update(const Readings& readings, const Perceptron& viewing,
                              std::optional<double> seconds) {
  const auto& [keypoints, pose, presence, mouth] = readings.landmarks;
  const std::optional<WholeHead>& whole = readings.head;
  Directions found;
  for (int k = 0; k < kKeypoints; ++k) found.keypoints[k] = {keypoints[k][0], keypoints[k][1]};
  for (int eye = 0; readings.pupils && eye < 2; ++eye) {
    const auto [x, y] = (*readings.pupils)[eye];
    found.keypoints[kKeypoints - 2 + eye] = {static_cast<float>(x), static_cast<float>(y)};
  }

  Vec3 angles = whole ? whole->angles : Vec3{pose.yaw, pose.pitch, pose.roll};
  const double doubt = whole ? whole->sigma : 0;
  if (seconds) {  // a head that shows little but hair is read now one way and now another
    const auto [yaw, pitch] = facing_.update({angles[0], angles[1]}, doubt, *seconds);
    angles = {yaw, pitch, angles[2]};
  }
  Gaze by_head{angles[0], angles[1], doubt};
  if (!whole || whole->has_face) {
    const HeadShape shape = head_shape(reinterpret_cast<const float*>(&found.keypoints));
    const std::vector<float> direction = viewing.run(reinterpret_cast<const float*>(&shape));
    const auto [yaw, pitch] = angles_of({direction[0], direction[1], direction[2]});
    if (!whole || apart({yaw, pitch}, angles) <= kMisread) by_head = {yaw, pitch, doubt};
  }
  // The mesh reads little over 55 degrees however far a head turns.
  found.is_square = !whole && is_square(angles) && is_square(by_head);
  found.head = smoothed(head_, angles, seconds);

  std::optional<Gaze> gaze = readings.gaze;
  if (gaze) {
    const auto [yaw, pitch] = smoothed(gaze_, Vec2{(*gaze)[0], (*gaze)[1]}, seconds);
    // Past that turn the eyes' crop may be misplaced, which no engine can tell.
    const double least_sigma = readings.from_eyes && found.is_square ? 0 : kHeadSigma;
    gaze = {yaw, pitch, std::max((*gaze)[2], least_sigma)};
  }
  found.viewing = viewing_of(by_head, gaze, readings, seconds);
  found.gaze =
      gaze.value_or(Gaze{found.head[0], found.head[1], std::min(std::hypot(kHeadSigma, doubt), kBlindSigma)});
  return found;
}

std::optional<Vec2> FaceFilter::viewing_of(const Gaze& head, const std::optional<Gaze>& gaze,
                                           const Readings& readings, std::optional<double> seconds) {
  Vec2 angles;
  if (gaze) {
    const double variance = readings.from_eyes ? (*gaze)[2] * (*gaze)[2] : 0;
    for (int axis = 0; axis < 2; ++axis) {
      const double gap = head[axis] - (*gaze)[axis], strayed = kDoubtPerDegree * gap;
      angles[axis] =
          (*gaze)[axis] + gap * variance / (kHeadDoubt * kHeadDoubt + strayed * strayed + variance);
    }
  } else if (head[2] > kMaxSigma) {
    return std::nullopt;
  } else {
    const Vec2 joined = between(head, readings.low_resolution_gaze.value_or(head), kLowResolutionWeight);
    angles = smoothed(viewing_, joined, seconds);
  }
  const double across = std::remainder(angles[0] - last_viewing_[0], 360), up = angles[1] - last_viewing_[1];
  if (const double strayed = std::hypot(across, up); seconds && strayed > 0) {
    const double lag = std::min(kBacklash / strayed, 1.0);
    angles = {std::remainder(angles[0] - lag * across, 360), angles[1] - lag * up};
  }
  return last_viewing_ = angles;
}

}  // namespace gazesdk
