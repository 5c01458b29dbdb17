#include "kernels/soft_targets.h"

#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tuned/soft_targets.cc"
#include <hwy/foreach_target.h>

#include "kernels/tuned/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace revdarts::kernels::HWY_NAMESPACE {
namespace {

// `powers` is scratch memory, for the student's.
HWY_INLINE double of_position(Row student, Row teacher, Row powers, int64_t size, const SoftTargets& how) {
  const Vector coolness = splat(static_cast<float>(1 / how.temperature));
  const Vector student_top = splat(largest_of(student, size));
  const Vector teacher_top = splat(largest_of(teacher, size));
  Vector student_totals = zero();
  Vector teacher_totals = zero();
  Vector gaps = zero();
  for_each_span(size, [&](Span span) {
    const Vector s = hn::Mul(hn::Sub(load(student, span), student_top), coolness);
    const Vector t = hn::Mul(hn::Sub(load(teacher, span), teacher_top), coolness);
    const Vector of_student = hn::IfThenElseZero(lanes_of(span), exponential(s));
    const Vector of_teacher = hn::IfThenElseZero(lanes_of(span), exponential(t));
    student_totals = hn::Add(student_totals, of_student);
    teacher_totals = hn::Add(teacher_totals, of_teacher);
    gaps = hn::MulAdd(of_teacher, hn::Sub(t, s), gaps);
    store(of_student, powers, span);
    store(of_teacher, teacher, span);
  });
  const double student_total = sum_of(student_totals);
  const double teacher_total = sum_of(teacher_totals);
  const Vector to_q = splat(static_cast<float>(how.temperature * how.gradient_scale / student_total));
  const Vector to_p = splat(static_cast<float>(how.temperature * how.gradient_scale / teacher_total));
  for_each_span(size, [&](Span span) {
    store(hn::MulSub(load(powers, span), to_q, hn::Mul(load(teacher, span), to_p)), teacher, span);
  });
  return (sum_of(gaps) / teacher_total) + std::log(student_total / teacher_total);
}

double soft_target_loss(const Tensor& logits, const Tensor& teacher, const Tensor& targets, const SoftTargets& how) {
  const Rows students(logits);
  const Rows teachers(teacher);
  const auto* target = targets.const_data_ptr<int64_t>();
  std::vector<double> losses(students.count);
  on_each_thread(students.count, students.chunk_size(), [&](Worker worker) HWY_FLATTEN {
    const Scratch powers(students.width);
    while (const auto chunk = worker.next()) {
      for (int64_t row = chunk->begin; row < chunk->end; ++row) {
        if (target[row] != how.ignored_target) {
          losses[row] = of_position(students[row], teachers[row], powers.row(), students.width, how);
        } else {
          for_each_span(students.width, [&](Span span) { store(zero(), teachers[row], span); });
        }
      }
    }
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0) * how.temperature * how.temperature;
}

}  // namespace
}  // namespace revdarts::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace revdarts::kernels {

HWY_EXPORT(soft_target_loss);
double tuned::soft_target_loss(const Tensor& logits, const Tensor& teacher, const Tensor& targets,
                               const SoftTargets& how) {
  return HWY_DYNAMIC_DISPATCH(soft_target_loss)(logits, teacher, targets, how);
}

}  // namespace revdarts::kernels
#endif
