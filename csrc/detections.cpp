#include "detections.h"

#include <algorithm>

namespace gazesdk {
namespace {

bool is_finite(const Detection& detection) {
  return std::all_of(detection.begin(), detection.end(), [](float value) { return std::isfinite(value); });
}

}  // namespace

std::vector<Detection> decode_detections(const float* offsets, const float* logits, const float* anchors,
                                         size_t count, const Mat3& to_frame, float threshold) {
  const float least_logit = std::log(threshold / (1 - threshold));
  const double half_scale = std::hypot(to_frame[0][0], to_frame[1][0]) / 2;
  std::vector<Detection> detections;
  for (size_t i = 0; i < count; ++i) {
    if (!(logits[i] >= least_logit)) continue;
    const float* offset = offsets + i * kAnchorValues;
    const auto point = [&](int at) {
      return project(to_frame, anchors[2 * i] + offset[at], anchors[2 * i + 1] + offset[at + 1]);
    };
    const auto [x, y] = point(0);
    const Vec2 first_eye = point(4), second_eye = point(6);
    const double half_width = offset[2] * half_scale, half_height = offset[3] * half_scale;
    const double values[] = {1 / (1 + std::exp(-logits[i])),
                             x - half_width,
                             y - half_height,
                             x + half_width,
                             y + half_height,
                             first_eye[0],
                             first_eye[1],
                             second_eye[0],
                             second_eye[1]};
    Detection detection;
    std::copy(std::begin(values), std::end(values), detection.begin());
    if (is_finite(detection) && half_width > 0 && half_height > 0) detections.push_back(detection);
  }
  return detections;
}

float iou(const float* a, const float* b) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (!(width > 0 && height > 0)) return 0;
  const float shared = width * height;
  return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared);
}

std::vector<Detection> suppress(std::vector<Detection> detections, float max_iou) {
  const auto unusable = [](const Detection& d) { return !is_finite(d) || d[0] <= 0; };
  detections.erase(std::remove_if(detections.begin(), detections.end(), unusable), detections.end());
  std::stable_sort(detections.begin(), detections.end(), [](auto& a, auto& b) { return a[0] > b[0]; });

  std::vector<Detection> faces;
  for (auto group = detections.begin(); group != detections.end();) {
    const Detection best = *group;
    const auto overlaps_best = [&](const Detection& d) { return iou(&best[1], &d[1]) > max_iou; };
    const auto rest = std::stable_partition(group + 1, detections.end(), overlaps_best);
    Detection face{};
    for (; group != rest; ++group) {
      face[0] += (*group)[0];
      for (size_t k = 1; k < face.size(); ++k) face[k] += (*group)[0] * (*group)[k];
    }
    for (size_t k = 1; k < face.size(); ++k) face[k] /= face[0];
    face[0] = best[0];
    faces.push_back(face);
  }
  return faces;
}

}  // namespace gazesdk
