#include "thumbnails.h"

#include "pose.h"

namespace gazesdk {
namespace {

constexpr double kFlat = 0.5;  // levels; a thumbnail that deviates less than this has no pattern
constexpr double kFaceSpan = 1.5, kForehead = 0.24;  // in face sizes, and as a share of brow to chin
constexpr TensorFormat kFormat{kThumbnailSide, kThumbnailSide, Color::kGray, {0, 0, 0}, {1, 1, 1}, {}, false};

}  // namespace

Thumbnail thumbnail(const Frame& frame, const Mat3& to_frame) {
  Thumbnail levels;
  crop(frame, to_frame, kFormat, reinterpret_cast<float*>(&levels));
  return levels;
}

Thumbnail face_thumbnail(const Frame& frame, const Keypoints& keypoints) {
  return thumbnail(frame, face_crop(keypoints, kThumbnailSide, kFaceSpan, kForehead));
}

double correlation(const Thumbnail& first, const Thumbnail& second) {
  double a = 0, b = 0, aa = 0, bb = 0, ab = 0;
  for (int row = 0; row < kThumbnailSide; ++row) {
    for (int column = 0; column < kThumbnailSide; ++column) {
      const double one = first[row][column], other = second[row][column];
      a += one, b += other, aa += one * one, bb += other * other, ab += one * other;
    }
  }
  constexpr double kCount = kThumbnailSide * kThumbnailSide, kFloor = kFlat * kFlat * kCount;
  return (ab - a * b / kCount + kFloor) /
         std::sqrt((aa - a * a / kCount + kFloor) * (bb - b * b / kCount + kFloor));
}

}  // namespace gazesdk
