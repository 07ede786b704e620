// Tiny grey pictures, to tell whether a part of the frame has changed.
#pragma once

#include "crop.h"
#include "keypoints.h"

namespace gazesdk {

constexpr int kThumbnailSide = 12;
using Thumbnail = std::array<std::array<float, kThumbnailSide>, kThumbnailSide>;

Thumbnail thumbnail(const Frame& frame, const Mat3& to_frame);

// Of a face and what is next to it, level with the eyes.
Thumbnail face_thumbnail(const Frame& frame, const Keypoints& keypoints);

// Their normalised cross-correlation, -1 to 1, which a change of brightness or contrast leaves alone. Two
// with no pattern are alike.
double correlation(const Thumbnail& first, const Thumbnail& second);

}  // namespace gazesdk
