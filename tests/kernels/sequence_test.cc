#include "kernels/attention.h"
#include "kernels/convolution.h"
#include "tests/kernels/twins.h"

namespace revdarts::kernels {
namespace {

struct Size {
  int64_t batch;
  int64_t time;
  int64_t heads;
  int64_t head_width;

  int64_t width() const { return heads * head_width; }
};

constexpr std::array<Size, 6> kSizes = {
    {{1, 1, 1, 1}, {3, 2, 2, 3}, {23, 13, 4, 12}, {5, 32, 2, 40}, {2, 150, 3, 8}, {1, 330, 2, 8}}};

TEST(Sequence, AttentionEqualsItsTwin) {
  for_each_trial([](const Trial& trial) {
    for (const Size& size : kSizes) {
      for (const bool causal : {false, true}) {
        const int64_t key_time = causal ? size.time : size.time + 3;
        const auto random = [&](int64_t time) { return trial.random({size.batch, time, size.width()}); };
        const Attention attention{random(size.time),
                                  random(key_time),
                                  random(key_time),
                                  size.heads,
                                  causal ? Tensor() : trial.integers(1, key_time + 1, size.batch),
                                  causal};
        const Tensor y = random(size.time);
        const Tensor dy = random(size.time);
        const AttentionGradients gradients{random(size.time), random(key_time), random(key_time)};
        tuned::attend(attention, y);
        tuned::attend_backward(attention, dy, gradients);

        const Attention twin{leaf(attention.queries), leaf(attention.keys),
                             leaf(attention.values),  size.heads,
                             attention.key_lengths,   causal};
        const Tensor expected = plain::attend(twin);
        expected.backward(dy.to(at::kDouble));
        EXPECT_TRUE(close(y, expected, trial.tolerance()));
        EXPECT_TRUE(close(at::cat({gradients.queries, gradients.keys, gradients.values}, 1),
                          at::cat({twin.queries.grad(), twin.keys.grad(), twin.values.grad()}, 1), trial.tolerance()));
      }
    }
  });
}

void for_each_window(const std::function<void(const Trial&, const Size&, const Window&)>& test) {
  for_each_trial([&](const Trial& trial) {
    for (const Size& size : kSizes) {
      for (const int64_t taps : {3, 15}) {
        test(trial, size, {.taps = taps, .causal = true});
        test(trial, size, {.taps = taps, .lengths = trial.integers(1, size.time + 1, size.batch)});
      }
    }
  });
}

TEST(Sequence, UnfoldEqualsItsTwin) {
  for_each_window([](const Trial& trial, const Size& size, const Window& window) {
    const Tensor x = trial.random({size.batch, size.time, size.width()}).clone(at::MemoryFormat::Contiguous);
    const Tensor y = trial.random({size.batch, size.time, window.taps * size.width()});
    const Tensor dy = trial.random(y.sizes());
    const Tensor dx = trial.random(x.sizes());
    tuned::unfold(x, window, y);
    tuned::unfold_backward(window, dy, dx);

    const Tensor twin = leaf(x);
    const Tensor expected = plain::unfold(twin, window);
    expected.backward(dy.to(at::kDouble));
    EXPECT_TRUE(close(y, expected, 0));
    EXPECT_TRUE(close(dx, twin.grad(), trial.tolerance()));
  });
}

TEST(Sequence, DynamicConvolutionEqualsItsTwin) {
  for_each_window([](const Trial& trial, const Size& size, const Window& window) {
    const auto random = [&](int64_t width) { return trial.random({size.batch, size.time, width}); };
    const Tensor x = random(size.width());
    const Tensor logits = random(size.heads * window.taps);
    const Tensor y = random(size.width());
    const Tensor dy = random(size.width());
    const Tensor dx = random(size.width());
    const Tensor dlogits = random(logits.size(-1));
    tuned::dynamic_convolution(x, logits, window, y);
    tuned::dynamic_convolution_backward(x, logits, window, dy, dx, dlogits);

    const std::array twin = {leaf(x), leaf(logits)};
    const Tensor expected = plain::dynamic_convolution(twin[0], twin[1], window);
    expected.backward(dy.to(at::kDouble));
    EXPECT_TRUE(close(y, expected, trial.tolerance()));
    EXPECT_TRUE(close(dx, twin[0].grad(), trial.tolerance()));
    EXPECT_TRUE(close(dlogits, twin[1].grad(), trial.tolerance()));
  });
}

TEST(Sequence, UnfoldThenAProductIsLibTorchsConvolution) {
  const Tensor x = at::randn({2, 9, 4}, at::kDouble);
  const Tensor kernel = at::randn({6, 4, 5}, at::kDouble);
  const Tensor found = at::linear(plain::unfold(x, {.taps = 5}), kernel.transpose(1, 2).flatten(1));
  EXPECT_TRUE(close(found, at::conv1d(x.transpose(1, 2), kernel, {}, 1, 2).transpose(1, 2), kDoubleTolerance));
}

TEST(Sequence, ATapOutsideTheSentenceKeepsItsShare) {
  const Tensor x = at::tensor({3.0, 6.0}).view({1, 2, 1});
  const Tensor even = at::zeros({1, 2, 3}, at::kDouble);
  const auto run = [&](bool causal) {
    return plain::dynamic_convolution(x, even, {.taps = 3, .causal = causal}).flatten();
  };
  EXPECT_TRUE(close(run(false), at::tensor({3.0, 3.0}), kDoubleTolerance));
  EXPECT_TRUE(close(run(true), at::tensor({1.0, 3.0}), kDoubleTolerance));
}

}  // namespace
}  // namespace revdarts::kernels
