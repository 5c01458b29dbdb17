#!/usr/bin/env bash
# Trains a deep teacher, compresses it in each way, and prints one table: sizes, speeds and BLEU on the test pairs.
# usage: compression.sh CORPUS GENOTYPE OUT [OPTION FOR EVERY TRAINING...]
#
# The same command resumes. Leave the machine alone while the table is made: it times each model.
set -euo pipefail

revdarts=${REVDARTS:-$(dirname "${BASH_SOURCE[0]}")/../../build/revdarts}

if (($# < 3)); then
  echo "usage: compression.sh CORPUS GENOTYPE OUT [OPTION...]" >&2
  exit 2
fi
corpus=$1 genotype=$2 out=$3
options=("${@:4}")
names=()

# make NAME COMMAND [OPTION...]
make() {
  names+=("$1")
  "$revdarts" "${@:2}" --data "$corpus" --out "$out/$1" "${options[@]}" >&2
  # A time limit stops a training without failing.
  [[ -f $out/$1/model.h5 ]] || exit 0
}

# figure KEY < JSON
figure() { sed -E "s/^(.*[,{])?\"$1\":([0-9.e+-]+).*/\2/"; }

fresh=(retrain --genotype "$genotype")
make teacher "${fresh[@]}" --config gpkd-teacher
make teacher-with-skipping "${fresh[@]}" --config gpkd-teacher --set retrain.depth.skip=0.3
make int8 compress "$out/teacher" --int8 --tune never
make half-pruned compress "$out/teacher" --prune 0.5
make gpkd compress "$out/teacher" --gpkd --layers 2
shallow=("${fresh[@]}" --config gpkd-teacher --layers 2)
make sequence-distilled "${shallow[@]}" --teacher "$out/teacher" --config gpkd --set retrain.training.dropout=0.1
make shallow-from-scratch "${shallow[@]}"
make combined compress "$out/gpkd" --teacher "$out/teacher" --int8 --embedding-bits 4
make as-small-from-scratch "${fresh[@]}" --layers 2 --set model.embedding=24 --set retrain.training.dropout=0.1 \
  --parameters $(($(wc -c <"$out/combined/model.h5") / 4))

printf '| model | bytes | sentences a second | BLEU |\n|---|--:|--:|--:|\n'
for name in "${names[@]}"; do
  scores=$("$revdarts" evaluate "$out/$name" --data "$corpus" --split test --speed --json)
  printf '| %s | %s | %.0f | %.1f |\n' "$name" "$(wc -c <"$out/$name/model.h5")" \
    "$(figure sentences_per_second <<<"$scores")" "$(figure bleu <<<"$scores")"
done
