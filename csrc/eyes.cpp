#include "eyes.h"

#include <algorithm>

#include "bins.h"

namespace gazesdk {
namespace {

double angle_of(const Axis& axis, size_t slot) {
  const float* values = axis.output.row(slot) + axis.first;
  if (axis.count == 1) return axis.offset + axis.width * *values;
  return decode_bins(values, axis.count, axis.width, axis.offset).first;
}

Mat3 crop_of(const EyeReader& reader, const Pose& pose) {
  const TensorFormat& picture = reader.network.format.picture;
  return eye_crop(pose, picture.width, picture.height, reader.span);
}

EyeReading interpret(const EyeReader& reader, size_t slot, const Frame& frame, const Pose& pose) {
  const Mat3 to_frame = crop_of(reader, pose);
  Pupils pupils;
  std::optional<double> openness[2];
  bool is_clear = false;
  for (int eye = 0; eye < 2; ++eye) {
    const float* row = reader.eyes.row(slot) + 4 * eye;
    const auto [x, y] = pupils[eye] = project(to_frame, row[0], row[1]);
    if (row[3] >= kMinVisibility && x >= 0 && x < frame.width && y >= 0 && y < frame.height) {
      openness[eye] = row[2];
      is_clear |= row[3] >= kClearVisibility;
    }
  }
  if (!openness[0] && !openness[1]) return {};
  const bool closed = std::max(openness[0].value_or(0), openness[1].value_or(0)) < kShut;
  EyeReading reading{openness[1], openness[0], closed,
                     pupils,      {},          is_clear};  // the image's left is the person's right
  if (!closed) {
    const auto [yaw, pitch] =
        upright_angles(angle_of(reader.yaw, slot), angle_of(reader.pitch, slot), pose.eye_slope);
    reading.gaze = {yaw, pitch, *reader.sigma.row(slot)};
  }
  return reading;
}

}  // namespace

std::vector<EyeReading> EyeReader::read(const Frame& frame, const std::vector<const Landmarks*>& faces,
                                        double least_for_state, double least_for_gaze) const {
  std::vector<EyeReading> readings(faces.size());
  std::vector<size_t> batch;
  for (size_t next = 0; next < faces.size(); batch.clear()) {
    for (; next < faces.size() && batch.size() < network.slots; ++next) {
      if (!faces[next] || faces[next]->pose.eye_distance < least_for_state) continue;
      network.fill(batch.size(), frame, crop_of(*this, faces[next]->pose));
      batch.push_back(next);
    }
    if (!batch.empty()) network.run(batch.size());
    for (size_t slot = 0; slot < batch.size(); ++slot) {
      const Pose& pose = faces[batch[slot]]->pose;
      EyeReading& reading = readings[batch[slot]] = interpret(*this, slot, frame, pose);
      if (pose.eye_distance < least_for_gaze) reading.gaze.reset();
    }
  }
  return readings;
}

}  // namespace gazesdk
