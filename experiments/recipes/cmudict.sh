#!/usr/bin/env bash
# Spelling to pronunciation on CMUdict: search, retrain and score. `./dev demo` runs this.
# usage: cmudict.sh OUT [OPTION OF revdarts run...]
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
revdarts=${REVDARTS:-$here/../../build/revdarts}
out=${1:?usage: cmudict.sh OUT [OPTION...]}
shift

text=$out/text
python "$here/cmudict_text.py" "$text"
"$revdarts" run --config cmudict --out "$out" --train "$text"/train.{spelling,sounds} \
  --valid "$text"/valid.{spelling,sounds} --test "$text"/test.{spelling,sounds} "$@" >/dev/null
"$revdarts" translate "$out" <"$text/test.spelling" >"$out/test.predicted"

echo "The genotype, $out/genotype.txtpb:"
cat "$out/genotype.txtpb"
echo
paste "$text/test.spelling" "$out/test.predicted" "$text/test.sounds" | awk -F '\t' '
  BEGIN { format = "%-16s %-32s %s\n"; printf format, "test word", "predicted", "dictionary" }
  NR <= 10 { printf format, $1, $2, $3 }'
echo
"$revdarts" score --reference "$text/test.sounds" --json <"$out/test.predicted"
