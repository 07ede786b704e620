#include "bins.h"

#include <algorithm>
#include <cmath>

namespace gazesdk {

std::pair<double, double> decode_bins(const float* logits, size_t count, double width, double offset) {
  // Measuring from the largest bin keeps both the exponentials and the variance well conditioned.
  const float* peak = std::max_element(logits, logits + count);
  double total = 0, first_moment = 0, second_moment = 0;
  for (const float* logit = logits; logit != logits + count; ++logit) {
    const double weight = std::exp(*logit - *peak), steps = logit - peak;
    total += weight;
    first_moment += weight * steps;
    second_moment += weight * steps * steps;
  }
  const double mean = first_moment / total;
  const double variance = std::max(second_moment / total - mean * mean, 0.0);
  return {offset + width * (peak - logits + mean), std::abs(width) * std::sqrt(variance)};
}

}  // namespace gazesdk
