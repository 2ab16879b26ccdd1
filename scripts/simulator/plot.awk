# Draws the lines of scaling.sh as speed-up against ranks, both on logarithmic axes.
# Usage: awk -f plot.awk FIGURES >plot.svg

function x(ranks) { return 60 + 420 * log(ranks) / log(most) }
function y(speed_up) { return 370 - 330 * log(speed_up) / log(most) }

$2 ~ /^[0-9]+$/ {
    if (!($1 in points)) jobs[++job_count] = $1
    point = ++points[$1]
    ranks[$1, point] = $2
    speed_up[$1, point] = $4
    if ($2 > most) most = $2
}

END {
    split("#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #332288 #882255 #999933 #44aa99", colors)
    print "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 620 420' font-family='sans-serif' font-size='13'>"
    print "<rect width='620' height='420' fill='white'/>"
    print "<text x='60' y='22' font-size='15'>Speed-up of whole jobs on a simulated cluster</text>"
    for (tick = 2; tick <= most; tick *= 4) {
        printf "<path d='M%.1f 40V370M60 %.1fH480' stroke='#ddd'/>\n", x(tick), y(tick)
        printf "<text x='%.1f' y='388' text-anchor='middle'>%d</text>\n", x(tick), tick
        printf "<text x='53' y='%.1f' text-anchor='end'>%d</text>\n", y(tick) + 4, tick
    }
    print "<text x='270' y='410' text-anchor='middle'>ranks</text>"
    print "<text transform='translate(16 205) rotate(-90)' text-anchor='middle'>times as fast as one core</text>"
    print "<path d='M60 370L480 40M495 46h20' stroke='#888' stroke-dasharray='4 4'/><text x='521' y='50'>perfect</text>"
    for (j = 1; j <= job_count; ++j) {
        job = jobs[j]
        color = colors[(j - 1) % 10 + 1]
        line = ""
        for (i = 1; i <= points[job]; ++i) {
            line = line sprintf("%s%.1f %.1f", i == 1 ? "M" : "L", x(ranks[job, i]), y(speed_up[job, i]))
            printf "<circle cx='%.1f' cy='%.1f' r='3' fill='%s'/>\n", x(ranks[job, i]), y(speed_up[job, i]), color
        }
        printf "<path d='%sM495 %dh20' fill='none' stroke='%s' stroke-width='1.8'/>", line, 46 + 20 * j, color
        printf "<text x='521' y='%d'>%s</text>\n", 50 + 20 * j, job
    }
    print "</svg>"
}
