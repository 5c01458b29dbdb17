#include "support/atomic_file.h"
#include "support/line_reader.h"
#include "support/unicode.h"
#include "tests/files.h"

namespace revdarts {
namespace {

using testing::ElementsAre;

class Text : public WithFolder {
 protected:
  std::vector<std::string> lines_of(const std::string& bytes) const {
    return LineReader(write("text", bytes)).remaining_lines();
  }
};

TEST_F(Text, WindowsFilesReadLikeCleanOnes) {
  for (const char* bytes : {"a\n\nb\n", "a\r\n\r\nb\r\n", "\uFEFFa\n\nb\n", "a\n\nb", "a\r\n\r\nb\r"}) {
    EXPECT_THAT(lines_of(bytes), ElementsAre("a", "", "b"));
  }
}

TEST_F(Text, OnlyLineFeedEndsALine) {
  EXPECT_THAT(lines_of("a\rb\u2028c\u0085d\ve\n"), ElementsAre("a\rb\u2028c\u0085d\ve"));
}

TEST_F(Text, OtherEncodingsAreRefusedWithTheLine) {
  EXPECT_THAT([&] { lines_of("fine\nM\xE4nner\n"); }, fails_with("text:2:", "UTF-8"));
  EXPECT_THAT([&] { lines_of(std::string("a\0\n\0", 4)); }, fails_with("text:1:", "UTF-8"));
}

TEST_F(Text, MissingFilesAndFoldersAreNamed) {
  EXPECT_THAT([&] { read_text(path("absent")); }, fails_with("absent", "No such file"));
  EXPECT_THAT([&] { read_text(path("")); }, fails_with("Is a directory"));
}

TEST_F(Text, NormalisingComposesAndTidiesSpaces) {
  EXPECT_EQ(normalize("  Ma\u0308nner\tund\r\u2028Frauen "), "M\u00e4nner und Frauen");
  EXPECT_EQ(normalize("10\u00a0km\u2026 \uff0c"), "10\u00a0km\u2026 \uff0c");
  EXPECT_EQ(normalize(" \u00a0\t"), "");
}

TEST_F(Text, AnUncommittedFileLeavesTheOldOne) {
  write_text(path("file"), "old\n");
  {
    const AtomicFile file(path("file"));
    std::ofstream(file.temporary()) << "half of the ne";
  }
  EXPECT_EQ(read_text(path("file")), "old\n");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path("")), {}), 1);
}

}  // namespace
}  // namespace revdarts
