// Face Mesh's vertices to OpenPose's 70 keypoints, and what is measured on those.
#pragma once

#include "geometry.h"

namespace gazesdk {

constexpr int kMeshVertices = 468;
constexpr int kKeypoints = 70;

// x and y in frame pixels; z in the same unit, from their mean, growing away from the camera.
using Keypoints = std::array<std::array<float, 3>, kKeypoints>;

// From the pixels of the crop that `to_frame` describes to the frame's.
Keypoints place_keypoints(Keypoints keypoints, const Mat3& to_frame);

// `mesh` is in the pixels of the crop that `to_frame` describes. The mesh has no pupils, so the last two
// keypoints are the middles of the eyes, each halfway between its corners.
Keypoints mesh_to_keypoints(const float* mesh, const Mat3& to_frame);

// x0, y0, x1, y1.
std::array<float, 4> bounding_box(const Keypoints& keypoints);

// A square around the whole head. The keypoints' depth keeps its size the same as the head turns.
std::array<double, 4> head_box(const Keypoints& keypoints);

// The gap between the lips over the distance between the eyes, both in three dimensions.
double lip_gap(const Keypoints& keypoints);

// The 68 (x, y) points before the pupils, from the nose and together at unit length. Zeros stay zeros.
using HeadShape = std::array<std::array<float, 2>, 68>;
HeadShape head_shape(const float* points);

// The long-distance paper's Eq. 2: centres 70 (x, y) points on the nose and divides by its distance to the
// chin. Writes x, y and distance for each. Returns false when that distance is zero or a point not finite.
bool normalise_keypoints(const float* points, float* normalised);

}  // namespace gazesdk
