// Follows a face from one frame to the next with the small keypoint network.
#pragma once

#include "network.h"
#include "pose.h"
#include "thumbnails.h"

namespace gazesdk {

// What is measured on one face's keypoints.
struct Landmarks {
  Keypoints keypoints;
  Pose pose;
  double presence;  // Face Mesh's belief, 0 to 1, that it saw a face
  double mouth;     // openness, 0 to 1
};

// `axes` are as for `head_pose`. Empty when the keypoints are no solid shape.
std::optional<Landmarks> landmarks_of(const Keypoints& keypoints, const Keypoints& axes, const Lens& lens,
                                      double presence, double mouth);

// The network's own answer.
struct Estimate {
  Mat3 to_frame;
  Keypoints keypoints;  // in the crop
  double logit;         // of their being right
  double mouth;
};

struct Followed {
  std::optional<Landmarks> landmarks;
  double logit;
  double similarity;    // between the picture under the last landmarks now, and as it was
  Thumbnail thumbnail;  // under the new ones
};

struct Follower {
  Network network;
  Output keypoints, presence, mouth;
  double span;  // of the crop, in face sizes
  Keypoints axes;

  Estimate estimate(const Frame& frame, const Landmarks& near) const;

  // `before` is the thumbnail under `near` when those were found. `offset` moves the keypoints in the crop.
  Followed follow(const Frame& frame, const Lens& lens, const Landmarks& near, const Thumbnail& before,
                  const Keypoints& offset) const;
};

}  // namespace gazesdk
