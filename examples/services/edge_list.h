// Reads graphs in the form that SNAP, KONECT and Network Repository publish.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

using Vertex = std::uint64_t;

struct Edge {
  Vertex from;
  Vertex to;
};

// Added to the second column of a bipartite graph, whose two sides are numbered apart.
inline constexpr Vertex second_side = Vertex{1} << 63U;

// Each line has two vertex numbers, apart by spaces, tabs, commas or semicolons. A weight and a
// time may follow, if every line has them. `#` and `%` begin comments, and a title and the columns'
// names may come first. `columns`, unless empty, has the vertices' columns as --columns takes them.
// Anything else throws std::runtime_error with the file's name and the line's number.
//
// Returns a line for each thing that it left out, or that the header says and the edges do not
// show.
std::vector<std::string> read_edge_list(const std::string& path, const std::string& columns,
                                        const std::function<void(Edge)>& take);
