#include "likeness.h"

#include <cmath>
#include <numeric>

namespace gazesdk {

double likeness(const float* first, const float* second, size_t count, double flat) {
  const double first_mean = std::accumulate(first, first + count, 0.0) / count;
  const double second_mean = std::accumulate(second, second + count, 0.0) / count;
  const double floor = flat * flat * count;
  double shared = floor, first_power = floor, second_power = floor;
  for (size_t i = 0; i < count; ++i) {
    const double a = first[i] - first_mean, b = second[i] - second_mean;
    shared += a * b;
    first_power += a * a;
    second_power += b * b;
  }
  return shared / std::sqrt(first_power * second_power);
}

}  // namespace gazesdk
