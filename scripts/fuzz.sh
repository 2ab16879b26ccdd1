#!/usr/bin/env bash
# Runs tests/fuzz/NAME_fuzz.cpp under libFuzzer, with AddressSanitizer and UBSan. The file's first
# lines name the sources that it needs. The corpus and any failing input stay in build-fuzz/NAME.
# Usage: fuzz.sh NAME [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/.."

name=${1:?Usage: fuzz.sh NAME [SECONDS]}
seconds=${2:-600}
target=tests/fuzz/${name}_fuzz.cpp
folder=build-fuzz/$name
if [ ! -f "$target" ]; then
    echo "There is no $target" >&2
    exit 2
fi

scripts/install.sh clang libclang-rt-dev libfmt-dev libutf8proc-dev zlib1g-dev
mkdir -p "$folder/corpus"

# As one unit, since most of the time goes to the headers. A source may be a glob.
read -ra patterns < <(sed -n 's|^// sources:||p' "$target" | xargs)
for pattern in "${patterns[@]}" "$target"; do
    compgen -G "$pattern"
done | sed 's/.*/#include "&"/' >"$folder/unit.cpp"
clang++ -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -I. -Iinclude -Isrc "$folder/unit.cpp" -lfmt -lutf8proc -lz -o "$folder/fuzzer"

dictionary=()
[ ! -f "tests/fuzz/$name.dict" ] || dictionary=("-dict=tests/fuzz/$name.dict")
"$folder/fuzzer" -max_total_time="$seconds" -timeout=20 -artifact_prefix="$folder/" \
    "${dictionary[@]}" "$folder/corpus"
