# Checks Markdown files. A fenced block that follows a line `<!-- from: PATH -->` must repeat
# consecutive lines of PATH, indentation aside.

function trimmed(line) {
  gsub(/^[ \t]+|[ \t\r]+$/, "", line)
  return line
}

function complain(problem) {
  print place ": " problem
  failed = 1
}

function check(    line, text, result) {
  text = "\n"
  while ((result = (getline line < source)) > 0) text = text trimmed(line) "\n"
  close(source)
  if (result < 0) complain("cannot read " source)
  else if (quotation == "\n") complain("the block is empty")
  else if (!index(text, quotation)) complain("the block is not consecutive lines of " source)
}

function end_of_file() {
  if (state) complain("no complete fenced block follows")
  state = ""
}

FNR == 1 { end_of_file() }

{ line = trimmed($0) }

state == "marked" {
  if (line ~ /^```/) state = "quoting"
  else end_of_file()
  next
}

state == "quoting" {
  if (line ~ /^```$/) { check(); state = "" }
  else quotation = quotation line "\n"
  next
}

line ~ /^<!-- *from:.*-->$/ {
  source = line
  gsub(/^<!-- *from: *| *-->$/, "", source)
  place = FILENAME ":" FNR
  quotation = "\n"
  state = "marked"
}

END {
  end_of_file()
  exit failed
}
