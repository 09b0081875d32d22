# Turns the benchmarks' rows into a table and into points to draw. A row has `work`, `backend`,
# `unit` and the samples `ours`. It may have `yardstick`, the samples taken in turn with those;
# `against`, when the yardstick is not plain MPI; and a `goal` such as "ratio <= 0.7" or "ours >= 1".
# Beside plain MPI it may also have the samples `open_mpi`, and `lines`: the microseconds that a cache
# line took between the cores just before each sample.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def rounded:
  if . == 0 then 0
  else (2 - (log10 | floor)) as $places
    | if $places > 0 then (. * pow(10; $places) | round) / pow(10; $places) else round end
  end;

def with_spread: "\(median | rounded) (\(min | rounded) to \(max | rounded))";

def ratios: [.ours, .yardstick] | transpose | map(.[0] / .[1]);

def meets_goal:
  (.goal | split(" ")) as [$subject, $relation, $bound]
  | (if $subject == "ratio" then ratios else .ours end | median) as $figure
  | if $relation == "<=" then $figure <= ($bound | tonumber) else $figure >= ($bound | tonumber) end;

# One row for the samples whose cores shared a cache, and one for the others, if there are any.
def by_cache:
  if .lines and (.curve | not) then
    . as $row | (true, false) as $near
    | [$row.lines | keys[] | select(($row.lines[.] < 0.12) == $near)] as $places
    | select($places != [])
    | $row | with_entries(if .value | type == "array" then .value |= [.[$places[]]] else . end)
    | .work += if $near then ", shared cache" else ", no shared cache" end
  else . end;

def against_the_faster:
  if .open_mpi then
    (if .unit | endswith("/s") then -1 else 1 end) as $sign
    | if (.open_mpi | median) * $sign < (.yardstick | median) * $sign
      then . + {mpich: .yardstick, yardstick: .open_mpi, against: "Open MPI"}
      else . + {against: "MPICH"} end
  else . end;

def summarised:
  by_cache | against_the_faster
  | . + {median: (.ours | median)}
  + if .yardstick then {ratio: (ratios | median)} else {} end
  + if .goal then {met: meets_goal} else {} end;

def cells:
  [ "\(.work) (\(.unit))",
    .backend,
    (.ours | with_spread),
    if .yardstick then "\(.yardstick | median | rounded)" + (if .against then ": \(.against)" else "" end)
    else "" end,
    if .yardstick then ratios | with_spread else "" end,
    if .goal then .goal + (if .met then "" else ": MISSED" end) else "" end ];

# Markdown, aligned for a terminal.
def table:
  [["Work", "Backend", "Ours", "Yardstick", "Ratio", "Goal"], (.[] | select(.curve | not) | cells)]
  | (transpose | map(map(length) | max)) as $widths
  | [.[0], ($widths | map("-" * .)), .[1:][]][]
  | [., $widths] | transpose | map(.[0] + " " * (.[1] - (.[0] | length) + 1))
  | "| " + join("| ") + "|";

# Lines of WORK SIZE PLAIN HYBRID MPI BSEND. For the ring, SIZE is the number of PEs.
def points:
  map(select(.curve)) | group_by([.work, .size])[]
  | INDEX(.backend) as $by
  | [.[0].work, .[0].size, (.[0].yardstick | median), ($by["hybrid", "mpi", "bsend"] | .median // "NaN")]
  | @tsv;
