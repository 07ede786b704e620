// BlazeFace's anchors to faces.
#pragma once

#include <cstddef>
#include <vector>

#include "geometry.h"

namespace gazesdk {

constexpr int kAnchorValues = 16;  // centre, size and six points

// Score; box (x0, y0, x1, y1); the eye on the image's left (x, y) and the other (x, y).
using Detection = std::array<float, 9>;

// Anchors are centres in the network's input pixels. Returns those that score at least `threshold`.
std::vector<Detection> decode_detections(const float* offsets, const float* logits, const float* anchors,
                                         size_t count, const Mat3& to_frame, float threshold);

// Replaces each group of overlapping detections by its score-weighted mean, best first.
std::vector<Detection> suppress(std::vector<Detection> detections, float max_iou);

// Intersection over union of two boxes (x0, y0, x1, y1).
float iou(const float* a, const float* b);

}  // namespace gazesdk
