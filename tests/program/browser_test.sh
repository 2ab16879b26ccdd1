#!/usr/bin/env bash
# Opens a report in headless Chromium, in a narrow window, and asks the browser what it made of it.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

command -v chromium >/dev/null || skip "there is no chromium on the PATH"

awk 'BEGIN { print "<img src=x>,b,kind"; for (i = 0; i < 90; ++i) print i % 30 "," i % 7 "," (i % 30 < 9 ? "</svg>" : "other") }' >data.csv
expect 0 shoal fit forest data.csv --target kind -o result.h5 --report page.html

cat >>page.html <<'END'
<script>
const plots = [...document.querySelectorAll("svg[role=img]")];
const drawn = plots.filter(plot => plot.getBBox().width > 100 && plot.getBoundingClientRect().height > 50);
const root = document.documentElement;
document.title = ["drawn=" + drawn.length, "images=" + document.images.length, "overflows=" + (root.scrollWidth > root.clientWidth),
                  "named=" + plots.some(plot => plot.textContent.includes("<img src=x>"))].join(" ");
</script>
END
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync "--user-data-dir=$work/profile" "--window-size=500,800")
[ "$(id -u)" -ne 0 ] || flags+=(--no-sandbox) # it does not start as root otherwise
expect 0 chromium "${flags[@]}" --dump-dom "file://$work/page.html"
expect_printed 1 "<title>drawn=7 images=0 overflows=false named=true</title>"
