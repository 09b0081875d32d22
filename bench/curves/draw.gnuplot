# Draws `points.tsv`, as report.jq writes it, to standard output.
set terminal svg size 1200,380 font "sans-serif,13" background "white"
set multiplot layout 1,3 margins 0.05,0.98,0.24,0.88 spacing 0.06
set border 3 linecolor "#808080"
set tics nomirror textcolor "black"
set grid linetype 1 linecolor "#e4e4e4"
set logscale xy
set xrange [16:4 * 2**20]
set xtics ("16 B" 16, "256 B" 256, "4 KiB" 4096, "64 KiB" 65536, "1 MiB" 2**20)
set xlabel "Message size"

names = "'plain MPI' 'mpsystem hybrid' 'mpsystem mpi' 'MPI\\_Bsend backend'"
set linetype 1 linecolor "#303030" linewidth 1.5 pointtype 6 pointsize 0.6
set linetype 2 linecolor "#0072b2" linewidth 3 pointtype 7 pointsize 0.6
set linetype 3 linecolor "#009e73" linewidth 1.5 pointtype 5 pointsize 0.5
set linetype 4 linecolor "#d55e00" linewidth 1.5 pointtype 9 pointsize 0.6
set linetype 5 linecolor "#cc79a7" linewidth 3 pointtype 13 pointsize 0.7
set style data linespoints
figure(work, line) = strcol(1) eq work ? column(2 + line) : NaN

set title "One-way latency in µs (lower is better)"
set key vertical maxrows 1 center at screen 0.5,0.05 Left reverse
plot for [line = 1:4] "points.tsv" using 2:(figure("latency", line)) linetype line \
  title word(names, line), \
  "points.tsv" using 2:(figure("loans", 2)) linetype 5 title "hybrid with loans"

set title "Stream bandwidth in GB/s (higher is better)"
unset key
plot for [line = 1:4] "points.tsv" using 2:(figure("bandwidth", line)) linetype line

set title "A hop round a ring in µs (lower is better)"
set xrange [2:32]
set xtics (2, 4, 8, 16, 32)
set xlabel "PEs"
plot for [line = 1:3] "points.tsv" using 2:(figure("ring", line)) linetype line
unset multiplot
