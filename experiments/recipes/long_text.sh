#!/usr/bin/env bash
# A language model of characters: a search in the long space beside `reformer`, and then Reformer's ablations.
# usage: long_text.sh TEXT OUT [COMMON OPTION OF revdarts...]
#
# TEXT has a few megabytes. Its last twentieth of lines is the test text, and the one before the validation text.
set -euo pipefail

revdarts=${REVDARTS:-$(dirname "${BASH_SOURCE[0]}")/../../build/revdarts}

if (($# < 2)); then
  echo "usage: long_text.sh TEXT OUT [OPTION...]" >&2
  exit 2
fi
text=$1 out=$2
options=(--config long --set model.embedding=64 --set retrain.training.dropout=0 --set search.training.dropout=0
  --set retrain.training.validate_every=500 --set search.training.steps=400 "${@:3}")

mkdir -p "$out"
part=$(($(wc --lines <"$text") / 20))
head --lines "-$((2 * part))" <"$text" >"$out/train.txt"
tail --lines "$((2 * part))" <"$text" | head --lines "-$part" >"$out/valid.txt"
tail --lines "$part" <"$text" >"$out/test.txt"
for length in 2048 512; do
  "$revdarts" prepare --train "$out/train.txt" --valid "$out/valid.txt" --test "$out/test.txt" --units characters \
    --max-length "$length" --out "$out/corpus-$length.h5"
done

"$revdarts" search --data "$out/corpus-2048.h5" --out "$out/search" "${options[@]}"
"$revdarts" export "$out/search" --out "$out/searched.txtpb"
for split in valid test; do
  "$revdarts" compare --data "$out/corpus-2048.h5" --genotype reformer "$out/searched.txtpb" --seeds 1 --split "$split" \
    --parameters 752K --set retrain.training.steps=2000 --vary retrain.training.rate=0.001,0.003 \
    --out "$out/retrained" "${options[@]}"
done

# genotype NAME BACKBONE ATTENTION: `reformer` on that backbone, with that attention after the local one
genotype() {
  {
    echo "backbone: $2 positions: AXIAL decoder {"
    printf '  layer { node { op: "%s" } node { op: "ffn" } }\n' local_attention "$3"
    echo "}"
  } >"$out/$1.txtpb"
}
genotype residual RESIDUAL lsh_attention
for name in full all-full; do genotype "$name" TWO_STREAM self_attention; done
for name in rounds-1 rounds-8 all-full-shared; do genotype "$name" TWO_STREAM lsh_attention; done
# A chunk as long as the window makes the local layer full too.
"$revdarts" compare --data "$out/corpus-512.h5" --layers 2 --seeds 1 --set retrain.training.steps=1000 \
  --genotype reformer "$out"/{residual,rounds-1,rounds-8,full,all-full,all-full-shared}.txtpb \
  --for "$out/rounds-1.txtpb" model.rounds=1 --for "$out/rounds-8.txtpb" model.rounds=8 \
  --for "$out/all-full.txtpb" model.chunk=512 --for "$out/all-full-shared.txtpb" model.chunk=512 \
  --for "$out/all-full-shared.txtpb" model.rounds=1 --for "$out/all-full-shared.txtpb" model.buckets=1 \
  --out "$out/ablations" "${options[@]}"
