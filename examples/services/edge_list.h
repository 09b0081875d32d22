// Reads graphs in the form that SNAP, KONECT and Network Repository publish.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

using Vertex = std::uint64_t;

struct Edge {
  Vertex from;
  Vertex to;
};

// Each line has two vertex numbers, apart by spaces, tabs, commas or semicolons. A weight and a
// time may follow, if every line has them. `#` and `%` begin comments, and the first line may name
// the columns. Anything else throws std::runtime_error with the file's name and the line's number.
void read_edge_list(const std::string& path, const std::function<void(Edge)>& take);
