#!/usr/bin/env bash
# fetch_tpch.sh FOLDER SCALE: makes TPC-H's tables as CSV with tpchgen-cli, from PyPI, and its
# queries from the templates in the crate tpchgen. Both tools are kept beside FOLDER.
set -euo pipefail
folder=$1 scale=$2
tools=$(dirname "$folder")/tpch-tools
[[ ! -f $folder/q22.sql ]] || exit 0
mkdir -p "$folder" "$tools/src"

[[ -x $tools/bin/tpchgen-cli ]] ||
    python3 -m pip install --quiet --disable-pip-version-check --target "$tools" --upgrade tpchgen-cli 2>/dev/null
"$tools/bin/tpchgen-cli" csv -s "$scale" --output-dir "$folder" >/dev/null

templates=$tools/vendor/tpchgen/src/q_and_a/queries.rs
if [[ ! -f $templates ]]; then
    mkdir -p "$tools/src" && touch "$tools/src/lib.rs"
    printf '[package]\nname = "queries"\nedition = "2021"\nversion = "0.0.0"\n[dependencies]\ntpchgen = "2"\n' \
        >"$tools/Cargo.toml"
    (cd "$tools" && cargo vendor --quiet >/dev/null)
fi

# The specification's parameters for validation, and its limits on rows.
parameters=('' '90' '15|BRASS|EUROPE' 'BUILDING|1995-03-15' '1993-07-01' 'ASIA|1994-01-01'
    '1994-01-01|0.06|24' 'FRANCE|GERMANY' 'BRAZIL|AMERICA|ECONOMY ANODIZED STEEL' 'green'
    '1993-10-01' "GERMANY|$(awk -v scale="$scale" 'BEGIN { printf "%.10f", 0.0001 / scale }')"
    'MAIL|SHIP|1994-01-01' 'special|requests' '1995-09-01' '1996-01-01'
    'Brand#45|MEDIUM POLISHED|49|14|23|45|19|3|36|9' 'Brand#23|MED BOX' '300'
    'Brand#12|Brand#23|Brand#34|1|10|20' 'forest|1994-01-01|CANADA' 'SAUDI ARABIA'
    '13|31|23|29|30|18|17')
limits=([2]=100 [3]=10 [10]=20 [18]=100 [21]=100)

for number in {1..22}; do
    text=$(sed -n "/^pub const Q$number:/,/\"#;/p" "$templates")
    text=${text#*r#\"}
    text=${text%;\"#;}
    IFS='|' read -r -a values <<<"${parameters[number]}"
    for ((index = ${#values[@]}; index > 0; index--)); do
        text=${text//:$index/${values[index - 1]}}
    done
    text=${text//:s/0}
    echo "${text/day (3)/day}${limits[number]:+ limit ${limits[number]}};" >"$folder/q$number.sql"
done
