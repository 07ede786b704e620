// Runs a small stack of convolutions: the two networks that read every frame.
//
// Between a camera's frames the caches go cold. ONNX Runtime then spends longer on fetching its own code than
// on such a network's sums. This is one short loop, over weights that lie in the order in which it reads
// them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gazesdk {

// The last three are for heads.
enum class Activation {
  kNone,
  kRelu,
  kExp,
  kGated,   // the first half of the sums, clamped from 0 to 1, times the sigmoid of the second half
  kBinned,  // one angle, from the logits of its bins, the bins' width and the first one's centre
};

struct Convolution {
  const uint16_t* weights;  // bfloat16, as [outputs, rows, columns, inputs]
  const float* bias;
  int outputs, rows, columns, inputs, stride, padding;
  Activation activation;
};

// Pictures that share the weights, each as [height, width, channels].
struct Maps {
  int count, height, width, channels;

  size_t size() const { return static_cast<size_t>(count) * height * width * channels; }
};

class ConvNet {
 public:
  // Each head reads the trunk's last layer. A 1x1 layer with as many inputs as all the maps have values is a
  // dense one. `max_lanes` holds the vectors narrower than this processor's, so that tests can run each
  // width.
  ConvNet(Maps input, const std::vector<Convolution>& trunk, const std::vector<Convolution>& heads,
          int max_lanes);

  // `outputs` holds each head's in turn.
  void run(const float* input, float* outputs) const;

  size_t output_size() const { return output_size_; }

  struct Layer {
    Maps from, to;
    int rows, columns, stride, padding;
    Activation activation;
    size_t first_word;  // of its bias and weights
  };

 private:
  Maps append(const Convolution& layer, Maps from);

  int lanes_;
  std::vector<Layer> layers_;
  std::vector<uint32_t> words_;
  size_t trunk_size_, scratch_size_ = 0, output_size_ = 0, steps_ = 0;
};

}  // namespace gazesdk
