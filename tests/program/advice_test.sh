#!/usr/bin/env bash
# A newcomer's usual mistakes get advice that fits the case.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# Usage: expect_advice TEXT ARGUMENTS...
expect_advice() {
    expect 2 shoal "${@:2}" --threads 1 -o out.h5
    expect_printed 1 "$1"
}

cp "$root/examples/houses/houses.csv" a.csv
expect 0 shoal import a.csv -o a.h5
# A FITS table of two zeros, and a file that only starts as Parquet does.
cards() {
    printf '%-2880s' "$(printf '%-80s' "$@" END)"
}
{
    cards "SIMPLE  =                    T" "BITPIX  =                    8" "NAXIS   =                    0"
    cards "XTENSION= 'BINTABLE'" "BITPIX  = 8" "NAXIS   = 2" "NAXIS1  = 4" "NAXIS2  = 2" "PCOUNT  = 0" \
        "GCOUNT  = 1" "TFIELDS = 1" "TTYPE1  = 'x'" "TFORM1  = 'J'"
    head -c 2880 /dev/zero
} >a.fits
{ printf PAR1 && head -c 100 /dev/zero; } >a.parquet
expect 0 shoal describe a.fits

# Shards of two formats, in either order.
declare -A formats=([h5]=HDF5 [csv]=text [fits]=FITS [parquet]=Parquet)
for first in "${!formats[@]}"; do
    for other in "${!formats[@]}"; do
        [ "$first" != "$other" ] || continue
        expect_advice "a.$first is ${formats[$first]} and a.$other is ${formats[$other]}," \
            describe "a.$first" "a.$other"
    done
done
cp a.h5 b.h5
expect 2 on_ranks 3 shoal describe a.h5 b.h5 a.csv a.fits
expect_printed 1 "a.h5 is HDF5 and a.csv is text"
printf '\x93NUMPY\x01\x00' >a.npy
expect_advice "a.npy is a NumPy .npy file" describe a.h5 a.npy
head -c 3000 a.h5 >short.h5
expect_advice "short.h5" describe a.h5 short.h5
expect_printed 0 "one format"

# scikit-learn's names, by what they mean for the method at hand.
expect_advice "n_estimators, use '--trees'" fit forest a.csv --n_estimators 5
expect_advice "n_components, use '--k'" fit gmm a.csv --n-components=2
expect_advice "alpha, use '--ridge'" fit linear a.csv --alpha 1
expect_advice "alpha, use '--objective'" fit boosting a.csv --alpha 0.9
expect_advice "which is 1 / C" cv logistic a.csv --target district --drop id --grid C=1,10
expect_advice "strategy, use 'with'" fit linear a.csv --step impute:strategy=median
expect_advice "here. --help" fit kmeans a.csv --n_estimators 5
expect_advice "an option of 'shoal cv'" fit forest a.csv --grid mtry=1,2
expect_advice "RandomForest, use 'forest'" fit RandomForestRegressor a.csv
expect_advice "StandardScaler, use 'standardize'" fit knn a.csv --step StandardScaler

# Words that have strayed among the files.
expect_advice "name a method first" fit a.csv --target price
expect_advice "write --target price" fit forest a.csv price
expect_advice "write --k 3" fit kmeans a.csv k=3
expect_advice "--columns area,age" describe a.csv --columns area age
expect_advice "in quotes: --where 'year == ...'" describe a.csv --where year == 2020
expect_advice "write --step pca:components=2" fit kmeans a.csv --step pca components=2
expect_advice "Write --whiten alone" fit pca a.csv --whiten True
expect_advice "cannot open lost.csv" fit forest a.csv --drop id lost.csv
expect_advice "Text is classes to logistic" fit linear a.csv --target district

# Too little memory: no advice that has been followed already, or that would not help.
expect 0 shoal generate classes --rows 3000 --features 1500 -o wide.h5
expect_advice "--step pca makes" fit lda wide.h5 --target y --memory 1M
expect 0 shoal generate classes --rows 500000 --features 8 -o long.h5
expect_advice "Fewer components" fit knn long.h5 --target y --step pca:components=6 --memory 1M
expect_printed 0 "--step pca"
expect_advice "--covariance diag" fit gmm wide.h5 --memory 1M
expect_advice "Raise --memory" fit gmm wide.h5 --covariance diag --k 500 --memory 1M
expect_printed 0 "--covariance"
expect_advice "fewer centres" fit hclust wide.h5 --precluster 2000 --memory 1M

# Sparse rows that are made dense.
seq -f 'word%g' 5000 | xargs -n 50 >words.txt
expect 0 shoal index words.txt -o corpus.h5
expect_dense_note() {
    expect 0 shoal fit "${@:2}" corpus.h5 --dry-run
    expect_printed 1 "$1"
}
expect_dense_note "--step pca:components=50" hclust
expect_dense_note "if it comes first" kmeans --step minmax --step pca:components=5
expect_printed 0 "--step pca"
expect_dense_note "a number of components" kmeans --step pca:variance=0.9
expect_dense_note "since --na is given" kmeans --step pca:components=5 --na 7
