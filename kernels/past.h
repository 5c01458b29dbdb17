#pragma once

#include <cstdint>

#include "kernels/path.h"

// What decoding remembers. Each position of each hypothesis is written once, to a row of a store. Hypotheses that
// split, swap or end change only the table of which rows are whose, so no cache is ever reordered or copied.
namespace revdarts::kernels {

struct Lineage {
  Tensor slots;          // [hypotheses, time]: rows of a store, the oldest first
  Tensor lengths;        // [hypotheses]: how many of them are real. Undefined: all
  int64_t capacity = 0;  // the rows that a store must have

  Lineage select(const Tensor& hypotheses) const;
  // At most so many of the newest positions.
  Lineage last(int64_t count) const { return {slots.slice(1, -count), lengths, capacity}; }
};

// Writes x, [hypotheses, 1, channels], to the newest slots. The store may be undefined, and grows as it must.
void remember(Tensor& store, const Tensor& x, const Lineage& lineage);

// [hypotheses, time, channels]
Tensor recall(const Tensor& store, const Lineage& lineage);

// y is [hypotheses, 1, taps * channels]: the newest positions side by side, after zeros where there are too few.
void unfold_past(const Path& path, const Tensor& store, const Lineage& lineage, int64_t taps, const Tensor& y);
// Attention of one query for each hypothesis. A row of the store is a key and a value, side by side.
void attend_past(const Path& path, const Tensor& queries, const Tensor& store, const Lineage& lineage, int64_t heads,
                 const Tensor& y);
// Dynamic convolution at the newest position. `logits` is [hypotheses, 1, heads * taps].
void mix_past(const Path& path, const Tensor& logits, const Tensor& store, const Lineage& lineage, int64_t taps,
              const Tensor& y);

namespace tuned {
void unfold_past(const Tensor& store, const Lineage& lineage, int64_t taps, const Tensor& y);
void attend_past(const Tensor& queries, const Tensor& store, const Lineage& lineage, int64_t heads, const Tensor& y);
void mix_past(const Tensor& logits, const Tensor& store, const Lineage& lineage, int64_t taps, const Tensor& y);
}  // namespace tuned

}  // namespace revdarts::kernels
