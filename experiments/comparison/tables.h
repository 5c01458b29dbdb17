#pragma once

#include <string>
#include <vector>

// A table of text in three notations. Whatever a cell holds stays text.
namespace revdarts {

struct Table {
  std::vector<std::vector<std::string>> rows;  // the first is the header
  size_t text_columns = 1;                     // the rest hold numbers
  std::string note;
};

std::string to_markdown(const Table& table);
std::string to_latex(const Table& table);
// Without the note.
std::string to_csv(const Table& table);

}  // namespace revdarts
