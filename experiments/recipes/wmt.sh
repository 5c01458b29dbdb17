#!/usr/bin/env bash
# The paper's experiment on WMT: search on English-German, then retrain that genotype on each language and score it.
# usage: wmt.sh FOLDER small|medium|base|big OUT [OPTION OF revdarts search AND retrain...]
#
# FOLDER has a folder en-de, and may have en-fr and en-cs. Each holds train, valid and test for both its languages, such
# as en-de/train.en and en-de/train.de, as raw text, plain or with .gz added. For WMT14, valid is newstest2013 and test
# is newstest2014.
set -euo pipefail

revdarts=${REVDARTS:-$(dirname "${BASH_SOURCE[0]}")/../../build/revdarts}

if (($# < 3)) || [[ ! $2 =~ ^(small|medium|base|big)$ ]]; then
  echo "usage: wmt.sh FOLDER small|medium|base|big OUT [OPTION...]" >&2
  exit 2
fi
folder=$1 size=paper-$2 out=$3
shift 3

# Ends the recipe if a time limit has stopped this stage.
end_unless_finished() {
  "$revdarts" inspect "$1" | awk '$1 == "step" { done = $2 } $1 == "planned_steps" { exit done < $2 }' || exit 0
}

languages=(de)
for language in fr cs; do
  if [[ -d $folder/en-$language ]]; then languages+=("$language"); fi
done

for language in "${languages[@]}"; do
  texts=()
  for part in train valid test; do
    texts+=("--$part")
    for file in "$folder/en-$language/$part".{en,"$language"}; do
      if [[ -f $file.gz ]]; then texts+=("$file.gz"); else texts+=("$file"); fi
    done
  done
  "$revdarts" prepare --config paper-search "${texts[@]}" --out "$out/en-$language/corpus.h5"
done

"$revdarts" search --config paper-search --data "$out/en-de/corpus.h5" --out "$out/search" "$@"
end_unless_finished "$out/search"
"$revdarts" export "$out/search" --out "$out/genotype.txtpb"

for language in "${languages[@]}"; do
  data=(--data "$out/en-$language/corpus.h5")
  model=$out/en-$language/$size
  "$revdarts" retrain --config "$size" "${data[@]}" --genotype "$out/genotype.txtpb" --out "$model" "$@"
  end_unless_finished "$model"
  echo "en-$language"
  "$revdarts" evaluate "$model" "${data[@]}" --split test
done
