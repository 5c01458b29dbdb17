#include "experiments/comparison/tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <regex>

namespace revdarts {
namespace {

using Escape = std::function<std::string(const std::string&)>;

std::string one_line(const std::string& text) { return std::regex_replace(text, std::regex(R"([\r\n\t])"), " "); }

std::string markdown_text(const std::string& text) {
  return std::regex_replace(one_line(text), std::regex(R"([\\`*_\[\]<>|&~$])"), R"(\$&)");
}

std::string latex_text(const std::string& text) {
  static const std::map<char, std::string> named = {{'\\', R"(\textbackslash{})"},
                                                    {'~', R"(\textasciitilde{})"},
                                                    {'^', R"(\textasciicircum{})"},
                                                    {'<', R"(\textless{})"},
                                                    {'>', R"(\textgreater{})"},
                                                    {'|', R"(\textbar{})"},
                                                    {'[', "{[}"},
                                                    {'*', "{*}"}};
  std::string result;
  for (const char letter : one_line(text)) {
    if (std::string_view("#$%&_{}").find(letter) != std::string_view::npos) result += '\\';
    result += named.contains(letter) ? named.at(letter) : std::string(1, letter);
  }
  return result;
}

// A spreadsheet would run a cell that starts like a formula.
std::string csv_text(const std::string& text) {
  const bool like_a_formula = text.find_first_of("=+-@\t\r") == 0;
  return fmt::format("\"{}{}\"", like_a_formula ? "'" : "", std::regex_replace(text, std::regex("\""), "\"\""));
}

std::string join_row(const Table& table, size_t row, const Escape& escape, std::string_view between) {
  std::vector<std::string> cells = table.rows[row];
  const auto texts = static_cast<ptrdiff_t>(row == 0 ? cells.size() : table.text_columns);
  std::transform(cells.begin(), cells.begin() + texts, cells.begin(), escape);
  return fmt::format("{}", fmt::join(cells, between));
}

}  // namespace

std::string to_markdown(const Table& table) {
  std::string text = fmt::format("| {} |\n|", join_row(table, 0, markdown_text, " | "));
  for (size_t column = 0; column < table.rows.front().size(); ++column)
    text += column < table.text_columns ? "---|" : "--:|";
  text += '\n';
  for (size_t row = 1; row < table.rows.size(); ++row)
    text += fmt::format("| {} |\n", join_row(table, row, markdown_text, " | "));
  return fmt::format("{}\n{}\n", text, markdown_text(table.note));
}

std::string to_latex(const Table& table) {
  std::string text = fmt::format("\\begin{{table}}\n\\centering\n\\begin{{tabular}}{{{}{}}}\n\\hline\n",
                                 std::string(table.text_columns, 'l'),
                                 std::string(table.rows.front().size() - table.text_columns, 'r'));
  for (size_t row = 0; row < table.rows.size(); ++row) {
    text += join_row(table, row, latex_text, " & ") + (row == 0 ? " \\\\\n\\hline\n" : " \\\\\n");
  }
  return text + fmt::format("\\hline\n\\end{{tabular}}\n\\caption{{{}}}\n\\end{{table}}\n", latex_text(table.note));
}

std::string to_csv(const Table& table) {
  std::string text;
  for (size_t row = 0; row < table.rows.size(); ++row) text += join_row(table, row, csv_text, ",") + '\n';
  return text;
}

}  // namespace revdarts
